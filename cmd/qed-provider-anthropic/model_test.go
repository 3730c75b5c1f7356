package main

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/qed/qed/plugins/provider"
)

func thought(words string) string {
	return firstBlock(`{"type":"thinking","thinking":"","signature":"c2ln"}`, toJSON(map[string]string{"type": "thinking_delta", "thinking": words}))
}

func TestNotesBetweenCallsAreShownAndGoBackAsThinking(t *testing.T) {
	s := serve(t, stream(thought("Checking the Goal."),
		sse("content_block_start", `"index":1,"content_block":{"type":"tool_use","id":"toolu_01","name":"get_goal","input":{}}`), stop("tool_use")), say("hi"))
	first := s.ask(s.step("", user("go")))
	same(t, "text", first.Text, "Checking the Goal.\n\n")
	same(t, "thinking", string(s.request(0).Thinking), `{"display":"updates","type":"adaptive"}`)
	holds(t, s.request(0).header.Get("Anthropic-Beta"), "thinking-display-updates")

	s.ask(s.step("", user("go"), first.Message, result("a")))
	same(t, "answer", toJSON(s.request(1).Messages[1].Content),
		`[{"type":"thinking","thinking":"Checking the Goal.","signature":"c2ln"},{"type":"tool_use","id":"toolu_01","name":"get_goal","input":{}}]`)
}

func TestTheUsersOwnThinkingOptionStands(t *testing.T) {
	for options, want := range map[string]string{
		`{"thinking":null}`: "",
		`{"thinking":{"type":"adaptive","display":"omitted"}}`: `{"type":"adaptive","display":"omitted"}`,
		`{"thinking":{"type":"adaptive"}}`:                     `{"type":"adaptive"}`,
		`{"thinking":{"type":"disabled"}}`:                     `{"type":"disabled"}`,
	} {
		s := serve(t, say("hi"))
		s.ask(s.step(options, user("go")))
		same(t, options, string(s.request(0).Thinking), want)
	}
}

func TestTheUsersOwnRequestForNotesGetsItsHeader(t *testing.T) {
	s := serve(t, say("hi"))
	s.ask(s.step(`{"thinking":{"type":"adaptive","display":"updates"}}`, user("go")))
	holds(t, s.request(0).header.Get("Anthropic-Beta"), "thinking-display-updates")
}

func TestThinkingIsNotTurnedOnUnasked(t *testing.T) {
	for _, c := range []struct {
		model, effort string
		thinks        bool
	}{
		{"claude-opus-4-8", "", false},
		{"claude-opus-4-8", "none", false},
		{"claude-opus-4-8", "high", true},
		{"us.anthropic.claude-haiku-4-5-20251001-v1:0", "", false},
		{"claude-3-7-sonnet-latest", "", false},
		{"claude-opus-5-5", "", true},
		{"claude-sonnet-5-4", "", true},
		{"glm-5", "high", false},
	} {
		s := serve(t, say("hi"))
		req := s.step("", user("go"))
		req.Model, req.Effort = c.model, c.effort
		s.ask(req)
		same(t, c.model+" at effort "+c.effort, s.request(0).Thinking != nil, c.thinks)
	}
}

func TestEffortIsSentOnlyWhenSet(t *testing.T) {
	s := serve(t, say("hi"), say("hi"), say("hi"))
	req := s.step("", user("go"))
	for _, req.Effort = range []string{"", "max", "none"} {
		s.ask(req)
	}
	same(t, "unset", strings.Contains(s.request(0).raw, "effort"), false)
	holds(t, s.request(1).raw, `"output_config":{"effort":"max"}`)
	holds(t, s.request(2).raw, `"output_config":{"effort":"low"}`)
}

func TestARefusalIsAdaptedToOnceAndRemembered(t *testing.T) {
	for refusal, c := range map[string]struct{ notice, gone string }{
		"adaptive thinking is not supported on this model":                     {"refused to show its thinking", `"thinking"`},
		"thinking.adaptive.display: Input should be 'summarized' or 'omitted'": {"summary", "updates"},
		"This model does not support effort level 'xhigh'.":                    {"asks for high", "xhigh"},
		"temperature: Extra inputs are not permitted":                          {"temperature", "temperature"},
	} {
		s := serve(t, refuse(400, "invalid_request_error", refusal), say("hi"), say("hi"))
		req := s.step(`{"temperature":0.2}`, user("go"))
		req.Effort = "xhigh"
		holds(t, s.ask(req).notice, c.notice)
		same(t, "the second notice", s.ask(req).notice, "")
		holds(t, s.request(0).raw, c.gone)
		same(t, refusal, strings.Contains(s.request(2).raw, c.gone), false)
	}
}

func TestTheModelsOwnLimitsAreUsed(t *testing.T) {
	s := serve(t, say("hi"), say("hi"))
	s.limits = `{"id":"claude-test","max_input_tokens":1000000,"max_tokens":128000}`
	req := s.step("", user("go"))
	req.MaxOutputTokens = 64000
	s.ask(req)
	known, _ := s.provider.models.Load(servedModel{s.URL, req.Model})
	for m := known.(*model); m.lookUp(nil, "")() == (limits{}); {
		runtime.Gosched() // On a busy machine the lookup may end after the answer.
	}
	same(t, "window", s.ask(req).window, 1_000_000)
	same(t, "max_tokens", [2]int{s.request(0).Max, s.request(1).Max}, [2]int{64000, 128000})
}

func TestAThoughtThatOutgrowsTheGuessedLimitGetsMoreRoom(t *testing.T) {
	endless := stream(thought("hm"), stop("max_tokens"))
	s := serve(t, endless, endless)
	_, err := s.try(s.step("", user("go")))
	_ = failed(t, err, provider.Transient, "asked again")
	_, err = s.try(s.step("", user("go")))
	_ = failed(t, err, provider.BadRequest, "/effort")
	same(t, "max_tokens", s.request(1).Max, largestMaxTokens)
}

func TestAnAnswerIsAskedForInTheRoomThatIsLeft(t *testing.T) {
	s := serve(t, refuse(400, "invalid_request_error", "input length and `max_tokens` exceed context limit: 180000 + 32000 > 200000, decrease input length"), say("hi"), say("hi"))
	s.ask(s.step("", user("go")))
	s.ask(s.step("", user("go")))
	same(t, "max_tokens", [2]int{s.request(1).Max, s.request(2).Max}, [2]int{20000, 32000})
}

func TestAnEmptyEndOfTurnIsTheModelsChoice(t *testing.T) {
	s := serve(t, stream(sse("message_start", `"message":{}`), stop("end_turn")))
	same(t, "ended", s.ask(s.step("", user("go"))).ended, true)
}

func TestAGatewayGetsTheKeyInBothHeaders(t *testing.T) {
	s := serve(t, say("hi"))
	s.ask(s.step("", user("go")))
	header := s.request(0).header
	same(t, "keys", header.Get("X-Api-Key")+" "+header.Get("Authorization"), dummyKey+" Bearer "+dummyKey)
}

func TestAnUnknownCertificateAuthorityNamesTheVariableForIt(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	_, err := new(claude).Models(t.Context(), provider.Config{BaseURL: server.URL})
	_ = failed(t, err, provider.Unreachable, "SSL_CERT_FILE")
}
