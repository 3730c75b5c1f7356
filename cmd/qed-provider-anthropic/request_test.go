package main

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/qed/qed/plugins/provider"
)

const (
	breakpoint = `,"cache_control":{"type":"ephemeral"}`
	// replayed is thinking.sse as the API wants it back.
	replayed = `[{"type":"thinking","thinking":"Is a \u003c b? Look.\n","signature":"c2lnLTE="},{"type":"redacted_thinking","data":"aGlkZGVu"},` +
		`{"type":"text","text":"Café first. "},` +
		`{"type":"tool_use","id":"toolu_01","name":"run_shell_command","input":{"timeout":9000,"command":"echo two \u003e\u003e log"}},` +
		`{"type":"thinking","thinking":"","signature":"c2lnLTI="},{"type":"text","text":"Then the Goal."},` +
		`{"type":"tool_use","id":"toolu_02","name":"get_goal","input":{}}]`
)

func TestThinkingReturnsInOrderAndBreakpointsMeet(t *testing.T) {
	s := serve(t, stream(fixture(t, "thinking.sse")), say("hi"))
	first := s.ask(s.step("", user("go")))
	s.ask(s.step("", user("go"), first.Message, result("a"), result("b"), user("and")))
	before, after := s.request(0), s.request(1)
	same(t, "answer", toJSON(after.Messages[1].Content), replayed)
	holds(t, toJSON(after.System), breakpoint)
	holds(t, toJSON(before.Messages[0]), breakpoint)
	same(t, "the earlier breakpoint", toJSON(after.Messages[0]), toJSON(before.Messages[0]))
	holds(t, toJSON(after.Messages[2]), `"and"`+breakpoint)
}

func TestRefusedThinkingStaysOut(t *testing.T) {
	thinking := stream(fixture(t, "thinking.sse"))
	bound := refuse(400, "invalid_request_error", "messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.")
	s := serve(t, thinking, bound, thinking, say("hi"), bound, bound)
	messages := []provider.Message{user("go")}
	for range 3 {
		messages = append(messages, s.ask(s.step("", messages...)).Message, result("a"), result("b"))
	}
	for n, want := range []int{0, 2, 0, 2} {
		same(t, "signatures", strings.Count(s.request(n).raw, `"signature"`), want)
	}
	same(t, "the old answer", toJSON(s.request(3).Messages[1]), toJSON(s.request(2).Messages[1]))
	_, err := s.try(s.step("", messages...))
	_ = failed(t, err, provider.BadRequest, "signature")
}

func TestManualThinkingWaitsForAForeignLoopToEnd(t *testing.T) {
	foreign, own := assistant("", provider.Call{ID: "call:1", Name: "glob"}), assistant("", provider.Call{ID: "toolu_01", Name: "glob"})
	own.Opaque = []byte(fixture(t, "opaque-v1.json"))
	const manual = `{"thinking":{"type":"enabled","budget_tokens":2000}}`
	for _, c := range []struct {
		options  string
		messages []provider.Message
		want     bool
	}{
		{manual, []provider.Message{user("go")}, true},
		{manual, []provider.Message{user("go"), foreign, result("a")}, false},
		{manual, []provider.Message{user("go"), foreign, result("a"), assistant("done"), user("more")}, true},
		{manual, []provider.Message{user("go"), own, result("a"), foreign, result("b")}, true},
		{`{"thinking":{"type":"adaptive"}}`, []provider.Message{user("go"), foreign, result("a")}, true},
	} {
		s := serve(t, say("hi"))
		s.ask(s.step(c.options, c.messages...))
		same(t, s.request(0).raw, s.request(0).Thinking != nil, c.want)
	}
}

func TestAnyHistoryIsValidAndOnlyGrows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	kept := fixture(t, "opaque-v1.json")
	for range 500 {
		r := request{Request: &provider.Request{Tools: make([]provider.Tool, random.IntN(2))}, options: options{maxTokens: 1}}
		for range 10 {
			body := r.body()
			got := sent{Max: 1, Messages: body["messages"].([]message)}
			got.Tools, _ = body["tools"].([]tool)
			if err := got.check(); err != nil {
				t.Fatalf("%v in %s", err, toJSON(body))
			}
			answered := history(append(r.Messages[:len(r.Messages):len(r.Messages)], assistant("next")), len(r.Tools) > 0, false)
			same(t, "prefix", toJSON(answered[:len(got.Messages)]), toJSON(got.Messages))

			m := provider.Message{Role: provider.Role(pick("user", "assistant", "tool")), Text: pick("", " \n", "words"), Opaque: []byte(pick("", "junk", kept))}
			for range random.IntN(3) {
				m.Calls = append(m.Calls, provider.Call{ID: pick("", "a", "a_2", "functions.glob:0"), Name: pick("", "glob", "a.b"), Arguments: pick("", "{", "[]", "{}")})
			}
			r.Messages = append(r.Messages, m)
		}
	}
}

func TestSideCallHasNoToolsOrBreakpoints(t *testing.T) {
	s := serve(t, say("hi"))
	req := s.step(`{"tool_choice":{"type":"any"}}`, user("go"), assistant("", provider.Call{Name: "glob", Arguments: "{}"}), result("a.go"))
	req.Tools, req.System = nil, ""
	s.ask(req)
	same(t, "body", s.request(0).raw, `{"max_tokens":32000,"messages":[{"role":"user","content":[{"type":"text","text":"go"}]},`+
		`{"role":"assistant","content":[{"type":"text","text":"Tool call: glob {}"}]},`+
		`{"role":"user","content":[{"type":"text","text":"Tool result:\na.go"}]}],"model":"claude-test","stream":true}`)
}

func TestOptions(t *testing.T) {
	for options, want := range map[string]string{
		`{"max_tokens":500}`: `"max_tokens":500,`,
		`{"thinking":{"type":"enabled","budget_tokens":32000}}`: `"max_tokens":64000,`,
		`{"output_config":{"effort":"low"},"max_tokens":null}`:  `"output_config":{"effort":"low"}`,
		`{"cache":"1h"}`:  `"cache_control":{"type":"ephemeral","ttl":"1h"}`,
		`{"cache":false}`: `"text":"go"}`,
	} {
		s := serve(t, say("hi"))
		s.ask(s.step(options, user("go")))
		holds(t, s.request(0).raw, want)
		same(t, "cache is sent", strings.Contains(s.request(0).raw, `"cache"`), false)
	}
}

func TestOnlyTheDefaultMaxTokensIsLowered(t *testing.T) {
	tooMany := refuse(400, "invalid_request_error", "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens for claude-test")
	s := serve(t, tooMany, say("hi"), say("hi"), tooMany)
	s.ask(s.step("", user("go")))
	s.ask(s.step("", user("go")))
	same(t, "max_tokens", [2]int{s.request(1).Max, s.request(2).Max}, [2]int{8192, 8192})
	_, err := s.try(s.step(`{"max_tokens":32000}`, user("go")))
	_ = failed(t, err, provider.BadRequest, "providers.anthropic.options")
}

func TestEagerArgumentsAreNotAskedOfAGateway(t *testing.T) {
	s := serve(t, say("hi"))
	req := s.step("", user("go"))
	s.ask(req)
	same(t, "eager", s.request(0).Tools[0].Eager, false)
	holds(t, toJSON((&request{Request: req, eager: true}).body()), `"eager_input_streaming":true`)
}
