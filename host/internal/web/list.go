package web

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/roster"
	"github.com/qed/qed/settings"
)

const (
	listTime = 2 * time.Second
	// mostListed is how many sessions the page lists. Those that a process has come first, so none of them is left out.
	mostListed = 200
)

// A listing is a session as the page lists it.
type listing struct {
	ID      string       `json:"id"`
	Title   string       `json:"title"`
	State   roster.State `json:"state"`
	Updated time.Time    `json:"updated,omitzero"`
	Branch  string       `json:"branch,omitempty"`
	// Own marks the session of this server.
	Own bool `json:"own,omitempty"`
	// These describe its Goal, if it has one.
	Goal   string `json:"goal,omitempty"`
	Status string `json:"status,omitempty"`
	Spend  string `json:"spend,omitempty"`
}

// A list follows the project's sessions while a tab wants them. Reading them is slow, so all tabs share one reading.
type list struct {
	settings *settings.Settings
	own      string
	// latest is replaced only when the list has changed.
	latest      atomic.Pointer[[]listing]
	subscribers atomic.Int32
	wanted      chan struct{}
}

func newList(s *settings.Settings, own string) *list {
	return &list{settings: s, own: own, wanted: make(chan struct{}, 1)}
}

func (l *list) subscribe() (unsubscribe func()) {
	l.subscribers.Add(1)
	select {
	case l.wanted <- struct{}{}:
	default:
	}
	return func() { l.subscribers.Add(-1) }
}

func (l *list) watch(ctx context.Context) {
	for {
		var again <-chan time.Time
		if l.subscribers.Load() > 0 {
			if now, before := l.read(), l.latest.Load(); before == nil || !slices.Equal(now, *before) {
				l.latest.Store(&now)
			}
			again = time.After(listTime)
		}
		select {
		case <-again:
		case <-l.wanted:
		case <-ctx.Done():
			return
		}
	}
}

// read puts the sessions that wait for the user first, and then those at work.
func (l *list) read() (listed []listing) {
	entries, _, err := roster.List(l.settings.Home, roster.OfProject(l.settings))
	for _, e := range entries {
		one := listing{ID: e.ID, Title: e.Title, State: e.State, Updated: e.Updated, Branch: plain.Safe(e.Branch), Own: e.ID == l.own}
		if e.Goal != nil {
			one.Goal, one.Status, one.Spend = e.Goal.ID, e.GoalStatus(), e.SpendInWords()
		}
		listed = append(listed, one)
	}
	// A session is stored only once there is work in it.
	if !slices.ContainsFunc(listed, func(one listing) bool { return one.Own }) {
		own := listing{ID: l.own, State: roster.Open, Own: true}
		if err != nil {
			own.Title = plain.Safe("The stored sessions cannot be read: " + err.Error())
		}
		listed = slices.Insert(listed, 0, own)
	}
	order := []roster.State{roster.Waiting, roster.Running, roster.Open, roster.Stopped}
	slices.SortStableFunc(listed, func(a, b listing) int {
		return cmp.Compare(slices.Index(order, a.State), slices.Index(order, b.State))
	})
	return listed[:min(len(listed), mostListed)]
}
