package remote

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/ledger"
	"github.com/qed/qed/host/internal/refusal"
)

const (
	helloTime = 10 * time.Second
	// writeTime drops a client that has stopped reading, whose events would otherwise pile up.
	writeTime = 30 * time.Second
	// clockTime keeps the Goal's time moving on the client's screen.
	clockTime = time.Second
	// partingTime is how long clients get to read the last events of a session that has closed.
	partingTime = 2 * time.Second
)

// A Source is a session that can have more than one reader.
type Source interface {
	event.Session
	Follow(ctx context.Context, from int) <-chan event.Event
	// Now returns what is under way.
	Now() event.Transcript
}

// A Server is a session's socket.
type Server struct {
	home     string
	source   Source
	listener *net.UnixListener
	// closing ends every connection that has not been let in, and closed all the others.
	closing, closed context.Context
	stopAdmitting   context.CancelFunc
	hangUp          context.CancelFunc
	connections     sync.WaitGroup
	left            chan struct{}

	mu              sync.Mutex
	clients, people int
}

// Listen opens the socket of a session whose one writer is this process.
func Listen(home string, source Source) (*Server, error) {
	s := &Server{home: home, source: source, left: make(chan struct{}, 1)}
	path := socketPath(home, source.Info().ID)
	err := os.MkdirAll(Folder(home), 0o700)
	if err == nil {
		err = os.Chmod(Folder(home), 0o700)
	}
	if err == nil {
		_ = os.Remove(path) // A crash leaves one behind. If it stays, listening says so.
		err = withAddress(path, func(address string) (err error) {
			s.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address})
			return err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("this session cannot be reached from another terminal: %w", err)
	}
	s.listener.SetUnlinkOnClose(false) // Its address may no longer lead to it.
	_ = os.Chmod(path, 0o600)          // The folder already keeps others out.
	s.closing, s.stopAdmitting = context.WithCancel(context.Background())
	s.closed, s.hangUp = context.WithCancel(context.Background())
	s.connections.Go(s.accept)
	return s, nil
}

// StopAdmitting removes the socket. It must come while this process still has the session, as the next one
// to have it will make a socket of the same name.
func (s *Server) StopAdmitting() {
	if s.closing.Err() == nil {
		s.stopAdmitting()
		_ = os.Remove(socketPath(s.home, s.source.Info().ID)) // One that stays is refused like a missing one.
		s.listener.Close()
	}
}

// Close comes after the session's own, and waits a moment for the clients to read its last events.
func (s *Server) Close() {
	s.StopAdmitting()
	impatience := time.AfterFunc(partingTime, s.hangUp)
	defer impatience.Stop()
	s.connections.Wait()
}

// Clients counts those that are connected, and those among them that have a person.
func (s *Server) Clients() (all, people int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clients, s.people
}

// Left receives when a client has gone.
func (s *Server) Left() <-chan struct{} { return s.left }

func (s *Server) count(hello Hello, change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients += change
	if hello.Person {
		s.people += change
	}
	select {
	case s.left <- struct{}{}:
	default:
	}
}

func (s *Server) accept() {
	for {
		conn, err := s.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			// The process may be out of files for a moment, which must not cut a long Goal off for good.
			time.Sleep(100 * time.Millisecond)
		default:
			s.connections.Go(func() { s.serve(conn) })
		}
	}
}

func (s *Server) state() State {
	switch now := s.source.Now(); {
	case now.Dialog != nil:
		return Waiting
	case now.Busy:
		return Working
	}
	return Idle
}

// A connection's send is safe for concurrent use, since each message is one write.
type connection struct {
	net.Conn
	in *json.Decoder
}

func (c connection) send(v any) error {
	line, err := json.Marshal(v)
	if err == nil {
		_ = c.SetWriteDeadline(time.Now().Add(writeTime)) // Write reports a closed connection.
		_, err = c.Write(append(line, '\n'))
	}
	return err
}

func (s *Server) serve(conn net.Conn) {
	c := connection{conn, json.NewDecoder(conn)}
	ctx, end := context.WithCancel(s.closed)
	defer end()
	context.AfterFunc(ctx, func() { conn.Close() })
	stopWatching := context.AfterFunc(s.closing, end)
	hello, admitted := s.admit(c)
	if !stopWatching() || !admitted {
		return
	}
	s.count(hello, +1)
	defer s.count(hello, -1)

	var serving sync.WaitGroup
	defer serving.Wait()
	events := s.source.Follow(ctx, ledger.Last(hello.Replay))
	serving.Go(func() {
		defer end()
		s.relay(c, events)
	})
	defer end()
	for {
		var r request
		if c.in.Decode(&r) != nil {
			return
		}
		// A client waits for each reply, so its calls keep their order. Another may overtake one that is slow.
		serving.Go(func() { _ = c.send(s.answer(ctx, r)) }) // The relay meets the same fault.
	}
}

// admit lets in a client that can write to qed's home.
func (s *Server) admit(c connection) (hello Hello, admitted bool) {
	proof := rand.Text()
	_ = c.SetReadDeadline(time.Now().Add(helloTime)) // Decode reports a closed connection.
	if c.send(greeting{Version: version, State: s.state(), Proof: proof}) != nil {
		return hello, false
	}
	// One who has not been let in gets to send only a little.
	const helloBytes = 1 << 10
	line := make([]byte, helloBytes)
	n, err := c.Read(line)
	// The proof is removed in any case, since a client that was killed has left it behind.
	proved := os.Remove(proofPath(s.home, proof)) == nil
	if err != nil || json.Unmarshal(line[:n], &hello) != nil {
		return hello, false
	}
	if !proved {
		_ = c.send(message{Failure: &event.Failed{Text: notTheUser, Refused: true}}) // It is dropped either way.
		return hello, false
	}
	return hello, c.SetReadDeadline(time.Time{}) == nil
}

// relay sends the events, in batches of those that are ready, until they end or the client goes.
func (s *Server) relay(c connection, events <-chan event.Event) {
	const mostInBatch = 256
	clock := time.NewTicker(clockTime)
	defer clock.Stop()
	for open := true; open; {
		var batch event.List
		var e event.Event
		select {
		case e, open = <-events:
		case <-clock.C:
		}
		for e != nil {
			batch, e = append(batch, e), nil
			if len(batch) < mostInBatch {
				select {
				case e, open = <-events:
				default:
				}
			}
		}
		if c.send(message{Events: batch, Status: &status{Info: s.source.Info(), Goal: s.source.Goal()}}) != nil {
			return
		}
	}
}

func (s *Server) answer(ctx context.Context, r request) message {
	reply := message{Reply: r.ID}
	var err error
	switch {
	case r.Op == "submit" && r.Input != nil:
		reply.Input = s.source.Submit(*r.Input)
	case r.Op == "answer" && r.Answer != nil:
		err = s.source.Answer(*r.Answer)
	case r.Op == "interrupt" && r.Pause != nil:
		s.source.Interrupt(goal.Interrupted, r.Pause.Reason)
	case r.Op == "wake":
		s.source.Wake()
	case r.Op == "commands":
		reply.Commands = s.source.Commands()
	case r.Op == "report":
		reply.Text, err = s.source.Report(ctx)
	case r.Op == "diff":
		reply.Text, err = s.source.Diff(ctx)
	default:
		err = refusal.New("the session does not know the request %q; it may run an older qed", r.Op)
	}
	if err != nil {
		reply.Failure = &event.Failed{Text: err.Error(), Refused: refusal.Is(err)}
	}
	return reply
}
