package session

import (
	"slices"

	"github.com/qed/qed/host/internal/journal"
)

// A recap is the user's last messages, each with the last thing that the model said after it.
type recap []Event

const recapEvents = 100

func (c recap) after(r *journal.Record) recap {
	switch {
	case r.Side:
	case r.Kind == journal.Reset && r.Text == "":
		return nil
	case r.Kind == journal.User:
		c = append(c, Said{Text: r.Text})
	case r.Kind == journal.Assistant && r.Text != "":
		if len(c) > 0 {
			if _, answered := c[len(c)-1].(Text); answered {
				c = c[:len(c)-1]
			}
		}
		c = append(c, Text{Text: r.Text})
	}
	return c[max(len(c)-recapEvents, 0):]
}

// Recap returns how the restored conversation ended, as at most n Said and Text events.
func (s *Session) Recap(n int) []Event { return slices.Clone(s.recap[max(len(s.recap)-n, 0):]) }
