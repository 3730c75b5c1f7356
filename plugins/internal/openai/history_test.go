package openai

import (
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/qed/qed/plugins/provider"
)

func conversation(messages ...provider.Message) provider.Request {
	return provider.Request{Messages: messages}
}

func TestOnlyWhatIsNeededIsSent(t *testing.T) {
	req := conversation(user("a<b"), user("c"), assistant("", "abcdefgh1"), toolResult("abcdefgh1", ""), user("d"))
	req.System = "s"
	req.Tools = []provider.Tool{{Name: "f", Description: "F.", Parameters: []byte(`{"type": "object"}`)}}
	want := `{"model":"m","stream":true,"stream_options":{"include_usage":true},` +
		`"tools":[{"type":"function","function":{"name":"f","description":"F.","parameters":{"type":"object"}}}],` +
		`"messages":[{"role":"system","content":"s"},{"role":"user","content":"a<b\n\nc"},{"role":"assistant","content":null,` +
		`"tool_calls":[{"id":"abcdefgh1","type":"function","function":{"name":"f","arguments":"{}"}}]},` +
		`{"role":"tool","content":"(no output)","tool_call_id":"abcdefgh1"},{"role":"assistant","content":"Noted."},{"role":"user","content":"d"}]}`
	if got := sent(t, "openai", "", req); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestOptionsReachTheRequest(t *testing.T) {
	for options, want := range map[string]string{
		`{"temperature":0,"max_tokens":9,"stream_options":null}`:       `{"max_tokens":9,"model":"m","stream":true,"temperature":0,"messages"`,
		`{"stream":false,"tool_choice":"required","keepCallIds":true}`: `{"model":"m","stream":false,"messages"`,
	} {
		wantIn(t, sent(t, "openai", options, conversation(user("hi"))), want)
	}
	for _, options := range []string{`[]`, `{"model":"x"}`, `{"sendReasoning":"yes"}`, `{"api":"Response"}`, `{"previous_response_id":"r"}`} {
		req := serve(t, reply(200, done))
		req.Config.Options = []byte(options)
		wantFailure(t, New(), req, provider.BadRequest, "providers.openai.options")
	}
}

func TestHistorySuitsTheStrictestServer(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	id := func() string { return pick("call_0", "toolu_01ABC", "abcdefgh1", "abcd-fgh1") }
	order := regexp.MustCompile(`^su(au|(ct+)+au)*(ct+)*$`)
	validID := regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)
	for range 100 {
		req := provider.Request{System: "s"}
		for range random.IntN(10) {
			a, b, text := id(), id(), pick("", " ", "x", "y")
			req.Messages = append(req.Messages, [][]provider.Message{
				{user(text)}, {assistant(text)}, {assistant(text, a, b), toolResult(a, text), toolResult(b, "r")},
			}[random.IntN(3)]...)
		}
		raw := sent(t, "openai", "", req)
		var body struct{ Messages []chatMessage }
		if err := json.Unmarshal([]byte(raw), &body); err != nil {
			t.Fatal(err)
		}
		var roles, called, answered string
		for _, m := range body.Messages {
			for _, c := range m.ToolCalls {
				if !validID.MatchString(c.ID) || strings.Contains(called, c.ID) {
					t.Fatalf("id %q in %s", c.ID, raw)
				}
				called, m.Role = called+c.ID, "calls"
			}
			roles, answered = roles+string(m.Role[:1]), answered+m.ToolCallID
		}
		if !order.MatchString(roles) || called != answered {
			t.Fatalf("roles %s in %s", roles, raw)
		}
	}
}

func TestEachRequestExtendsTheLast(t *testing.T) {
	req, last := conversation(), ""
	for _, step := range [][]provider.Message{
		{user("go")},
		{assistant("a", "call_0"), toolResult("call_0", "1")},
		{assistant("", "call_0"), toolResult("call_0", "2")},
		{user("more")},
		{assistant("b"), user("again")},
	} {
		req.Messages = append(req.Messages, step...)
		body := sent(t, "deepseek", `{"b":1,"a":2,"c":3}`, req)
		if !strings.HasPrefix(body, last) {
			t.Fatalf("%s\ndoes not extend\n%s", body, last)
		}
		last = strings.TrimSuffix(body, "]}")
	}
}

func thoughtful() provider.Request {
	m := assistant("", "functions.f:0")
	m.Reasoning = "hm"
	return conversation(user("hi"), m, toolResult("functions.f:0", "r"))
}

