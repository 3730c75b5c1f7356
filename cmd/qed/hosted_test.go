package main_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/standin"
)

// A hosted provider is a stand-in, and all that a user sets up for it.
type hosted struct {
	api standin.API
	// setUp returns the arguments that choose the model.
	setUp func(m *machine, s *standin.Server) []string
	// sends is in every step's request.
	sends []string
}

func usePreset(name, path, model string) func(*machine, *standin.Server) []string {
	return func(m *machine, s *standin.Server) []string {
		m.userSettings(`{"providers": {%q: {"baseUrl": %q}}}`, name, s.Origin+path)
		m.env = append(m.env, "OPENAI_MODEL=", strings.ToUpper(name)+"_API_KEY="+standin.Key)
		return []string{"-m", name + ":" + model}
	}
}

var hostedProviders = map[string]hosted{
	"OpenAI": {standin.OpenAI, func(m *machine, s *standin.Server) []string {
		if runtime.GOOS != "linux" {
			m.t.Skip("only Linux takes the stand-in's certificate from SSL_CERT_FILE")
		}
		m.env = append(m.env, s.Impersonate("api.openai.com")...)
		m.env = append(m.env, "OPENAI_API_KEY="+standin.Key, "OPENAI_MODEL=gpt-5.6-terra", "OPENAI_BASE_URL=https://api.openai.com/v1")
		return nil
	}, []string{`"prompt_cache_key"`, `"summary":"auto"`}},
	"Anthropic":  {standin.Anthropic, usePreset("anthropic", "", "claude-opus-5-5"), []string{`"cache_control"`, `"max_tokens":128000`}},
	"OpenRouter": {standin.OpenRouter, usePreset("openrouter", "/api/v1", standin.OpenRouterModel), []string{`"cache_control"`}},
	"Gemini":     {standin.Gemini, usePreset("gemini", "/v1beta/openai", "gemini-3.8-flash"), nil},
}

var fixTheSum = []standin.Step{
	{Say: "Let me read it.", Tool: "read_file", Arguments: `{"file_path":"sum.go"}`},
	{Say: "It subtracts.", Tool: "edit", Arguments: `{"file_path":"sum.go","old_string":"a - b","new_string":"a + b"}`},
	{Tool: "update_goal", Arguments: `{"status":"complete","reason":"Sum adds now."}`},
}

// newBrokenSum is a machine whose workspace is a Go module with a failing test.
func newBrokenSum(t *testing.T) *machine {
	m := newMachine(t)
	for name, content := range map[string]string{
		"go.mod":      "module sum\n\ngo 1.21\n",
		"sum.go":      "package sum\n\nfunc Sum(a, b int) int { return a - b }\n",
		"sum_test.go": "package sum\n\nimport \"testing\"\n\nfunc TestSum(t *testing.T) {\n\tif Sum(1, 2) != 3 {\n\t\tt.Fail()\n\t}\n}\n",
	} {
		must(t, os.WriteFile(filepath.Join(m.workspace, name), []byte(content), 0o600))
	}
	// With the machine's own cache, the standard library need not be compiled again.
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	must(t, err)
	m.env = append(m.env, "GOCACHE="+strings.TrimSpace(string(cache)), "GOTOOLCHAIN=local", "GOFLAGS=-vet=off")
	// Otherwise the go command leaves a process of its own behind.
	quiet := exec.Command("go", "telemetry", "off")
	quiet.Env = m.env
	must(t, quiet.Run())
	return m
}

// readmeGoal returns the arguments of the README's headless Goal.
func readmeGoal(t *testing.T) []string {
	readme, err := os.ReadFile("../../README.md")
	must(t, err)
	line := regexp.MustCompile(`(?m)^qed (--trust [^"\n]*) "(/goal [^"\n]*go test[^"\n]*)"`).FindStringSubmatch(string(readme))
	if line == nil {
		t.Fatal("the README has no headless Goal")
	}
	return append(strings.Fields(line[1]), line[2])
}

type pricedResult struct {
	Cost *float64 `json:"total_cost_usd"`
	Goal struct {
		Status        string
		CostUSD       *float64
		CostEstimated bool
	}
}

func lastResult(t *testing.T, stdout string) pricedResult {
	var objects []pricedResult
	must(t, json.Unmarshal([]byte(stdout), &objects))
	return objects[len(objects)-1]
}

