package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/qed/qed/plugins/provider"
)

const dummyKey = "sk-ant-dummy-7c1e"

// A server gives its replies in order, and fails the test for a request that the API would refuse.
type server struct {
	*httptest.Server
	t        *testing.T
	provider claude
	// limits is the model's description, if the server has one.
	limits string

	mu       sync.Mutex
	replies  []http.HandlerFunc
	requests []sent
}

type sent struct {
	header   http.Header
	raw      string
	System   []block
	Messages []message
	Tools    []tool
	Thinking json.RawMessage
	Max      int `json:"max_tokens"`
}

func serve(t *testing.T, replies ...http.HandlerFunc) *server {
	s := &server{t: t, replies: replies}
	s.Server = httptest.NewServer(s)
	t.Cleanup(func() {
		s.Close()
		same(t, "unused replies", len(s.replies), 0)
	})
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	got := sent{header: r.Header, raw: string(body)}
	if s.limits != "" {
		w.Header().Set("Request-Id", "req_01")
	}
	switch r.URL.Path {
	case "/v1/messages":
		if err := errors.Join(json.Unmarshal(body, &got), got.check()); err != nil {
			s.t.Errorf("%v in %s", err, body)
		}
	case "/v1/models/claude-test":
		same(s.t, "a server that is not Anthropic's is asked for limits", s.limits == "", false)
		respond(200, "application/json", s.limits)(w, r)
		return
	case "/v1/models", "/v1/chat/completions":
	default:
		s.t.Errorf("a request for %s", r.URL)
	}
	s.mu.Lock()
	s.requests = append(s.requests, got)
	reply := refuse(400, "invalid_request_error", "no reply is left")
	if len(s.replies) == 0 {
		s.t.Errorf("one request too many: %s", body)
	} else {
		reply, s.replies = s.replies[0], s.replies[1:]
	}
	s.mu.Unlock()
	reply(w, r)
}

func (s *server) request(n int) sent {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests[n]
}

var allowedID = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

// check holds a request to the API's rules for a conversation.
func (r sent) check() error {
	if r.Max < 1 || len(r.Messages)%2 == 0 || strings.Count(r.raw, `"cache_control"`) > 4 {
		return errors.New("no max_tokens, no last word for the user, or too many breakpoints")
	}
	var open []string
	seen := map[string]bool{}
	for i, m := range r.Messages {
		if len(m.Content) < max(len(open), 1) || (m.Role == "user") != (i%2 == 0) {
			return fmt.Errorf("message %d is too short or out of turn", i)
		}
		var calls []string
		for j, b := range m.Content {
			ok := j >= len(open)
			switch b.Type {
			case "text":
				ok = ok && strings.TrimSpace(b.Text) != ""
			case "tool_result":
				ok = !ok && b.ToolUseID == open[j] && b.Content != ""
			case "tool_use":
				ok = ok && r.Tools != nil && allowedID.MatchString(b.ID) && allowedID.MatchString(b.Name) && !seen[b.ID] && b.Input[0] == '{'
				calls, seen[b.ID] = append(calls, b.ID), true
			case "thinking":
				ok = ok && b.Thinking != nil && b.Signature != "" && b.CacheControl == nil
			}
			if !ok {
				return fmt.Errorf("block %d of message %d is not valid", j, i)
			}
		}
		open = calls
	}
	return nil
}

func respond(status int, contentType, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func errorBody(kind, message string) string {
	return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%q},"request_id":"req_01"}`, kind, message)
}

func refuse(status int, kind, message string, header ...string) http.HandlerFunc {
	return respond(status, "application/json", errorBody(kind, message), header...)
}

func stream(events ...string) http.HandlerFunc {
	return respond(200, "text/event-stream; charset=utf-8", strings.Join(events, ""))
}

func sse(kind, fields string, args ...any) string {
	return fmt.Sprintf("event: %s\ndata: {\"type\":%[1]q,%s}\n\n", kind, fmt.Sprintf(fields, args...))
}

func firstBlock(start, delta string) string {
	return sse("message_start", `"message":{"usage":{"input_tokens":10,"output_tokens":1}}`) +
		sse("content_block_start", `"index":0,"content_block":%s`, start) + sse("content_block_delta", `"index":0,"delta":%s`, delta)
}

func text(s string) string {
	return firstBlock(`{"type":"text","text":""}`, fmt.Sprintf(`{"type":"text_delta","text":%q}`, s))
}

func call(name, arguments string) string {
	return firstBlock(fmt.Sprintf(`{"type":"tool_use","id":"toolu_09","name":%q,"input":{}}`, name),
		fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, arguments))
}

func stop(reason string) string {
	return sse("message_delta", `"delta":{"stop_reason":%q},"usage":{"output_tokens":5}`, reason) +
		"event: message_stop\ndata: {\"type\":\"message_stop\"}\n\n"
}

func say(s string) http.HandlerFunc { return stream(text(s), stop("end_turn")) }

func fixture(t *testing.T, name string) string {
	data, err := os.ReadFile("testdata/" + name)
	same(t, "reading "+name, err, nil)
	return string(data)
}

func (s *server) config(options string) provider.Config {
	return provider.Config{Name: "anthropic", BaseURL: s.URL, APIKey: dummyKey, APIKeyEnv: "ANTHROPIC_API_KEY", Options: []byte(options)}
}

// step is a request with a system prompt and a tool.
func (s *server) step(options string, messages ...provider.Message) *provider.Request {
	return &provider.Request{
		Config: s.config(options), Model: "claude-test", System: "Be brief.", Messages: messages, Tools: []provider.Tool{{Name: "get_goal"}},
	}
}

// A reply is the events of an answer, gathered as the host does it.
type reply struct {
	provider.Message
	usage  provider.Usage
	notice string
	window int
	ended  bool
}

func (s *server) try(req *provider.Request) (reply, error) {
	r := reply{Message: provider.Message{Role: provider.RoleAssistant}}
	err := s.provider.Stream(s.t.Context(), req, func(e provider.Event) error {
		r.Text, r.Reasoning, r.notice = r.Text+e.Text, r.Reasoning+e.Reasoning, r.notice+e.Notice
		r.window, r.ended = max(r.window, e.ContextWindow), r.ended || e.EndedTurn
		if e.Call != nil {
			r.Calls = append(r.Calls, *e.Call)
		}
		if e.Usage != nil {
			r.usage = *e.Usage
		}
		if e.Opaque != nil {
			r.Opaque = e.Opaque
		}
		return nil
	})
	return r, err
}

func (s *server) ask(req *provider.Request) reply {
	s.t.Helper()
	r, err := s.try(req)
	if err != nil {
		s.t.Fatal(err)
	}
	return r
}

func user(text string) provider.Message { return provider.Message{Role: provider.RoleUser, Text: text} }

func result(text string) provider.Message {
	return provider.Message{Role: provider.RoleTool, Text: text}
}

func assistant(text string, calls ...provider.Call) provider.Message {
	return provider.Message{Role: provider.RoleAssistant, Text: text, Calls: calls}
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func holds(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%s\nlacks %s", text, part)
	}
}

func failed(t *testing.T, err error, kind provider.ErrorKind, part string) *provider.Error {
	t.Helper()
	e, ok := errors.AsType[*provider.Error](err)
	if !ok {
		t.Fatalf("got %v, want a %s error", err, kind)
	}
	same(t, e.Message, e.Kind, kind)
	holds(t, e.Message, part)
	same(t, "the key is shown", strings.Contains(e.Message, dummyKey), false)
	return e
}

func toJSON(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}