func TestReasoningGoesBackPerEndpoint(t *testing.T) {
	for _, c := range []struct {
		name, options string
		want          bool
	}{
		{"deepseek", "", true}, {"groq", "", false}, {"openai", "", false},
		{"deepseek", `{"sendReasoning":false}`, false}, {"mine", `{"sendReasoning":true}`, true},
	} {
		if body := sent(t, c.name, c.options, thoughtful()); strings.Contains(body, `"reasoning_content":"hm"`) != c.want {
			t.Errorf("%+v: %s", c, body)
		}
	}
	e, err := newEndpoint(provider.Config{BaseURL: "https://api.deepseek.com", APIKey: dummyKey}, nil)
	if err != nil || e.options.reasoning != reasoningAlways {
		t.Errorf("DeepSeek is not known by its address: %v", err)
	}
}

func TestARefusalTeachesWhichWay(t *testing.T) {
	for name, demands := range map[string]bool{"gateway": true, "deepseek": false} {
		var requests atomic.Int32
		req := serve(t, func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "reasoning_content") != demands {
				reply(400, `{"error":{"message":"messages.1: reasoning_content"}}`)(w, r)
				return
			}
			reply(200, hello+done)(w, r)
		})
		req.Config.Name, req.Messages = name, thoughtful().Messages
		p := New()
		mustAsk(t, p, req)
		mustAsk(t, p, req)
		if n := requests.Load(); n != 3 {
			t.Errorf("%s: %d requests for two steps, want 3", name, n)
		}
		req.Config.Options, _ = json.Marshal(map[string]bool{"sendReasoning": !demands})
		wantFailure(t, New(), req, provider.BadRequest, "sendReasoning")
	}
}

var signed = d(`"reasoning":"a","reasoning_details":[{"type":"reasoning.text","index":0,"text":"a","signature":""}]`) +
	d(`"reasoning_details":[{"type":"reasoning.text","index":0,"text":"b"}]`) +
	d(`"reasoning_details":[{"type":"reasoning.text","index":0,"signature":"sig"}]`) +
	d(`"reasoning_details":[{"type":"reasoning.encrypted","index":0,"id":"tool_f_1","data":"xyz"}]`) +
	tc(`"id":"tool_f_1","function":{"name":"f"},"extra_content":{"google":{"thought_signature":"s"}}`) +
	tc(`"id":"abcdefgh1","function":{"name":"g"}`) + done

func TestSignaturesReturnIntact(t *testing.T) {
	const details = `"reasoning_details":[{"index":0,"signature":"sig","text":"ab","type":"reasoning.text"},` +
		`{"data":"xyz","id":"tool_f_1","index":0,"type":"reasoning.encrypted"}]`
	const extra = `"extra_content":{"google":{"thought_signature":"s"}}`
	r := mustAsk(t, New(), serve(t, reply(200, signed)))
	// Sessions hold this form: when it changes, version 1 must still be read.
	if string(r.Opaque) != `{"v":1,`+details+`}` || string(r.Calls[0].Opaque) != `{"v":1,`+extra+`,"id":"tool_f_1"}` || r.Reasoning != "ab" {
		t.Fatalf("got %s and %s after %q", r.Opaque, r.Calls[0].Opaque, r.Reasoning)
	}
	body := sent(t, "gemini", "", conversation(user("hi"), r.Message, toolResult("tool_f_1", "1"), toolResult("abcdefgh1", "2")))
	wantIn(t, body, details, `"name":"f","arguments":"{}"},`+extra, `"name":"g","arguments":"{}"}}`, `"tool_call_id":"tool_f_1"`)
}

func TestCallsOfAnotherModelAreReplayed(t *testing.T) {
	req := thoughtful()
	req.Messages[1].Calls[0].Opaque = []byte("not ours")
	wantIn(t, sent(t, "gemini", `{"keepCallIds":true}`, req), unsignedCall, `"tool_call_id":"functions.f:0"`)
}

func BenchmarkEncodeMegabyte(b *testing.B) {
	req := conversation(user("go"))
	for range 250 {
		req.Messages = append(req.Messages, assistant("Reading.", "call_0"),
			toolResult("call_0", strings.Repeat("\tif err := run(\"x\"); err != nil { return err }\n", 85)))
	}
	for b.Loop() {
		body, err := new(client).encodeChat(&req, options{})
		if err != nil {
			b.Fatal(err)
		}
		b.SetBytes(int64(len(body)))
	}
}
