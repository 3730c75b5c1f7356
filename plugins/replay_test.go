package plugins

import (
	"bytes"
	_ "embed"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/qed/qed/plugins/provider"
)

//go:embed testdata/replay-v1.json
var scriptV1 []byte

// conversation alternates between the user and the model.
func conversation(texts ...string) *provider.Request {
	req := &provider.Request{Model: "script.json"}
	for i, text := range texts {
		req.Messages = append(req.Messages, provider.Message{Role: []provider.Role{provider.RoleUser, provider.RoleAssistant}[i%2], Text: text})
	}
	return req
}

func writeScript(t *testing.T, script []byte) { check(t, os.WriteFile("script.json", script, 0o600)) }

func wantAnswer(t *testing.T, p *Pool, want string, texts ...string) {
	t.Helper()
	if got, err := answer(p, "replay", conversation(texts...)); err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestReplayVersion1(t *testing.T) {
	for name, script := range map[string][]byte{
		"clean":                scriptV1,
		"BOM and CRLF":         append([]byte("\uFEFF"), bytes.ReplaceAll(scriptV1, []byte("\n"), []byte(" \r\n"))...),
		"UTF-16":               must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(scriptV1)),
		"numbers with a point": []byte(strings.NewReplacer(": 1,", ": 1.0,", ": 30,", ": 30.0,").Replace(string(scriptV1))),
		"unended last comment": append(bytes.Clone(scriptV1), "// end"...),
	} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t, nil)
			writeScript(t, script)
			playVersion1(t, p)
		})
	}
}

func playVersion1(t *testing.T, p *Pool) {
	// With tools on offer it is the worker that calls, whatever the prompt looks like.
	first := conversation(`{"proposal": "make it pass"}`)
	first.Tools = []provider.Tool{{Name: "read_file"}}
	var got []provider.Event
	check(t, p.Stream(t.Context(), "replay", first, func(e provider.Event) error {
		got = append(got, e)
		return nil
	}))
	if want := []provider.Event{
		{Text: "Café first.", Reasoning: "Start small.", Usage: &provider.Usage{Input: 30, Output: 5, Cached: 10}},
		{Call: &provider.Call{Name: "read_file", Arguments: `{"file_path":"a b.txt","limit":9007199254740993}`}},
		{Call: &provider.Call{Name: "get_goal", Arguments: "{}"}},
	}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}

	wantAnswer(t, p, "Hmm.", `{"proposal":{}}`)
	wantAnswer(t, p, `{"claims":[]}`, `{"previousClaims":null}`)
	wantAnswer(t, p, `{"decision":"accept","reason":"It passes."}`, `{"proposal":{}}`, "Hmm.", "Answer in JSON.")
	wantAnswer(t, p, "Summary.", `{"conversation":""}`)
	if got, err := answer(p, "replay", conversation(`{"conversation":""}`)); err != nil || !strings.Contains(got, "scripted") {
		t.Errorf("the default summary is %q, %v", got, err)
	}

	_, err := answer(p, "replay", conversation("go on"))
	if want := (&provider.Error{Kind: provider.RateLimit, Message: "Slow down.", RetryAfter: 2 * time.Second, ContextWindow: 7}); !reflect.DeepEqual(err, want) {
		t.Errorf("got %#v", err)
	}
	_, err = answer(p, "replay", conversation("exit 0", "again", "exit 1"))
	wantError(t, err, provider.BadRequest, `script.json:16:5: worker step 3 expects "exit 0", but got "exit 1"`)
	wantAnswer(t, p, "Done.", "exit 0")
	_, err = answer(p, "replay", conversation("more"))
	wantError(t, err, provider.BadRequest, `script.json:17:3: the script has run out: add step 4 to "worker", to answer "more"`)
}

func TestReplayStartsAnEditedScriptAgain(t *testing.T) {
	p := newPool(t, nil)
	for _, text := range []string{"one", "another"} {
		writeScript(t, []byte(`{"version":1,"worker":[{"text":"`+text+`"}]}`))
		wantAnswer(t, p, text, "hello")
	}
}

func TestReplayNamesTheFault(t *testing.T) {
	p := newPool(t, nil)
	_, err := answer(p, "replay", conversation())
	wantError(t, err, provider.BadRequest, `cannot read the script "script.json": no such file`)
	_, err = ask(p, "replay", ".")
	wantError(t, err, provider.BadRequest, "regular file")

	step := func(text string) string { return "{\"version\":1,\"worker\":[\n" + text + "]}" }
	for script, want := range map[string]string{
		"":                                ":1:1: the script is empty",
		"[]":                              `:1:1: a script is an object with "version": 1`,
		`{"new":0,"version":2}`:           ":1:20: the version is 2, and this qed reads version 1",
		`{"version":1,"worker":{}}`:       ":1:23: expected a list",
		`{"version": "1"}`:                ":1:13: the version must be the number 1, without quotes",
		strings.Repeat(" ", 8<<20+1):      ": a script may be at most 8 MiB",
		strings.Repeat("[", 8<<20):        ":1:10001: more than 10000 brackets",
		step(`{"text":"a"} {}`):           ":2:14: invalid character",
		step("{\"text\":\"caf\xe9\"}"):    ":2:13: this is not UTF-8",
		step(`"hi"`):                      ":2:1: expected an object",
		step(`{}`):                        `:2:1: a step needs "text"`,
		step(`{"text":"é","Text":""}`):    `:2:13: unknown key "Text"; the keys here are calls, error,`,
		step(`{"text":"a","text":"b"}`):   `:2:13: "text" is given twice`,
		step(`{"text":{}}`):               `:2:9: expected a string; to answer with JSON, use "json"`,
		step(`{"calls":[{}]}`):            `:2:11: a call needs the "name"`,
		step(`{"calls":[{"args":"{}"}]}`): ":2:19: expected an object",
		step(`{"usage":{"input":-1}}`):    ":2:19: expected a whole number",
		step(`{"error":{"kind":"x"}}`):    `:2:10: an error needs a "kind"`,
	} {
		writeScript(t, []byte(script))
		_, err := answer(p, "replay", conversation())
		wantError(t, err, provider.BadRequest, "script.json"+want)
	}
}
