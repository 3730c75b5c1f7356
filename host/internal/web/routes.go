package web

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
)

//go:embed page
var page embed.FS

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, page, "page/index.html") })
	mux.Handle("GET /page/{file}", http.FileServerFS(page))
	mux.HandleFunc("GET /events", s.stream)
	mux.Handle("GET /receipt", handler(s.receipt))
	mux.Handle("GET /diff", handler(s.diff))
	mux.Handle("POST /message", handler(s.message))
	mux.Handle("POST /goal", handler(s.goal))
	mux.Handle("POST /answer", handler(s.answer))
	mux.Handle("POST /interrupt", handler(s.interrupt))
	return mux
}

// A handler returns what to send as JSON, if anything.
type handler func(*http.Request) (any, error)

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch reply, err := h(r); {
	case err != nil:
		refuse(w, err)
	case reply == nil:
		w.WriteHeader(http.StatusNoContent)
	default:
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(plain.JSON(reply)) // The tab has gone, so there is nobody to tell.
	}
}

// A conflict is a sound request that the session's state does not allow.
type conflict struct{ error }

func refuse(w http.ResponseWriter, err error) {
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		http.Error(w, "That is over the limit of 8 MiB. Put it in a file and name that instead.", http.StatusRequestEntityTooLarge)
	case errors.As(err, new(conflict)):
		http.Error(w, shown(err.Error()), http.StatusConflict)
	default:
		http.Error(w, shown(err.Error()), http.StatusBadRequest)
	}
}

// typed reads the body. A token that was pasted into it must reach neither the journal nor the model.
func (s *server) typed(r *http.Request) (string, error) {
	body, err := io.ReadAll(r.Body)
	return strings.TrimSpace(strings.ReplaceAll(string(body), s.door.token, "[token]")), err
}

func (s *server) decode(r *http.Request, into any) error {
	body, err := s.typed(r)
	if err == nil {
		err = json.Unmarshal([]byte(body), into)
	}
	if err != nil {
		return fmt.Errorf("cannot read the request: %w", err)
	}
	return nil
}

func (s *server) message(r *http.Request) (any, error) {
	switch text, err := s.typed(r); {
	case err != nil:
		return nil, err
	case text == "":
		return nil, errors.New("the message is empty")
	case strings.EqualFold(text, "/quit"):
		s.stop(errQuit)
	default:
		s.session.Submit(event.Input{Text: text})
	}
	return nil, nil
}

func (s *server) goal(r *http.Request) (any, error) {
	var f form
	if err := s.decode(r, &f); err != nil {
		return nil, err
	}
	line, err := f.line()
	if err == nil {
		s.session.Submit(event.Input{Text: line})
	}
	return nil, err
}

func (s *server) answer(r *http.Request) (any, error) {
	var a answer
	if err := s.decode(r, &a); err != nil {
		return nil, err
	}
	checked, err := s.board.check(a)
	if err != nil {
		return nil, err
	}
	if err := s.session.Answer(checked); err != nil {
		return nil, conflict{err}
	}
	return nil, nil
}

func (s *server) interrupt(*http.Request) (any, error) {
	s.session.Interrupt(goal.Interrupted, "You stopped it in the Web Shell.")
	return nil, nil
}

func (s *server) receipt(r *http.Request) (any, error) {
	text, err := s.session.Report(r.Context())
	if err != nil {
		return nil, conflict{err}
	}
	return entry{Kind: "markdown", Text: text, Nodes: markdown(text)}, nil
}

func (s *server) diff(r *http.Request) (any, error) {
	patch, err := s.session.Diff(r.Context())
	switch {
	case err != nil:
		return nil, conflict{err}
	case patch == "":
		return entry{Kind: "output", Text: "No file has changed since the Goal was set."}, nil
	}
	return entry{Kind: "patch", Text: shown(patch)}, nil
}
