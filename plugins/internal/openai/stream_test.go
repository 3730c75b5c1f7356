package openai

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/qed/qed/plugins/provider"
)

var (
	hello   = d(`"content":"hello"`)
	openF   = tc(`"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\":"}`)
	closeF  = tc(`"index":0,"function":{"arguments":"1}"}`)
	answers = []struct {
		name, body, text, reasoning, calls, notice string
		usage                                      provider.Usage
	}{
		{name: "noise", text: "hello", body: ": keep-alive\n\nretry: 3000\n\ndata:\n\nevent: ping\ndata: ping\n\n" +
			data(`{"error":null,"choices":null}`) + d(`"tool_calls":[]`) + tc(`"index":0`) + d(`"content":null`) + hello + done},
		{name: "BOM, CRLF, no last blank line", text: "hello", body: "\ufeff" + strings.ReplaceAll(hello, "\n", "\r\n") + "data:[DONE]"},
		{name: "no blank lines", text: "hellohello", body: strings.ReplaceAll(hello+hello+done, "\n\n", "\n")},
		{name: "field of another type", text: "hello", body: data(`{"choices":[{"index":"0","delta":{"reasoning":{},"content":"hello"}}]}`) + done},
		{name: "index from 1, interleaved", calls: `a:f{"x":1} b:g{}`, body: tc(`"index":1,"id":"a","function":{"name":"f"}`) +
			tc(`"index":2,"id":"b","function":{"name":"g"}`) + tc(`"index":1,"function":{"arguments":"{\"x\":1}"}`) + done},
		{name: "index -1", calls: `a:f{"x":1} b:f{"x":1}`,
			body: strings.ReplaceAll(openF+closeF+strings.Replace(openF, `"a"`, `"b"`, 1)+closeF, `"tool_calls":[{"index":0`, `"tool_calls":[{"index":-1`) + done},
		{name: "no index", calls: `a:f{"x":1} b:g{}`, body: openF + tc(`"function":{"arguments":"1}"}`) + tc(`"id":"b","function":{"name":"g"}`) + done},
		{name: "no id or index", calls: `:f{"x":"}"} :f{"x":2} :g{}`, body: tc(`"function":{"name":"f","arguments":"{\"x\":\"}"}`) +
			tc(`"function":{"name":"f","arguments":"\"}"}`) + tc(`"function":{"name":"f"}`) + tc(`"function":{"arguments":"{\"x\":2}"}`) + tc(`"function":{"name":"g"}`) + done},
		{name: "no id, first call without arguments", calls: `:f{} :f{"x":1}`,
			body: tc(`"function":{"name":"f","arguments":"{}"}`) + tc(`"function":{"name":"f","arguments":"{\"x\":1}"}`) + done},
		{name: "one id for two calls", calls: `a:f{"x":1} a:f{}`, body: openF + closeF + tc(`"index":1,"id":"a","function":{"name":"f"}`) + done},
		{name: "fresh id on each piece", calls: `a:f{"x":1}`, body: openF + tc(`"index":0,"id":"z","function":{"arguments":"1}"}`) + done},
		{name: "index counts pieces", calls: `a:f{"x":1}`, body: openF + tc(`"index":1,"function":{"arguments":"1}"}`) + done},
		{name: "arguments as an object", calls: `7:f{"x":1}`, body: tc(`"id":7,"function":{"name":"f","arguments":{"x":1}}`) + done},
		{name: "empty id and name", calls: `a:f{"x":1}`, body: openF + tc(`"index":0,"id":"","function":{"name":"","arguments":"1}"}`) + done},
		{name: "repeated id and name", calls: `a:f{"x":1}`, body: openF + tc(`"index":0,"id":"a","function":{"name":"f","arguments":"1}"}`) +
			tc(`"index":0,"id":"a","function":{"name":"f","arguments":""}`) + done},
		{name: "call repeated whole", calls: `a:f{"x":1}`, body: openF + closeF + openF + closeF + done},
		{name: "placeholder arguments", calls: `a:f{"x":1}`, body: tc(`"index":0,"id":"a","function":{"name":"f","arguments":"{}"}`) + openF + closeF + done},
		{name: "name in pieces", calls: `a:read_file{}`, body: tc(`"index":0,"id":"a","function":{"name":"read"}`) + tc(`"index":0,"function":{"name":"_file"}`) + done},
		{name: "stop after a call, no DONE", calls: `a:f{"x":1}`, body: openF + closeF + end("stop")},
		{name: "stop on every chunk", text: "hello", calls: `a:f{"x":1}`, body: stopEach(hello+openF+closeF) + done},
		{name: "whole answer", text: "hello", reasoning: "hm", calls: `a:f{} b:f{}`, usage: provider.Usage{Input: 5, Output: 2},
			body: "\n\n" + `{"choices":[{"message":{"content":"hello","reasoning_content":"hm","tool_calls":[{"id":"a","function":{"name":"f","arguments":"{}"}},
			{"id":"b","function":{"name":"f","arguments":"{}"}}]}}],"usage":{"prompt_tokens":5,"completion_tokens":2}}`},
		{name: "message after the deltas", text: "hello", body: hello + data(`{"choices":[{"message":{"content":"hello"}}]}`) + done},
		{name: "empty answer is passed on", body: end("stop") + done},
		{name: "broken arguments are passed on", calls: `a:f{"x":`, body: openF + end("tool_calls") + done},
		{name: "call as text", text: "<tool_call>{}", notice: "tool parser", body: d(`"content":"<tool_"`) + d(`"content":"call>{}"`) + done},
		{name: "another template", text: "<minimax:tool_call>", notice: "tool parser", body: letters("<minimax:tool_call>") + done},
		{name: "bare JSON", text: `{"name": "f", "arguments": {}}`, notice: "tool parser", body: letters(`{"name": "f", "arguments": {}}`) + done},
		{name: "JSON that calls no tool", text: `{"name":"g","arguments":"f"}`, body: letters(`{"name":"g","arguments":"f"}`) + done},
		{name: "a code of success", text: "hello", body: "error: null\n\n" + hello + data(`{"code":0,"message":"Success","choices":[]}`) + done},
		{name: "an error's words in a long line", text: strings.Repeat("error:x", 9000), body: d(`"content":"`+strings.Repeat("error:x", 9000)+`"`) + done},
		{name: "marker quoted", text: "`<tool_call>`", body: d("\"content\":\"`<tool_call>`\"") + done},
		{name: "reasoning fields", text: "hello", reasoning: "abc", body: d(`"reasoning":"a"`) + d(`"reasoning":"b","reasoning_content":"b"`) +
			d(`"reasoning_details":[{"text":"c"}]`) + hello + done},
		{name: "split tags", text: "hello", reasoning: "a < b", body: letters("\n<think>a < b</think>\n\nhello") + done},
		{name: "tag never closed", reasoning: `accept</th`, body: letters(`<think>accept</th`) + done},
		{name: "tag inside the answer", text: " <t> <think>x</think>", body: letters(" <t> <think>x</think>") + done},
		{name: "thinking parts", text: "hello", reasoning: "hm",
			body: d(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]},{"type":"text","text":"hello"}]`) + done},
		{name: "usage last", text: "hello", usage: provider.Usage{Input: 100, Output: 7, Cached: 64}, body: hello + end("stop") +
			data(`{"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":64}}}`) + done},
		{name: "running totals", usage: provider.Usage{Input: 9, Output: 11, Cached: 4}, body: data(`{"usage":{"prompt_tokens":9,"completion_tokens":1}}`) +
			data(`{"usage":{"prompt_tokens":9,"completion_tokens":2,"total_tokens":20,"prompt_cache_hit_tokens":4}}`) + data(`{"usage":{"prompt_tokens":0}}`) + done},
		{name: "token limit", calls: "a:f", notice: "token limit", body: tc(`"id":"a","function":{"name":"f"}`) + end("length") + done},
		{name: "refusal", text: "no", body: d(`"refusal":"no"`) + done},
	}
)

func stopEach(stream string) string {
	return strings.ReplaceAll(stream, `"delta":`, `"finish_reason":"stop","delta":`)
}

func letters(s string) (stream string) {
	for _, r := range s {
		quoted, _ := json.Marshal(string(r))
		stream += d(`"content":` + string(quoted))
	}
	return stream
}

func TestAnswers(t *testing.T) {
	for _, c := range answers {
		t.Run(c.name, func(t *testing.T) {
			for _, contentType := range []string{"text/event-stream", "application/json"} {
				r := mustAsk(t, New(), serve(t, reply(200, c.body, "Content-Type", contentType)))
				if r.Text != c.text || r.Reasoning != c.reasoning || r.calls() != c.calls || r.usage != c.usage ||
					!strings.Contains(r.notice, c.notice) || c.notice == "" && r.notice != "" {
					t.Errorf("as %s got %+v with calls %s\nwant %+v", contentType, r, r.calls(), c)
				}
			}
		})
	}
}

func TestAThoughtWithNoOpeningTag(t *testing.T) {
	p, req := New(), serve(t, reply(200, letters("a < b\n</think>\n\nhello")+done))
	wantFailure(t, p, req, provider.Transient, "thinksFirst")
	if r := mustAsk(t, p, req); r.Text != "hello" || r.Reasoning != "a < b\n" {
		t.Errorf("the second try gave %+v", r)
	}
	for _, options := range []string{"", `{"thinksFirst":true}`} {
		for _, c := range []struct{ before, text string }{
			{"", "no thought"}, {"", " <thi"}, {"", "it ends at `</think>`."}, {"", "```\n</think>\n```"},
			{"", "Strip all up to </think> and keep the rest."}, {"", "It ends at </think>"}, {"", "</think> ends it (</think>)"}, {"", "One:\n</think>, two"},
			{d(`"reasoning":"hm"`), "a </think> b"}, {letters("<think>hm</think>"), "a </think> b"},
		} {
			req := serve(t, reply(200, c.before+letters(c.text)+done))
			req.Config.Options = []byte(options)
			if r := mustAsk(t, New(), req); r.Text != c.text {
				t.Errorf("with %q, %q became %+v", options, c.text, r)
			}
		}
	}
}

func TestWhereAnUnopenedThoughtEnds(t *testing.T) {
	for _, c := range []struct{ thought, text string }{
		{"So be it.", "Hello"}, {"So be it. ", "H"}, {"I call f\n", ""}, {"Is </think> a tag?\n", "hello"},
	} {
		req := serve(t, reply(200, letters(c.thought+"</think>"+c.text)+done))
		wantFailure(t, New(), req, provider.Transient, "thinksFirst")
		req.Config.Options = []byte(`{"thinksFirst":true}`)
		if r := mustAsk(t, New(), req); r.Text != c.text || r.Reasoning != c.thought {
			t.Errorf("%+v became %+v", c, r)
		}
	}
}

func TestABadNameIsReplayedAsAValidOne(t *testing.T) {
	for name, want := range map[string]string{"": "unnamed", "f<|é|>x": "f_____x", strings.Repeat("n", 99): strings.Repeat("n", 64), "mcp__a-b": "mcp__a-b"} {
		m := assistant("", "a")
		m.Calls[0].Name = name
		for _, options := range []string{"", `{"api":"responses"}`} {
			wantIn(t, sent(t, "openai", options, provider.Request{Messages: []provider.Message{user("go"), m, toolResult("a", "no such tool")}}), `"name":"`+want+`"`)
		}
	}
}

func TestACutStreamIsNeverAnAnswer(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"mid-call":            reply(200, openF),
		"after a call":        reply(200, openF+closeF),
		"mid-text":            reply(200, hello),
		"mid-event":           reply(200, openF+closeF[:30]),
		"mid-document":        reply(200, `{"choices":[{"mess`),
		"stop on every chunk": reply(200, stopEach(openF)),
		"more after stop":     reply(200, end("stop")+hello),
		"garbled event":       reply(200, openF+data("{oops")+closeF+done),
		"finished by error":   reply(200, openF+closeF+end("error")+done),
		"no body":             reply(200, ""),
		"connection lost":     reply(200, stopEach(hello), "Content-Length", "9999"),
		"no response":         func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		t.Run(name, func(t *testing.T) { wantFailure(t, New(), serve(t, handler), provider.Transient) })
	}
}

// thenSilence sends body and keeps the response open until the client leaves.
func thenSilence(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, body)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}
}

