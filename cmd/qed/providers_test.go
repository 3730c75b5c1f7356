package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

func (m *machine) userSettings(format string, args ...any) {
	must(m.t, os.MkdirAll(m.qedHome, 0o700))
	must(m.t, os.WriteFile(filepath.Join(m.qedHome, "settings.json"), fmt.Appendf(nil, format, args...), 0o600))
}

func TestSwappingProviderKeepsTheHistoryButNotItsReasoning(t *testing.T) {
	t.Parallel()
	m, other := newMachine(t), mock.New(t)
	m.userSettings(`{"providers": {
		"openai": {"options": {"sendReasoning": true}},
		"other": {"baseUrl": "%s/v1", "options": {"sendReasoning": true}}}}`, other.Origin)
	m.model.Script("worker think 'first thought' say 'First answer.'")
	other.Script("worker think 'second thought' say 'Second answer.'")
	m.converse([]string{"--trust", "-y"}, mock.Model, "hello", "First answer.", "/model other:big", "Using other:big", "again", "Second answer.", "/quit")

	// Inside a Goal's turn, whose command waits for the saved name. That is written before a swap, so the swap is made first.
	other.Fresh()
	m.model.Fresh()
	other.Script(`worker say 'Working now.\n\n' run 'until grep -qs scripted ~/.qed/settings.json; do sleep 0.02; done'`)
	m.model.Script("worker complete done\nverifier accept 'proved beyond doubt'")
	m.converse([]string{"--trust", "-y", "-c", "-m", "other:big"}, "other:big", "/goal tidy up",
		"Working now.", "/model openai:scripted", "Using openai:scripted", "/model --save openai:scripted", "proved beyond doubt", "/quit")

	for _, c := range []struct {
		request       *mock.Request
		kept, dropped string
	}{
		{other.Requests(mock.Worker)[1], "second thought", "first thought"},
		{m.model.Requests(mock.Worker)[1], "first thought", "second thought"},
	} {
		body := string(c.request.Body)
		if !strings.Contains(body, "First answer.") || !strings.Contains(body, "Second answer.") ||
			!strings.Contains(body, c.kept) || strings.Contains(body, c.dropped) {
			t.Errorf("want both answers and %q, and not %q, in %s", c.kept, c.dropped, body)
		}
	}
}

func TestASwapEndsTheWaitOfTheWorkerAndOfTheVerifier(t *testing.T) {
	t.Parallel()
	m, second, third := newMachine(t), mock.New(t), mock.New(t)
	m.userSettings(`{"providers": {"second": {"baseUrl": "%s/v1", "options": {"sendReasoning": true}}, "third": {"baseUrl": "%s/v1"}}}`,
		second.Origin, third.Origin)
	m.model.Script("worker think 'first thought' run 'echo begun'\nworker status 429 say 'busy working' header 'Retry-After: 600'")
	second.Script("worker complete done\nverifier status 429 say 'busy judging' header 'Retry-After: 600'")
	third.Script("verifier accept 'proved beyond doubt'")
	m.converse([]string{"--trust", "-y"}, mock.Model, "/goal tidy up",
		"busy working", "/model second:m", "busy judging", "/model third:m", "proved beyond doubt", "/quit")
	if body := string(second.Requests(mock.Worker)[0].Body); !strings.Contains(body, "echo begun") || strings.Contains(body, "first thought") {
		t.Errorf("want the first model's call and not its thought in %s", body)
	}
}

func TestVerifierAndCheckpointerEachOnAnotherProvider(t *testing.T) {
	m, judge, scribe := newCramped(t), mock.New(t), mock.New(t)
	m.userSettings(`{"goals": {"verifierModel": "judge:j", "checkpointModel": "scribe:s"}, "providers": {
		"judge": {"baseUrl": "%s/v1", "contextWindow": 8000, "apiKeyEnv": "JUDGE_KEY"},
		"scribe": {"baseUrl": "%s/v1"}}}`, judge.Origin, scribe.Origin)
	m.env = append(m.env, "JUDGE_KEY=dummy-of-the-judge")
	m.turn(due)
	m.model.Script("worker complete done")
	scribe.Script(`checkpointer say '{"claims":[{"proofKind":"external_fact","claim":"The page was read.","sourceRefs":["e1"]}]}'`)
	judge.Script("verifier accept fine")
	m.work(0, "read the page")
	if got := judge.Requests(mock.Verifier)[0].String(); !strings.Contains(got, "Bearer dummy-of-the-judge") || !strings.Contains(got, "The page was read.") {
		t.Errorf("the verifier got %.2000s", got)
	}
	if got := scribe.Requests(mock.Checkpointer)[0]; got.Model != "s" || got.Header.Get("Authorization") != "" {
		t.Errorf("the checkpointer got model %s and %v", got.Model, got.Header)
	}
}

func TestTheDocumentedPluginRunsAGoal(t *testing.T) {
	t.Parallel()
	m, module := newMachine(t), t.TempDir()
	root, err := filepath.Abs("../..")
	must(t, err)
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(root, name))
		must(t, err)
		return data
	}
	// qed's requirements and sums stand in for `go mod tidy`, which needs the network.
	const qed = "github.com/qed/qed"
	goMod := strings.Replace(string(read("go.mod")), "module "+qed, "module example.com/shell", 1)
	for name, data := range map[string][]byte{
		"main.go": regexp.MustCompile("(?s)```go\n(.*?)```").FindSubmatch(read("docs/providers.md"))[1],
		"go.mod":  fmt.Appendf(nil, "%s\nrequire %s v0.0.0\nreplace %[2]s => %q\n", goMod, qed, root),
		"go.sum":  read("go.sum"),
	} {
		must(t, os.WriteFile(filepath.Join(module, name), data, 0o600))
	}
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", filepath.Join(m.qedHome, "plugins", "qed-provider-shell"))
	build.Dir, build.Env = module, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	m.userSettings(`{"goals": {"verifierModel": "openai:scripted"}}`)
	m.model.Script("verifier accept fine")
	m.run(0, "--trust", "-y", "-m", "shell:touch hi", "-p", "/goal --check 'test -f hi' create hi")
	if stdout, _ := m.run(1, "providers", "test", "shell", "-m", "true"); !strings.Contains(stdout, "failed 1 of the checks") {
		t.Errorf("want only the round trip to fail, got\n%s", stdout)
	}
}
