package web

import (
	"fmt"
	"net/http"
	"time"

	"github.com/qed/qed/host/internal/plain"
)

const (
	// frameTime gathers a burst of events into one frame.
	frameTime = 40 * time.Millisecond
	// clockTime keeps the Goal's time moving, and finds out tabs that have gone without a word.
	clockTime = time.Second
	// writeTime drops a tab that has stopped reading. When it wakes, it connects again.
	writeTime = 30 * time.Second
)

// stream sends the whole board as a server-sent event, and then what changes.
func (s *server) stream(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	if r.Method == http.MethodHead {
		return
	}
	v, err := s.viewFor(r)
	if err != nil {
		refuse(w, err)
		return
	}
	defer s.release(v)
	v.tabs.Add(1)
	defer v.tabs.Add(-1)
	wantsList := r.URL.Query().Has("list")
	if wantsList {
		defer s.list.subscribe()()
	}
	control := http.NewResponseController(w)
	var f frame
	var listed *[]listing
	for {
		var changed <-chan struct{}
		f, changed = v.board.after(f)
		f.Now.complete(v.session.Goal())
		f.Now.Reopenable = f.Now.Closed && v != s.own && !s.stopping()
		if latest := s.list.latest.Load(); wantsList && latest != listed {
			f.Sessions, listed = *latest, latest
		}
		err := control.SetWriteDeadline(time.Now().Add(writeTime))
		if err == nil {
			_, err = fmt.Fprintf(w, "data: %s\n\n", plain.JSON(f))
		}
		if err != nil || control.Flush() != nil || f.Now.Closed {
			return
		}
		gathered := time.After(frameTime)
		select {
		case <-changed:
			<-gathered
		case <-time.After(clockTime):
		case <-r.Context().Done():
			return
		}
	}
}
