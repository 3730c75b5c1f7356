package session

// Marked is the point in the stream at which Mark was called.
type Marked struct{}

func (Marked) event() {}

// Mark is for a front end that must know which Idle answers its input, since one may be on its way already.
// An Idle always follows the Marked event, and covers all that was submitted before it.
func (s *Session) Mark() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events.emit(Marked{})
	s.settle()
}
