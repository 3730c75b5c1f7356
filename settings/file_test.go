package settings

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func utf16(text string, order unicode.Endianness) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "// mine\n{\n  \"model\": { /* turns */ \"goalMaxTurns\": 7, },\n}\n"
	m := newMachine(t)
	for _, content := range []string{
		clean,
		"\ufeff" + clean,
		strings.ReplaceAll(clean, "\n", "  \r\n"),
		strings.ReplaceAll(clean, "\n", "\r"),
		clean + "// no final newline",
		utf16(clean, unicode.LittleEndian),
		utf16(clean, unicode.BigEndian),
		`{"$schema":"x", "model.goalMaxTurns":7.0, "model":{"goalMaxTurns":7}, "goals":null}`,
	} {
		m.write(m.user, content)
		s := m.load()
		m.same(row{content, s.GoalMaxTurns, len(s.Warnings)}, row{content, 7, 0})
	}
	for _, empty := range []string{"", "\ufeff", " \r\n", "// nothing", "/* {} */"} {
		m.write(m.user, empty)
		m.same(m.load().GoalMaxTurns, -1)
	}
}

func TestErrorsNameThePlaceAndLeaveTheFileAlone(t *testing.T) {
	m := newMachine(t)
	s := m.load()
	for content, parts := range map[string][]string{
		"{\r\n\"model\": {}\r\n\"goals\": {}}": {"line 3"},
		"{\"model\": {":                        {"unexpected EOF"},
		"\n[]":                                 {"line 2", "must be an object"},
		"{\x00}\x00":                           {"UTF-8"},
		"{\"permissions.deny\":[\"Read(caf\xe9)\"]}":            {"permissions.deny", "UTF-8"},
		"{\"model\":{\n\"goalTokenBudget\":0}}":                 {"line 2", "model.goalTokenBudget", "1 to 300000000, or -1"},
		`{"model":{"goalMaxTurns":1.5}}`:                        {"model.goalMaxTurns", "1 to 10000", "1.5"},
		`{"model":{"goalMaxTurns":null}}`:                       {"model.goalMaxTurns", "found null"},
		`{"model":{"goalMaxActiveMinutes":"5"}}`:                {"1 to 10080", "found a string"},
		`{"model":{"goalCheckpointTimeoutSeconds":-1}}`:         {"1 to 900;"},
		`{"model":{"goalCheckpointTimeoutSeconds":901}}`:        {"1 to 900;"},
		`{"model":"gpt"}`:                                       {"must be an object", "model.name"},
		`{"goals":{"modelProposed":false}}`:                     {"alwaysAsk, disabled"},
		`{"tools":{"sandbox":{"network":"no"}}}`:                {"true or false"},
		`{"tools":{"sandbox":{"writable":["/a","b"]}}}`:         {"item 2", "absolute"},
		`{"skills":{"disabled":"a"}}`:                           {"skills.disabled", "list"},
		`{"providers":{"a:b":{"plugin":"x"}}}`:                  {"colon"},
		`{"providers":{"a":{"apiKeyEnv":"sk-1"}}}`:              {"providers.a.apiKeyEnv", "not the key itself"},
		`{"providers":{"a":{"headers":{"X":"a\nb"}}}}`:          {"providers.a.headers", `"X"`},
		"{\"model.name\":\"a\",\n\"model\":{\"name\":\"b\"}}":   {"line 2", "another value on line 1"},
		"{}" + strings.Repeat(" ", maxFileSize-1):               {"1 MiB"},
		`{"a":` + strings.Repeat("[", maxFileSize-len(`{"a":`)): {"20000 brackets"},
	} {
		m.write(m.user, content)
		m.refuses(Options{}, append(parts, m.user)...)
		if err := s.SaveModel(Model{"openai", "a"}); err == nil || m.read(m.user) != content {
			t.Errorf("SaveModel over %.60q: %v", content, err)
		}
	}
}

func TestIncompleteEntries(t *testing.T) {
	m := newMachine(t)
	m.write(m.user, `{"providers":{"mine":{"apiKeyEnv":"K"}}}`)
	m.refuses(Options{}, m.user, "providers.mine", "baseUrl")
	m.write(m.user, `{"mcpServers":{"a":{"command":"x","httpUrl":"https://a.example"}}}`)
	m.refuses(Options{}, m.user, "mcpServers.a", "either")
}