func TestTheREADMEsGoalFixesAGoProjectAtEachHostedProvider(t *testing.T) {
	for name, provider := range hostedProviders {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, s := newBrokenSum(t), standin.New(t, provider.api, fixTheSum...)
			stdout, _ := m.run(0, slices.Concat(provider.setUp(m, s), readmeGoal(t), []string{"-o", "json"})...)

			for _, body := range s.Bodies() {
				for _, part := range provider.sends {
					if !strings.Contains(body, part) {
						t.Errorf("no %s in %s", part, body)
					}
				}
			}
			if !strings.Contains(stdout, "It subtracts.") {
				t.Errorf("the model's words between calls are missing from %s", stdout)
			}
			r, reported := lastResult(t, stdout), name == "OpenRouter"
			if r.Goal.Status != "complete" || r.Cost == nil || r.Goal.CostUSD == nil || *r.Cost != *r.Goal.CostUSD || *r.Cost <= 0 || r.Goal.CostEstimated == reported {
				t.Fatalf("want a complete Goal and its cost in %s", stdout)
			}
			// The verifier's call counts too.
			if want := standin.ReportedCost * float64(len(fixTheSum)+1); reported && math.Abs(*r.Cost-want) > 1e-9 {
				t.Errorf("it cost %v, want %v", *r.Cost, want)
			}
		})
	}
}

func TestEveryRequestOfChatGoalAndChatExtendsTheOneBefore(t *testing.T) {
	for name, provider := range hostedProviders {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			look := standin.Step{Say: "Looking.", Tool: "glob", Arguments: `{"pattern":"*.go"}`}
			steps := slices.Concat([]standin.Step{look, {Say: "Two files."}}, fixTheSum, []standin.Step{look, {Say: "Still two."}})
			m, s := newBrokenSum(t), standin.New(t, provider.api, steps...)
			m.converse(append(provider.setUp(m, s), "--trust", "-y"), "yolo", "what is here?",
				"Two files.", "/goal --check 'grep + sum.go' make Sum add", "Judged by the pinned check.", "and now?", "Still two.", "/quit")
		})
	}
}

func TestAGatewayThatAsksForTheResponsesAPIGetsItAndTheUserIsTold(t *testing.T) {
	t.Parallel()
	m, s := newBrokenSum(t), standin.New(t, standin.OpenAI, fixTheSum...)
	m.env = append(m.env, "OPENAI_API_KEY="+standin.Key, "OPENAI_MODEL=gpt-5.6-terra", "OPENAI_BASE_URL="+s.Origin+"/v1")
	_, stderr := m.run(0, "--trust", "-y", "-p", "/goal --check 'grep + sum.go' make Sum add")
	if refusals := s.TakeRefusals(); len(refusals) != 1 || strings.Count(stderr, "uses the Responses API") != 1 {
		t.Errorf("want one refusal and one notice; got %q and\n%s", refusals, stderr)
	}
}

func TestAnEmptyAnswerAfterAToolsResultEndsTheTurn(t *testing.T) {
	for name, provider := range hostedProviders {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, s := newBrokenSum(t), standin.New(t, provider.api, fixTheSum[0], standin.Step{}, standin.Step{Say: "Yes."})
			model := provider.setUp(m, s)
			m.run(0, append(model, "-p", "read sum.go")...)
			m.run(0, append(model, "-c", "-p", "did you?")...)
		})
	}
}

func TestThePluginOfTheFirstReleaseStillWorks(t *testing.T) {
	t.Parallel()
	const release = "d30518e"
	if exec.Command("git", "cat-file", "-e", release).Run() != nil {
		t.Skip("this clone lacks the first release")
	}
	m, s := newBrokenSum(t), standin.New(t, standin.Anthropic, fixTheSum...)
	plugin := filepath.Join(t.TempDir(), "old-plugin")
	build := exec.Command("sh", "-ec", fmt.Sprintf(`git -C ../.. archive %s | tar -xC "$1"; cd "$1"; go build -ldflags='-s -w' -o "$2" ./cmd/qed-provider-anthropic`, release),
		"sh", t.TempDir(), plugin)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	m.userSettings(`{"providers": {"old": {"plugin": %q, "baseUrl": %q, "apiKeyCommand": "echo %s"}}}`, plugin, s.Origin, standin.Key)
	stdout, _ := m.run(0, "--trust", "-y", "-m", "old:claude-opus-5-5", "--effort", "high", "-o", "json", "-p", "/goal --check 'grep + sum.go' make Sum add")
	if r := lastResult(t, stdout); r.Goal.Status != "complete" || r.Cost == nil {
		t.Errorf("got %s", stdout)
	}
}

func TestTheEffortAndTheCostFollowASession(t *testing.T) {
	t.Parallel()
	m, s := newMachine(t), standin.New(t, standin.OpenRouter, standin.Step{Say: "First."}, standin.Step{Say: "Second."})
	m.converse(append(hostedProviders["OpenRouter"].setUp(m, s), "--trust"), "standin", "/effort max", "effort is max", "one",
		"$0.12", "/effort default", "left to the server", "two", "$0.25", "/stats", "Context", "/quit")
	if bodies := s.Bodies(); !strings.Contains(bodies[0], `"reasoning":{"effort":"max"}`) || strings.Contains(bodies[1], `"effort"`) {
		t.Errorf("the requests were %q", bodies)
	}
}
