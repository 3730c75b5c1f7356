package session

import "github.com/qed/qed/host/internal/journal"

// Recap returns how the stored conversation ends, as Said and Text events: the user's last few messages,
// each with the last thing that the model said after it.
func (s *Session) Recap() (events []Event) {
	const most = 4
	answered := false
	j, err := journal.Open(s.options.Settings.Home, s.Info().ID, true, func(r *journal.Record) {
		switch {
		case r.Side:
		case r.Kind == journal.Reset && r.Text == "":
			events, answered = nil, false
		case r.Kind == journal.User:
			events, answered = append(events, Said{Text: r.Text}), false
		case r.Kind == journal.Assistant && r.Text != "" && answered:
			events[len(events)-1] = Text{Text: r.Text}
		case r.Kind == journal.Assistant && r.Text != "":
			events, answered = append(events, Text{Text: r.Text}), true
		}
		events = events[max(len(events)-most, 0):]
	})
	if err != nil {
		return nil // a new session has no file yet
	}
	_ = j.Close() // nothing was written
	return events
}