func TestSignsOfLifeAreReportedAndSilenceIsCancellable(t *testing.T) {
	for _, body := range []string{": keep-alive\n\n", "\n", openF} {
		ctx, cancel := context.WithCancel(t.Context())
		err := New().Stream(ctx, serve(t, thenSilence(body)), func(e provider.Event) error {
			if !reflect.ValueOf(e).IsZero() {
				t.Errorf("%q gave %+v, want an empty event", body, e)
			}
			cancel()
			return nil
		})
		if cancel(); !errors.Is(err, context.Canceled) {
			t.Errorf("%q gave %v, want the cancellation", body, err)
		}
	}
}

func TestResponseLeftOpenAfterDone(t *testing.T) {
	if r := mustAsk(t, New(), serve(t, thenSilence(hello+done))); r.Text != "hello" {
		t.Errorf("got %q", r.Text)
	}
}

func TestSendErrorEndsTheStream(t *testing.T) {
	gone := errors.New("gone")
	for _, body := range []string{hello, ": keep-alive\n\n"} {
		err := New().Stream(t.Context(), serve(t, thenSilence(body)), func(provider.Event) error { return gone })
		if !errors.Is(err, gone) {
			t.Errorf("%q gave %v", body, err)
		}
	}
}

// FuzzStream checks that how the bytes are cut up changes nothing, that a failure yields no call,
// and that whatever was accepted can be sent back.
func FuzzStream(f *testing.F) {
	for _, c := range answers {
		f.Add(c.body)
	}
	f.Add(signed)
	f.Add(openF + data(`{"error":{"code":429,"message":"try again in 1.5s"}}`))
	f.Fuzz(func(t *testing.T, body string) {
		read := func(body io.Reader) (*result, error) {
			r := &result{Message: assistant("")}
			return r, (&answer{send: r.take, tools: []provider.Tool{{Name: "f"}}, fromModelServer: func() {}}).read(&http.Response{Body: io.NopCloser(body)})
		}
		whole, err := read(strings.NewReader(body))
		pieces, piecesErr := read(iotest.OneByteReader(strings.NewReader(body)))
		if !reflect.DeepEqual(whole, pieces) || (err == nil) != (piecesErr == nil) {
			t.Fatalf("whole: %+v, %v\nby byte: %+v, %v", whole, err, pieces, piecesErr)
		}
		if err != nil && len(whole.Calls) > 0 {
			t.Fatalf("calls %s despite %v", whole.calls(), err)
		}
		next, err := new(client).encodeChat(&provider.Request{Messages: []provider.Message{whole.Message}}, options{})
		if err != nil || !json.Valid(next) {
			t.Fatalf("replayed as %s, %v", next, err)
		}
	})
}
