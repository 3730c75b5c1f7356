package ledger

import (
	"testing"
	"time"

	"github.com/qed/qed/host/internal/event"
)

// waitsToldTo returns the waits that a reader who comes now is told of.
func waitsToldTo(t *testing.T, l *Ledger) (waits []event.Waiting) {
	t.Helper()
	events := l.Follow(t.Context(), Last(0))
	l.ShowNow(event.Notice{Text: "the end"})
	for shown := range events {
		switch e := shown.(type) {
		case event.Waiting:
			waits = append(waits, e)
		case event.Notice:
			return waits
		}
	}
	return waits
}

func TestAReaderWhoComesLateIsToldOfAWaitUntilItIsOver(t *testing.T) {
	l := openFormat2(t)
	for _, end := range []event.Event{event.Text{Text: "Back."}, event.Idle{}, event.Waiting{Reason: "another model"}} {
		l.Show(event.Waiting{Reason: "the quota is spent", Delay: 10 * time.Hour})
		if waits := waitsToldTo(t, l); len(waits) != 1 || waits[0].Reason != "the quota is spent" || waits[0].Delay.Round(time.Hour) != 10*time.Hour {
			t.Errorf("during the wait, the reader was told %v", waits)
		}
		l.Show(end)
		if waits := waitsToldTo(t, l); len(waits) != 0 {
			t.Errorf("after %T, the reader was told %v", end, waits)
		}
	}
}
