package mock

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

const (
	user   = `{"role":"user","content":"go"}`
	call   = `{"role":"assistant","tool_calls":[{"id":"a","function":{"name":"glob"}}]}`
	result = `{"role":"tool","tool_call_id":"a","content":"x"}`
)

func worker(messages ...string) string {
	return `{"stream":true,"tools":[{"function":{"name":"update_goal"}}],"messages":[` + strings.Join(messages, ",") + `]}`
}

func side(key string) string {
	return `{"stream":true,"messages":[{"role":"system"},{"role":"user","content":"{\"` + key + `\":1}"}]}`
}

func post(t *testing.T, s *Server, body string) string {
	t.Helper()
	res, err := http.Post(s.Origin+"/v1/chat/completions", "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	answer, err := io.ReadAll(res.Body)
	if err != nil {
		t.Fatal(err)
	}
	return res.Status + res.Header.Get("Retry-After") + "\n" + string(answer)
}

// Every end-to-end test leans on these checks, and would pass in silence if they broke.
func TestFaults(t *testing.T) {
	for name, c := range map[string]struct {
		requests []string
		want     string
	}{
		"extended":     {[]string{worker(user), worker(user, call, result)}, ""},
		"compacted":    {[]string{worker(user, call, result), side("conversation"), worker(user)}, ""},
		"shortened":    {[]string{worker(user, call, result), worker(user)}, "the one before had 3"},
		"rewritten":    {[]string{worker(user), worker(`{"role":"user","content":"stop"}`)}, "message 0 changed"},
		"no result":    {[]string{worker(user, call, user)}, "have no result"},
		"stray result": {[]string{worker(user, result)}, "answers no call"},
		"no reply":     {[]string{side("proposal")}, "verifier request 1 found no reply"},
	} {
		t.Run(name, func(t *testing.T) {
			s := New(t)
			s.Script("worker say hi always\ncompaction say summary always")
			for _, body := range c.requests {
				post(t, s, body)
			}
			if err := s.Faults(); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestRepliesComeInOrder(t *testing.T) {
	s := New(t)
	s.Script(`
		checkpointer status 429 header 'Retry-After: 7' say 'slow down' times 2
		checkpointer say 'it''s' usage 3 4
		checkpointer raw 'data: x\n\n'
	`)
	if s.Unused() == nil {
		t.Error("queued replies were not reported")
	}
	const refusal = "429 Too Many Requests7\n" + `{"error":{"message":"slow down"}}`
	for _, want := range []string{refusal, refusal, `{"content":"it's"}`, "200 OK\ndata: x\n\n"} {
		if got := post(t, s, side("previousClaims")); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}