func TestAPipeIsRefusedWithoutWaiting(t *testing.T) {
	m := newMachine(t)
	must(t, os.Mkdir(m.workspace+"/.qed", 0o755))
	must(t, syscall.Mkfifo(m.project, 0o600))
	m.refuses(Options{}, m.project, "ordinary file")
}

func TestUnknownKeysSuggestTheNearest(t *testing.T) {
	m := newMachine(t)
	for content, suggestion := range map[string]string{
		`{"model":{"goalMaxTurn":5}}`:             "model.goalMaxTurns",
		`{"Model":{"GoalMaxTurns":5}}`:            "model.goalMaxTurns",
		`{"goals":{"goalMaxTurns":5}}`:            "model.goalMaxTurns",
		`{"approvalMode":"yolo"}`:                 "tools.approvalMode",
		`{"permisions":{"deny":["Bash"]}}`:        "permissions",
		`{"providers":{"openai":{"apiKey":"k"}}}`: "providers.openai.apiKeyEnv",
		`{"mcpServers":{"db":{"comand":"u"}}}`:    "mcpServers.db.command",
		`{"modle":{}}`:                            "model",
	} {
		m.write(m.user, content)
		s := m.load()
		m.wantWarning(s, m.user, "line 1", "unknown key", `mean "`+suggestion+`"`)
		m.same(s.GoalMaxTurns, -1)
	}
}

func TestAFileOfTheLargestSizeDrawsFewWarnings(t *testing.T) {
	m := newMachine(t)
	var b strings.Builder
	for i := 0; b.Len() < maxFileSize-100; i++ {
		fmt.Fprintf(&b, "\"key%d\":1, \"providers.p%[1]d.plugin\":\"x\",\n", i)
	}
	m.write(m.project, "{"+b.String()+strings.Repeat(" ", maxFileSize-b.Len()-2)+"}")
	s := m.load()
	m.wantWarning(s, "more unknown keys")
	if len(s.Warnings) > 50 {
		t.Errorf("%d warnings", len(s.Warnings))
	}
}

func TestSaveModelChangesNothingElse(t *testing.T) {
	const name = `"name": "ollama:b"`
	m := newMachine(t)
	for before, after := range map[string]string{
		"":                                 "{\n  \"model\": { " + name + " }\n}\n",
		"// hi":                            "// hi\n{\n  \"model\": { " + name + " }\n}\n",
		"{}":                               `{"model": { ` + name + ` }}`,
		"{ /* a\nb */ }":                   `{"model": { ` + name + " } /* a\nb */ }",
		`{"model":null}`:                   `{"model":{ ` + name + ` }}`,
		`{"model.name":"a",/**/"typo":1,}`: `{"model.name":"ollama:b",/**/"typo":1,}`,
		"{\"model\": {\n}}":                "{\"model\": {\n  " + name + "\n}}",
		"\ufeff{ // a\r\n\t// b\r\n\t\"goals\": {}\r\n}":           "\ufeff{ // a\r\n\t\"model\": { " + name + " },\r\n\t// b\r\n\t\"goals\": {}\r\n}",
		utf16(`{"model":{"name":"a"}} // é`, unicode.LittleEndian): utf16(`{"model":{"name":"ollama:b"}} // é`, unicode.LittleEndian),
	} {
		m.write(m.user, before)
		must(t, m.load().SaveModel(Model{"ollama", "b"}))
		m.same(row{m.read(m.user), m.load().Model}, row{after, Model{"ollama", "b"}})
	}
}

func TestSaveModelKeepsLinkAndMode(t *testing.T) {
	m := newMachine(t)
	s := m.load()
	must(t, s.SaveModel(Model{"openai", "a"}))
	target := m.home + "/dotfiles.json"
	must(t, os.Rename(m.user, target))
	must(t, os.Symlink("../dotfiles.json", m.user))
	must(t, os.Chmod(target, 0o664))
	must(t, s.SaveModel(Model{"openai", "b"}))
	info, err := os.Stat(target)
	must(t, err)
	m.same(row{info.Mode(), holds(m.read(target), "openai:b")}, row{0o664, true})

	must(t, os.Remove(target))
	must(t, s.SaveModel(Model{"openai", "c"}))
	m.same(holds(m.read(target), "openai:c"), true)
	if s.SaveModel(Model{"nobody", "d"}) == nil {
		t.Error("saved a model of an unknown provider")
	}
}
