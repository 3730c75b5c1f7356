package settings

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestDefaults(t *testing.T) {
	m := newMachine(t)
	t.Setenv("GOCACHE", "/fast/go")
	t.Setenv("CARGO_HOME", "/opt/cargo")
	t.Setenv("PIP_CACHE_DIR", "off")
	s := m.load()
	m.same(row{s.Home, s.Model, s.ContextWindow, s.GoalTokenBudget, s.GoalMaxTurns, s.GoalMaxActiveMinutes, s.SessionTokenLimit, s.MaxToolCallsPerTurn},
		row{m.home + "/.qed", Model{}, 128000, 30000000, -1, -1, -1, 1000})
	m.same(row{s.MaxRetry, s.CheckpointTimeout, s.VerifierTimeout, s.CheckTimeout}, row{30 * time.Minute, 3 * time.Minute, 10 * time.Minute, 30 * time.Minute})
	m.same(row{s.ModelProposed, s.ApprovalMode, s.SandboxNetwork, len(s.Warnings), len(s.Providers)}, row{true, "default", true, 0, 9})
	m.same(row{s.Providers["replay"].Plugin, s.Providers["deepseek"].Plugin, s.Providers["deepseek"].APIKeyEnv}, row{"replay", "openai", "DEEPSEEK_API_KEY"})
	for _, path := range []string{"/fast/go", "/opt/cargo/registry", m.home + "/go/pkg/mod", m.home + "/.npm"} {
		m.same(row{path, slices.Contains(s.SandboxWritable, path)}, row{path, true})
	}
	if slices.ContainsFunc(s.SandboxWritable, func(path string) bool { return strings.HasSuffix(path, "off") }) {
		t.Errorf("a relative path is writable: %q", s.SandboxWritable)
	}
	if _, err := os.Stat(m.home); err == nil {
		t.Error("Load wrote to the home folder")
	}
}

func TestEachScopeBeatsTheOneBelow(t *testing.T) {
	m := newMachine(t)
	for i, path := range []string{m.qwenUser, m.user, m.qwenProject, m.project, m.system} {
		m.write(path, compact(map[string]int{"model.goalMaxTurns": i + 1}))
		m.same(m.load().GoalMaxTurns, i+1)
	}
}

func TestUnions(t *testing.T) {
	m := newMachine(t)
	m.write(m.user, `{"skills":{"disabled":["Lint"]}, "permissions":{"deny":["A"], "allow":["U"]}}`)
	m.write(m.project, `{"skills":{"disabled":["LINT","draft"]}, "permissions":{"deny":["B","A"], "ask":["C"]}}`)
	m.write(m.system, `{"permissions":{"deny":[], "allow":["S"]}}`)
	s := m.load()
	m.same(row{s.Deny, s.Ask, s.Allow}, row{row{"A", "B"}, row{"C"}, row{"U", "S"}})
	m.same(s.DisabledSkills, map[string]Source{"lint": {"user", m.user}, "draft": {"workspace", m.project}})
}

func TestQwenFilesSupplyOnlyTheirKeysAndPassInSilence(t *testing.T) {
	m := newMachine(t)
	m.write(m.qwenUser, `{"model":{"name":"x","goalMaxTurns":7}, "goals":{"modelProposed":"disabled"},
		"tools":{"approvalMode":"yolo"}, "ui":{"theme":1}, "mcpServers":{"a":{"url":2}}}`)
	m.write(m.qwenProject, `{"model":"qwen3", "skills":{"disabled":["a"]}}`)
	s := m.load()
	m.same(row{s.Model, s.GoalMaxTurns, s.ModelProposed, s.ApprovalMode, len(s.DisabledSkills), len(s.Warnings)},
		row{Model{}, 7, false, "default", 1, 0})
}

