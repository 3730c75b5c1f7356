package mock

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Model is the one model that a server lists.
const Model = "scripted"

// Patience is how long a test waits for something that should happen at once, on a busy machine.
const Patience = 3 * time.Minute

// A Server answers from its script until its test ends. It is safe for concurrent use.
type Server struct {
	// Origin is the scheme, host and port. The API lies under /v1.
	Origin string

	t    testing.TB
	http *httptest.Server

	mu       sync.Mutex
	changed  chan struct{}
	queues   map[Kind][]*reply
	fallback map[Kind]*reply
	released map[string]bool
	requests map[Kind][]*Request
	previous *Request
	faults   []error
	calls    int
	closed   bool
}

// New starts a server with an empty script.
func New(t testing.TB) *Server {
	s := &Server{
		t: t, changed: make(chan struct{}), released: map[string]bool{},
		queues: map[Kind][]*reply{}, fallback: map[Kind]*reply{}, requests: map[Kind][]*Request{},
	}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	s.Origin = s.http.URL
	t.Cleanup(func() {
		s.Close()
		if err := s.Faults(); err != nil {
			t.Error(err)
		}
		if err := s.Unused(); err != nil && !t.Failed() {
			t.Error(err)
		}
	})
	return s
}

// Close ends every stream and refuses further connections.
func (s *Server) Close() {
	s.change(func() { s.closed = true })
	s.http.CloseClientConnections()
	s.http.Close()
}

// Fresh lets the next worker request begin a new conversation, as after /clear or in a new session.
// A compaction does so by itself.
func (s *Server) Fresh() { s.change(func() { s.previous = nil }) }

// Release lets the replies go that wait for gate, now and from now on.
func (s *Server) Release(gate string) { s.change(func() { s.released[gate] = true }) }

// Requests returns those of one kind so far.
func (s *Server) Requests(kind Kind) []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests[kind])
}

// Await returns once the nth request of a kind has arrived, counting from 1.
func (s *Server) Await(kind Kind, n int) error {
	late := make(chan struct{})
	defer time.AfterFunc(Patience, func() { close(late) }).Stop()
	if !s.wait(late, func() bool { return len(s.requests[kind]) >= n }) {
		return fmt.Errorf("%s request %d never came", kind, n)
	}
	return nil
}

// Faults returns what the client has done wrong since the last call.
func (s *Server) Faults() (err error) {
	s.change(func() { err, s.faults = errors.Join(s.faults...), nil })
	return err
}

// Unused names the replies that are still queued.
func (s *Server) Unused() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, kind := range Kinds {
		if queue := s.queues[kind]; len(queue) > 0 {
			err = errors.Join(err, fmt.Errorf("%d %s replies were never asked for, from: %.200s", len(queue), kind, queue[0].line))
		}
	}
	return err
}

func (s *Server) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	close(s.changed)
	s.changed = make(chan struct{})
}

