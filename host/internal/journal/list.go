package journal

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/qed/qed/host/internal/goal"
)

// A Listing describes a stored session.
type Listing struct {
	ID, Workspace string
	Updated       time.Time
	// Held means that a process has the session open for writing.
	Held bool
	// Title is the Goal's objective, else the user's first message or command, or why the session cannot be read.
	Title string
	Goal  *goal.Goal
	// HadGoal means that a Goal was set, even if it has been cleared since.
	HadGoal bool
	// Setting is the objective of a Goal that is being set, or was when its process died.
	Setting string
	// Messages counts the user's. It is known only if there is no Goal.
	Messages int
	// typed is the latest input. It is the title if the work that it began, such as a skill's, has no other.
	typed string
	// Unreadable means that the session cannot be read, and Title says why.
	Unreadable bool
	// damaged means that the header was written in full and cannot be read.
	damaged bool
}

// Running reports whether a process is working on the session's Goal. An active Goal that none holds has crashed.
func (l Listing) Running() bool { return l.Held && l.Goal != nil && l.Goal.Status == goal.Active }

// stored lists the sessions' files, newest first, without opening them.
func stored(home string) ([]Listing, error) {
	entries, err := os.ReadDir(folder(home))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var all []Listing
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), extension); ok {
			if info, err := entry.Info(); err == nil && info.Size() > 0 {
				all = append(all, Listing{ID: id, Updated: info.ModTime()})
			}
		}
	}
	slices.SortFunc(all, func(a, b Listing) int { return cmp.Or(b.Updated.Compare(a.Updated), cmp.Compare(b.ID, a.ID)) })
	return all, nil
}

// A Scope says whether the sessions of a workspace are wanted. It is asked once about each.
type Scope func(workspace string) bool

// In is the Scope of one workspace.
func In(workspace string) Scope { return func(other string) bool { return other == workspace } }

// Everywhere is the Scope of all sessions.
func Everywhere(string) bool { return true }

// headers lists the sessions in scope, and those with a damaged header, which may be. It reads one line of each.
func headers(home string, scope Scope) (listed []Listing, all int, err error) {
	listed, err = stored(home)
	all = len(listed)
	each(listed, func(l *Listing) { l.Workspace, l.damaged = workspaceOf(home, l.ID) })
	wanted := map[string]bool{}
	return slices.DeleteFunc(listed, func(l Listing) bool {
		if _, asked := wanted[l.Workspace]; !asked {
			wanted[l.Workspace] = scope(l.Workspace)
		}
		return !wanted[l.Workspace] && !l.damaged
	}), all, err
}

// each calls do on every core.
func each(listed []Listing, do func(*Listing)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(len(listed), runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(listed)); i = next.Add(1) - 1 {
				do(&listed[i])
			}
		})
	}
	workers.Wait()
}

// List describes the sessions in scope, newest first, and counts the others.
func List(home string, scope Scope) (listed []Listing, others int, err error) {
	listed, all, err := headers(home, scope)
	listed = slices.DeleteFunc(listed, func(l Listing) bool { return l.damaged && !scope("") })
	each(listed, func(l *Listing) { l.fill(home) })
	return listed, all - len(listed), err
}

// Describe is List for one session.
func Describe(home, id string) Listing {
	l := Listing{ID: id}
	l.Workspace, l.damaged = workspaceOf(home, id)
	l.fill(home)
	return l
}

// Running lists the sessions whose Goal is being worked on. Of the others it opens only the lock.
func Running(home string, scope Scope) (running []Listing) {
	entries, _ := os.ReadDir(folder(home)) // With no folder, nothing runs.
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), extension); ok && Held(home, id) {
			if l := Describe(home, id); l.Running() && scope(l.Workspace) {
				running = append(running, l)
			}
		}
	}
	return running
}

// WorkspaceOf returns the folder that a session works in, or "" if that cannot be read.
func WorkspaceOf(home, id string) string {
	workspace, _ := workspaceOf(home, id)
	return workspace
}

// workspaceOf returns "" for a file whose header cannot be read. It is damaged if it had been written in full.
func workspaceOf(home, id string) (workspace string, damaged bool) {
	f, err := os.Open(pathOf(home, id))
	if err != nil {
		return "", false
	}
	defer func() { _ = f.Close() }()
	line, torn, err := nextLine(bufio.NewReaderSize(f, 512))
	if torn || err != nil {
		return "", false
	}
	h, _ := parseHeader(line) // Open reports what is wrong with it.
	return h.Workspace, h.Workspace == ""
}

// ErrNotFound means that no one session answers to what was asked.
var ErrNotFound = errors.New("no session")

// Newest yields the sessions in scope, newest first, and reads each only when it is reached. One with a damaged
// header is among them, with no Workspace, for Open to report: passing over it could set an older Goal to work.
func Newest(home string, scope Scope) (iter.Seq[Listing], error) {
	listed, _, err := headers(home, scope)
	return func(yield func(Listing) bool) {
		for _, l := range listed {
			if l.fill(home); !yield(l) {
				return
			}
		}
	}, err
}

// Find returns the id of the one session that starts or ends with part.
func Find(home, part string) (string, error) {
	all, err := stored(home)
	if err != nil {
		return "", err
	}
	all = slices.DeleteFunc(all, func(l Listing) bool { return !strings.HasPrefix(l.ID, part) && !strings.HasSuffix(l.ID, part) })
	switch len(all) {
	case 0:
		return "", fmt.Errorf("%w has the id %q; `qed sessions` lists them", ErrNotFound, part)
	case 1:
		return all[0].ID, nil
	}
	return "", fmt.Errorf("%w has the id %q, though %d have it as a part; `qed sessions` lists them", ErrNotFound, part, len(all))
}