func TestSystemScopeLocksRestrictedKeys(t *testing.T) {
	m := newMachine(t)
	m.write(m.system, `{"tools.approvalMode":"plan", "model.name":"a", "providers":{"openai":{"baseUrl":"https://proxy.example/v1"}}}`)
	t.Setenv("OPENAI_BASE_URL", "https://other.example")
	t.Setenv("ANTHROPIC_BASE_URL", "https://claude.example\r")
	s := m.loadWith(Options{ApprovalMode: "yolo", Model: "b"})
	m.same(row{s.ApprovalMode, s.Model.Name, s.Providers["openai"].BaseURL, s.Providers["anthropic"].BaseURL},
		row{"plan", "b", "https://proxy.example/v1", "https://claude.example"})
	m.same(row{s.Locked("tools.approvalMode"), s.Locked("model.name"), s.Locked("goals.verifierModel")}, row{true, false, false})
	m.wantWarning(s, "--approval-mode", m.system)
	m.wantWarning(s, "OPENAI_BASE_URL", m.system)
}

func TestModels(t *testing.T) {
	for _, c := range []struct{ user, project, variable, flag, model, verifier string }{
		{flag: "qwen3:8b", model: "openai:qwen3:8b"},
		{flag: "replay:a/b:c.jsonl", model: "replay:a/b:c.jsonl"},
		{user: "ollama:qwen3:8b", model: "ollama:qwen3:8b"},
		{user: "ollama:a", flag: "b", model: "ollama:b"},
		{user: "ollama:a", variable: "gemini:b", model: "openai:gemini:b"},
		{variable: "a", flag: "gemini:b", model: "gemini:b"},
		{user: "ollama:a", project: "b", model: "ollama:b", verifier: "ollama:a"},
		{user: "ollama:a", project: "deepseek:b", model: "ollama:a"},
		{user: "ollama:a", project: "b", flag: "c", model: "ollama:c"},
		{project: "b", model: "openai:b"},
	} {
		m := newMachine(t)
		for path, name := range map[string]string{m.user: c.user, m.project: c.project} {
			if name != "" {
				m.write(path, `{"model":{"name":"`+name+`"}}`)
			}
		}
		t.Setenv("OPENAI_MODEL", c.variable)
		s := m.loadWith(Options{Trust: true, Model: c.flag})
		m.same(row{s.Model.String(), modelOr(s.VerifierModel, "")}, row{c.model, c.verifier})
		m.same(warned(s, m.project, "model.name"), strings.Contains(c.project, ":") || c.project != "" && c.user == "")
	}
}

func TestSideModels(t *testing.T) {
	m := newMachine(t)
	m.write(m.user, `{"model.name":"ollama:a", "goals":{"verifierModel":"gemini:v", "checkpointModel":"small"}}`)
	m.write(m.project, `{"model.name":"b"}`)
	s := m.load()
	m.same(row{s.VerifierModel, s.CheckpointModel}, row{Model{"gemini", "v"}, Model{"ollama", "small"}})
}

func TestProviders(t *testing.T) {
	m := newMachine(t)
	m.write(m.user, `{"model.name":"gpt-4.1:m", "providers":{
		"ollama":{"contextWindow":8192},
		"gpt-4.1":{"baseUrl":"https://a.example", "headers":{"x.y":"z"}, "options":{"a.b":[1, /* c */ 2,],}},
		"own.plugin":"bin/own"}}`)
	s := m.load()
	m.same(s.Model, Model{"gpt-4.1", "m"})
	m.same(s.Providers["ollama"], Provider{Plugin: "openai", BaseURL: "http://localhost:11434/v1", APIKeyEnv: "OLLAMA_API_KEY", ContextWindow: 8192})
	m.same(s.Providers["gpt-4.1"], Provider{Plugin: "openai", BaseURL: "https://a.example", Headers: map[string]string{"x.y": "z"}, Options: []byte(`{"a.b":[1,2]}`)})
	m.same(s.Providers["own"].Plugin, m.home+"/.qed/bin/own")
}

func TestWorkspaceServerInheritsNothingFromItsNamesake(t *testing.T) {
	m := newMachine(t)
	m.write(m.user, `{"mcpServers":{"db":{"command":"a","env":{"TOKEN":"t"}}, "db.2":{"command":"c"}}}`)
	m.write(m.project, `{"mcpServers":{"db":{"command":"b"}}}`)
	m.same(m.load().MCPServers, map[string]MCPServer{"db": {Command: "b"}, "db.2": {Command: "c"}})
}