// wait reports whether ready, which runs under the lock, became true before the server or stop closed.
func (s *Server) wait(stop <-chan struct{}, ready func() bool) bool {
	for {
		s.mu.Lock()
		ok, closed, changed := ready(), s.closed, s.changed
		s.mu.Unlock()
		if ok || closed {
			return ok
		}
		select {
		case <-changed:
		case <-stop:
			return false
		}
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet && r.RequestURI == "/v1/models" {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, encode(object{"object": "list", "data": []object{{"id": Model, "object": "model"}}}))
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	var answer *reply
	s.change(func() {
		if answer, err = s.take(r, body); err != nil {
			s.faults = append(s.faults, err)
			// A status that is never retried ends the run quickly.
			answer = &reply{status: http.StatusBadRequest, chunks: []chunk{{text: "mock: " + err.Error()}}}
		}
	})
	if s.wait(r.Context().Done(), func() bool { return answer.gate == "" || s.released[answer.gate] }) {
		s.send(w, answer, len(body))
	}
	if answer.hang {
		s.wait(r.Context().Done(), func() bool { return false })
	}
}

// take records and checks a request, and finds its reply.
func (s *Server) take(r *http.Request, body []byte) (*reply, error) {
	if r.Method != http.MethodPost || r.RequestURI != "/v1/chat/completions" {
		return nil, fmt.Errorf("unexpected request: %s %s", r.Method, r.RequestURI)
	}
	req, err := parse(r.Header, body)
	if err != nil {
		return nil, err
	}
	kind := req.kind()
	s.requests[kind] = append(s.requests[kind], req)
	name := fmt.Sprintf("%s request %d", kind, len(s.requests[kind]))
	err = req.answersEveryCall()
	switch kind {
	case Worker:
		err = errors.Join(err, req.extend(s.previous))
		s.previous = req
	case Compaction:
		s.previous = nil
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for i, next := range s.queues[kind] {
		if !bytes.Contains(body, []byte(next.when)) {
			continue
		}
		if next.fresh {
			s.previous = nil
		}
		// Those that were passed over move up, which takes no time in a long queue.
		copy(s.queues[kind][1:], s.queues[kind][:i])
		s.queues[kind] = s.queues[kind][1:]
		return next, nil
	}
	if s.fallback[kind] == nil {
		return nil, fmt.Errorf("%s found no reply in the script; it ends with %.300s", name, req.Messages[len(req.Messages)-1])
	}
	return s.fallback[kind], nil
}

func (s *Server) send(w http.ResponseWriter, r *reply, requestBytes int) {
	body, contentType := r.raw, "text/event-stream"
	if r.status != http.StatusOK {
		var message strings.Builder
		for _, c := range r.chunks {
			message.WriteString(c.text)
		}
		contentType = "application/json"
		body = cmp.Or(body, encode(object{"error": object{"message": cmp.Or(message.String(), http.StatusText(r.status))}}))
	}
	w.Header().Set("Content-Type", contentType)
	for name, values := range r.header {
		w.Header()[name] = values
	}
	w.WriteHeader(r.status)
	flush := http.NewResponseController(w).Flush
	fmt.Fprint(w, body)
	_ = flush()
	if body == "" {
		s.stream(r, requestBytes, func(data string) {
			fmt.Fprintf(w, "data: %s\n\n", data)
			_ = flush()
		})
	}
}

func (s *Server) stream(r *reply, requestBytes int, event func(data string)) {
	delta := func(d object, finish any) {
		event(encode(object{"object": "chat.completion.chunk", "choices": []object{{"index": 0, "delta": d, "finish_reason": finish}}}))
	}
	finish, index := "stop", 0
	for _, c := range r.chunks {
		switch {
		case c.gate != "":
			s.wait(nil, func() bool { return s.released[c.gate] })
		case c.tool != "":
			var id string
			s.change(func() { s.calls++; id = fmt.Sprintf("call%05d", s.calls) })
			// As from a real server, the arguments follow the name in a chunk of their own.
			delta(object{"tool_calls": []object{{"index": index, "id": id, "type": "function", "function": object{"name": c.tool, "arguments": ""}}}}, nil)
			delta(object{"tool_calls": []object{{"index": index, "function": object{"arguments": c.arguments}}}}, nil)
			finish, index = "tool_calls", index+1
		case c.reasoning != "":
			delta(object{"reasoning_content": c.reasoning}, nil)
		default:
			delta(object{"content": c.text}, nil)
		}
	}
	if r.cut || r.hang {
		return
	}
	delta(object{}, finish)
	if !r.noUsage {
		u := cmp.Or(r.usage, &[2]int{requestBytes / 4, 10})
		event(encode(object{"choices": []object{}, "usage": object{"prompt_tokens": u[0], "completion_tokens": u[1], "total_tokens": u[0] + u[1]}}))
	}
	event("[DONE]")
}
