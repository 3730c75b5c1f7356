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
	for pattern, h := range map[string]handler{
		"GET /receipt": s.receipt, "GET /diff": s.diff, "GET /review": s.review,
		"GET /draft": s.readDraft, "POST /draft": s.keepDraft,
		"POST /input": s.input, "POST /answer": s.answer, "POST /interrupt": s.interrupt, "POST /session": s.newSession,
		// These two are for programs. They answer at once, and the events tell what came of it.
		"POST /message": s.message, "POST /goal": s.goal,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.handle(w, r, h) })
	}
	return mux
}

// A handler is given the session that the request names, and returns what to send as JSON, if anything.
type handler func(*view, *http.Request) (any, error)

func (s *server) handle(w http.ResponseWriter, r *http.Request, h handler) {
	v, err := s.viewFor(r)
	if err != nil {
		refuse(w, err)
		return
	}
	defer s.release(v)
	switch reply, err := h(v, r); {
	case err != nil:
		refuse(w, err)
	case reply == nil:
		w.WriteHeader(http.StatusNoContent)
	default:
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(plain.JSON(reply)) // The tab has gone, so there is nobody to tell.
	}
}

type (
	// A conflict is a sound request that the session's state does not allow.
	conflict struct{ error }
	// A missing is a request for a session that does not exist.
	missing struct{ error }
)

const tooLarge = "That is over the limit of 8 MiB of text, or 50 MiB of images. Put it in a file and name that instead."

func refuse(w http.ResponseWriter, err error) {
	text, status := shown(err.Error()), http.StatusBadRequest
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		text, status = tooLarge, http.StatusRequestEntityTooLarge
	case errors.As(err, new(missing)):
		status = http.StatusNotFound
	case errors.As(err, new(conflict)):
		status = http.StatusConflict
	}
	http.Error(w, text, status)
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

func (s *server) message(v *view, r *http.Request) (any, error) {
	switch text, err := s.typed(r); {
	case err != nil:
		return nil, err
	case text == "":
		return nil, errors.New("the message is empty")
	case !s.quits(text):
		v.session.Submit(event.Input{Text: text})
	}
	return nil, nil
}

func (s *server) goal(v *view, r *http.Request) (any, error) {
	var f form
	if err := s.decode(r, &f); err != nil {
		return nil, err
	}
	if f.Worktree != "" {
		return nil, errors.New("a Goal in a worktree must go to /input, which answers with its session")
	}
	in, err := f.input()
	if err == nil {
		v.session.Submit(in)
	}
	return nil, err
}

func (s *server) answer(v *view, r *http.Request) (any, error) {
	var a answer
	if err := s.decode(r, &a); err != nil {
		return nil, err
	}
	checked, err := v.board.check(a)
	if err != nil {
		return nil, err
	}
	if err := v.session.Answer(checked); err != nil {
		return nil, conflict{err}
	}
	return nil, nil
}

func (s *server) interrupt(v *view, _ *http.Request) (any, error) {
	v.session.Interrupt(goal.Interrupted, "You stopped it in the Web Shell.")
	return nil, nil
}

func (s *server) receipt(v *view, r *http.Request) (any, error) {
	text, err := v.session.Report(r.Context())
	if err != nil {
		return nil, conflict{err}
	}
	return entry{Kind: "markdown", Text: text, Nodes: markdown(text)}, nil
}

func (s *server) diff(v *view, r *http.Request) (any, error) {
	patch, err := v.session.Diff(r.Context())
	switch {
	case err != nil:
		return nil, conflict{err}
	case patch == "":
		return entry{Kind: "output", Text: "No file has changed since the Goal was set."}, nil
	}
	return entry{Kind: "patch", Text: shown(patch), Files: filesOf(patch, reviewBytes)}, nil
}