func TestBadFlagsVariablesAndRules(t *testing.T) {
	m := newMachine(t)
	m.refuses(Options{ApprovalMode: "auto"}, "--approval-mode", "plan, default, auto-edit, sandbox, yolo")
	m.refuses(Options{Model: "ollama:"}, "--model", "ollama:NAME")
	m.write(m.project, "{\"permissions\":{\"deny\":[\n\"Read\",\n\"Bash(\"]}}")
	m.refuses(Options{CheckRule: func(rule string) error {
		if rule == "Bash(" {
			return errors.New("unclosed")
		}
		return nil
	}}, m.project, "line 3", "permissions.deny", "unclosed")
	t.Setenv("OPENAI_BASE_URL", "localhost:8080")
	m.refuses(Options{}, "OPENAI_BASE_URL", "http://")
	t.Setenv("HOME", "")
	m.refuses(Options{}, "QED_HOME")
}

func TestListGivesSourcesAndMasksSecrets(t *testing.T) {
	m := newMachine(t)
	t.Setenv("OPENAI_API_KEY", "hush")
	t.Setenv("OPENAI_BASE_URL", "https://me:hush@a.example/v1?key=hush")
	m.write(m.user, `{"permissions.deny":["A"], "providers":{"openai":{"headers":{"X":"hush"}, "env":{"Y":"hush"},
		"options":{"max_tokens":5, "extra":[{"api_key":"hush"}]}}},
		"mcpServers":{"s":{"command":"s", "args":["--token","hush","--api-key=hush","postgres://u:hush@db/x?a=hush","-v"]}}}`)
	m.write(m.project, `{"permissions.deny":["B"]}`)
	entries := m.loadWith(Options{Trust: true, Model: "m"}).List()
	for _, want := range []Entry{
		{"model.name", "openai:m", Source{"flag", "--model"}},
		{"model.goalTokenBudget", "30000000", Source{Scope: "default"}},
		{"permissions.deny", `["A"]`, Source{"user", m.user}},
		{"permissions.deny", `["B"]`, Source{"workspace", m.project}},
		{"providers.openai.baseUrl", "https://****@a.example/v1?****", Source{"environment", "OPENAI_BASE_URL"}},
		{"providers.openai.apiKeyEnv", "OPENAI_API_KEY (set)", Source{Scope: "default"}},
		{"providers.openai.options", `{"extra":[{"api_key":"****"}],"max_tokens":5}`, Source{"user", m.user}},
	} {
		if !slices.Contains(entries, want) {
			t.Errorf("no %v in %v", want, entries)
		}
	}
	if all := compact(entries); strings.Contains(all, "hush") {
		t.Errorf("a secret shows in %s", all)
	}
}

func TestTheManualListsTheKeysOfTheTable(t *testing.T) {
	manual, err := os.ReadFile("../docs/settings.md")
	must(t, err)
	_, reference, _ := strings.Cut(string(manual), "\n## Keys\n")
	reference, _, _ = strings.Cut(reference, "\n## ")
	var documented, want []string
	for line := range strings.Lines(reference) {
		if cells := strings.Split(line, "|"); strings.HasPrefix(line, "| `") {
			documented = append(documented, strings.Trim(cells[1], " `")+" "+strings.TrimSpace(cells[2]))
		}
	}
	for _, k := range table {
		want = append(want, k.name+map[bool]string{true: " U/S", false: " any"}[k.is(restricted)])
	}
	if !slices.Equal(documented, want) {
		t.Errorf("the manual lists\n%q\nand the table\n%q", documented, want)
	}
}

func BenchmarkLoad(b *testing.B) {
	m := newMachine(b)
	m.write(m.user, `{"model":{"name":"ollama:qwen3:8b"}, "permissions":{"allow":["Bash(go test *)"]}}`)
	m.write(m.project, `{"model":{"goalMaxTurns":50}}`)
	for b.Loop() {
		m.load()
	}
}
