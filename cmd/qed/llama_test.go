package main_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// llamaContext is the server's context in tokens, each of which is one byte with the tiny model.
const llamaContext = 16384

// A llama is a real llama-server with a model of random weights: the words are nonsense, and all else is real.
type llama struct{ origin, logFile string }

func startLlama(t *testing.T) llama {
	need(t, "llama-server")
	need(t, "python3")
	dir := t.TempDir()
	model, l := filepath.Join(dir, "tiny.gguf"), llama{logFile: filepath.Join(dir, "log")}
	if out, err := exec.Command("python3", "testdata/tiny_gguf.py", model).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	log, err := os.Create(l.logFile)
	must(t, err)
	defer log.Close()
	server := exec.CommandContext(t.Context(), "llama-server", "-m", model, "--alias", "tiny", "--host", "127.0.0.1", "--port", "0",
		"--api-key", dummyKey, "--offline", "--no-ui", "--jinja", "--no-context-shift", "-c", fmt.Sprint(llamaContext),
		"-np", "1", "-t", "1", "-n", "1024", "--seed", "1")
	server.Env, server.Stdout, server.Stderr = []string{"HOME=" + dir}, log, log
	must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // It reports the kill.

	listening := regexp.MustCompile(`listening on (http://127\.0\.0\.1:\d+)\s`)
	if err := eventually("llama-server listens", func() bool { return listening.MatchString(l.log(t)) }); err != nil {
		t.Fatalf("%v\n%s", err, l.log(t))
	}
	l.origin = listening.FindStringSubmatch(l.log(t))[1]
	return l
}

func (l llama) log(t *testing.T) string {
	data, err := os.ReadFile(l.logFile)
	must(t, err)
	return string(data)
}

// machine uses the preset, and leaves qed to find out how small the context is.
func (l llama) machine(t *testing.T, api, toolChoice string) *machine {
	m := newMachine(t)
	m.env = append(m.env, "OPENAI_MODEL=", "LLAMA_API_KEY="+dummyKey)
	must(t, os.MkdirAll(m.qedHome, 0o700))
	// The model picks its tools at random, and a subagent or a skill would be made to call tools for ever.
	must(t, os.WriteFile(filepath.Join(m.qedHome, "settings.json"), fmt.Appendf(nil, `{
		"permissions": {"deny": ["agent", "skill"]},
		"model": {"name": "llamacpp:tiny", "maxToolCallsPerTurn": 3},
		"providers": {"llamacpp": {"baseUrl": "%s/v1", "options": {"api": %q, "tool_choice": %q, "parallel_tool_calls": false}}}
	}`, l.origin, api, toolChoice), 0o600))
	return m
}

type llamaStep struct {
	Text string
	Bill *struct{ Input, Output, Cached int }
}

// llamaSteps reads the model calls of the machine's one session from its journal.
func llamaSteps(t *testing.T, m *machine) (steps []llamaStep) {
	files, err := filepath.Glob(filepath.Join(m.qedHome, "sessions", "*.jsonl"))
	if err != nil || len(files) != 1 {
		t.Fatalf("journals %q, %v", files, err)
	}
	journal, err := os.ReadFile(files[0])
	must(t, err)
	for line := range strings.Lines(string(journal)) {
		var s llamaStep
		if must(t, json.Unmarshal([]byte(line), &s)); s.Bill != nil {
			steps = append(steps, s)
		}
	}
	return steps
}

func TestLlamaServer(t *testing.T) {
	t.Parallel()
	l := startLlama(t)
	t.Run("the window is found", func(t *testing.T) {
		// The first answer need not wait for the lookup, so a second one is asked for. The command shows that both have ended.
		l.machine(t, "chat", "none").converse([]string{"--trust", "-y"}, "tiny", "hello", "hello", "again",
			"again", "!echo ended-$((1+1))", "ended-2", "/stats", "of 16.4k tokens", "/quit")
	})
	for _, api := range []string{"chat", "responses"} {
		t.Run(api+"/tools and the cache", func(t *testing.T) { l.testTools(t, api) })
		t.Run(api+"/overflow", func(t *testing.T) { l.testOverflow(t, api) })
	}
}

func (l llama) testTools(t *testing.T, api string) {
	m := l.machine(t, api, "required")
	stdout, stderr := m.run(0, "--approval-mode", "plan", "-o", "stream-json", "-p", "hello")
	calls, results := strings.Count(stdout, `"type":"tool_use"`), strings.Count(stdout, `"type":"tool_result"`)
	steps := llamaSteps(t, m)
	if len(steps) != 3 || calls != 3 || results != 3 || strings.Contains(stderr, "trying again") {
		t.Fatalf("want three calls and results in three steps, got %d steps and\n%s\n%s", len(steps), stdout, stderr)
	}
	for i, s := range steps[1:] {
		before, now := steps[i].Bill, s.Bill
		// The server read the call and its result, and had to read nothing before them again.
		if now.Input <= before.Input+before.Output || now.Cached < before.Input || now.Cached <= before.Cached {
			t.Errorf("step %d counted %+v after %+v", i+2, *now, *before)
		}
	}
}

func (l llama) testOverflow(t *testing.T, api string) {
	m := l.machine(t, api, "none")
	stdout, _ := m.run(0, "-p", "hello")
	first := llamaSteps(t, m)[0]
	// The server streams a token at a time, so its count shows whether a piece was lost. The last token is the end mark.
	if strings.TrimSpace(stdout) != strings.TrimSpace(first.Text) || len(first.Text) != first.Bill.Output-1 {
		t.Errorf("%d tokens were stored as %q and shown as %q", first.Bill.Output, first.Text, stdout)
	}

	// One of these fits beside the instructions, and two do not.
	long := strings.Repeat("word ", (llamaContext-first.Bill.Input)*6/10/len("word "))
	refusals := func() int { return strings.Count(l.log(t), "exceeds the available context size") }
	m.run(0, "-c", "-p", long)
	before := refusals()
	stdout, stderr := m.run(0, "-c", "-p", long)
	if refusals() == before || strings.Count(stderr, "Compacted the conversation") != 1 || strings.TrimSpace(stdout) == "" {
		t.Fatalf("want a refusal, one compaction and an answer; got %d refusals and\n%s\n%s", refusals()-before, stdout, stderr)
	}
	steps := llamaSteps(t, m)
	if last := steps[len(steps)-1].Bill; last.Input < first.Bill.Input+len(long) {
		t.Errorf("the request after compaction, of %d tokens, has lost part of the user's message", last.Input)
	}
}
