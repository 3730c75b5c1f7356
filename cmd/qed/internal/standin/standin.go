// Package standin imitates the APIs of hosted providers on the loopback address, for tests of the built program.
// Each stand-in refuses what its maker's documentation, or reports of its behaviour, say that the real one refuses.
// None was compared with the real service. The package imports nothing of the program.
//
// The model behind a stand-in takes the given steps in order. As the verifier, it accepts only if a pinned check passed.
// The test fails on any refusal that it did not expect, and on a step whose request does not extend the one before.
package standin

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Key is the one API key that a stand-in takes.
const Key = "sk-standin-3c9e71b0a4d2"

// Every answer reports this usage, and at OpenRouter this cost in dollars.
const (
	InputTokens, CachedTokens, OutputTokens = 1000, 600, 50
	ReportedCost                            = 0.125
)

// A Step is one answer of the model: some words, then a call if Tool is set.
type Step struct{ Say, Tool, Arguments string }

// An API is one maker's way of taking requests.
type API func(s *Server, w http.ResponseWriter, r request) error

// A Server is one stand-in.
type Server struct {
	// Origin is the scheme, host and port.
	Origin string

	t   testing.TB
	api API

	mu       sync.Mutex
	steps    []Step
	taken    int
	previous []string
	refusals []string
	bodies   []string
}

// New starts a stand-in that lasts until the test ends.
func New(t testing.TB, api API, steps ...Step) *Server {
	s := &Server{t: t, api: api, steps: steps}
	server := httptest.NewServer(s)
	s.Origin = server.URL
	t.Cleanup(func() {
		server.Close()
		if refusals := s.TakeRefusals(); refusals != nil {
			t.Errorf("the stand-in refused: %q", refusals)
		}
		if s.taken < len(s.steps) {
			t.Errorf("only %d of %d steps were asked for", s.taken, len(s.steps))
		}
	})
	return s
}

// TakeRefusals returns the messages of the refusals so far, which then no longer fail the test.
func (s *Server) TakeRefusals() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	refusals := s.refusals
	s.refusals = nil
	return refusals
}

// Bodies returns the requests that were answered with a step.
func (s *Server) Bodies() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.bodies)
}

type request struct {
	*http.Request
	raw  string
	body object
}

// A refusal is a status, and the parameter to blame if the API names one.
type refusal struct {
	status         int
	param, message string
}

func (r refusal) Error() string { return r.message }

func refuse(param, format string, args ...any) error {
	return refusal{http.StatusBadRequest, param, fmt.Sprintf(format, args...)}
}

var errNoRoute = refusal{status: http.StatusNotFound, message: "no such route"}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	raw, _ := io.ReadAll(r.Body)
	req := request{Request: r, raw: string(raw)}
	_ = json.Unmarshal(raw, &req.body) // Without its members, the request is refused.

	s.mu.Lock()
	defer s.mu.Unlock()
	var err error = refusal{status: http.StatusUnauthorized, message: "Incorrect API key provided."}
	if r.Header.Get("Authorization") == "Bearer "+Key {
		err = s.api(s, w, req)
	}
	if refused, ok := err.(refusal); ok { //nolint:errorlint // Nothing wraps it.
		if r.Method != http.MethodGet {
			s.refusals = append(s.refusals, refused.message)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(refused.status)
		fmt.Fprint(w, encode(object{"type": "error", "error": object{"type": "invalid_request_error", "param": refused.param, "message": refused.message}}))
	}
}

// next returns the model's answer and its number. The pieces are what the server's prompt cache goes by, in order.
func (s *Server) next(r request, pieces ...any) (Step, int, error) {
	if r.body["tools"] == nil {
		return verdict(r), 0, nil
	}
	var now []string
	for _, piece := range pieces {
		now = append(now, encode(piece))
	}
	for i, was := range s.previous {
		if i >= len(now) || now[i] != was {
			s.t.Errorf("step %d does not extend the one before: piece %d was %s\nin %s", s.taken+1, i, was, r.raw)
			break
		}
	}
	if s.taken == len(s.steps) {
		return Step{}, 0, refuse("", "the model has no step left")
	}
	s.previous, s.bodies = now, append(s.bodies, r.raw)
	s.taken++
	return s.steps[s.taken-1], s.taken, nil
}

func verdict(r request) Step {
	decision := "reject"
	for evidence := range strings.SplitSeq(r.raw, `{\"id\":`) {
		if strings.Contains(evidence, `\"pinned\":true`) && strings.Contains(evidence, `\"exitCode\":0`) {
			decision = "accept"
		}
	}
	return Step{Say: encode(object{"decision": decision, "reason": "Judged by the pinned check."})}
}

// An object is decoded JSON. Its methods give the zero value for a member that is missing or of another type.
type object map[string]any

func (o object) text(name string) string {
	s, _ := o[name].(string)
	return s
}

func (o object) object(name string) object {
	inner, _ := o[name].(map[string]any)
	return inner
}

func (o object) objects(name string) (list []object) {
	for _, item := range o.list(name) {
		inner, _ := item.(map[string]any)
		list = append(list, inner)
	}
	return list
}

func (o object) list(name string) []any {
	list, _ := o[name].([]any)
	return list
}

// only refuses a member that is not among the given names, which are separated by spaces.
func (o object) only(names string) error {
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if !slices.Contains(strings.Fields(names), name) {
			return refuse(name, "Unknown parameter: '%s'.", name)
		}
	}
	return nil
}

func encode(value any) string {
	data, _ := json.Marshal(value) // It is made of what JSON has.
	return string(data)
}

func sendJSON(w http.ResponseWriter, value any) error {
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(value)
}

func sendEvents(w http.ResponseWriter, events ...object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if kind := event.text("type"); kind != "" {
			fmt.Fprintf(w, "event: %s\n", kind)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
}

// checkSchema holds a tool's parameters to what OpenAI and Anthropic both demand.
func checkSchema(schema object) error {
	if schema.text("type") != "object" || schema["oneOf"] != nil || schema["anyOf"] != nil || schema["allOf"] != nil {
		return refuse("tools", "The schema must have type 'object' and no 'oneOf', 'anyOf' or 'allOf' at the top level.")
	}
	return checkArrays(schema)
}

func checkArrays(schema object) error {
	if schema.text("type") == "array" && schema["items"] == nil {
		return refuse("tools", "An array schema is missing items.")
	}
	for name := range schema {
		if err := checkArrays(schema.object(name)); err != nil {
			return err
		}
	}
	return nil
}

// unanswered follows the calls of a conversation, each of which must get its result before anything else is said.
type unanswered []string

func (u *unanswered) answer(id string) error {
	if !slices.Contains(*u, id) {
		return refuse("", "No tool call was found for the result with the id %s.", id)
	}
	*u = slices.DeleteFunc(*u, func(open string) bool { return open == id })
	return nil
}

func (u *unanswered) none() error {
	if len(*u) > 0 {
		return refuse("", "No tool output was found for %s.", *u)
	}
	return nil
}
