package lua

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qed/qed/settings"
)

// A session is a scripted host that keeps ctx.state.
type session struct {
	scripted
	state  map[string]json.RawMessage
	stored []string
}

func (h *session) Conversation() []Message                  { return nil }
func (h *session) Changes(context.Context) (Changes, error) { return Changes{}, nil }
func (h *session) State() map[string]json.RawMessage        { return h.state }

func (h *session) Store(fields map[string]json.RawMessage) error {
	h.stored = append(h.stored, fmt.Sprintf("%s", fields))
	maps.Copy(h.state, fields)
	return nil
}

var listing = ToolCall{Name: "glob", Args: []byte(`{"pattern":"*"}`)}

// round calls a hook in all the skills, and writes the outcomes with the home folder left out.
func round(ctx context.Context, r *Runner, p *Pinned, hook Hook, h Host) string {
	var lines []string
	for _, o := range r.Call(ctx, hook, p.With(hook), func(*Skill) Host { return h }, listing, ToolResult{Output: "a.go"}) {
		if o.Err != nil {
			o.Text = strings.ReplaceAll(o.Err.Error(), os.Getenv("HOME")+"/.qed/skills/", "")
		}
		lines = append(lines, o.Text)
	}
	return strings.Join(lines, "|")
}

func newRunner(t testing.TB) *Runner {
	r := NewRunner()
	t.Cleanup(r.Close)
	return r
}

func hookFile(hook Hook, body string) string {
	return fmt.Sprintf("local n = 0 return { %s = function(ctx, call, result)\n%s\nend }", hook, body)
}

func TestHooksShareOneWarmWorker(t *testing.T) {
	p := Discover(world(t, map[string]string{
		".qed/skills/a.lua": hookFile(AfterTool, `n = n + 1 call.name = "changed" shared = true return "a" .. n`),
		".qed/skills/b.lua": hookFile(AfterTool, `return call.name .. call.args.pattern .. result.output .. tostring(shared)`),
		".qed/skills/c.lua": hookFile(AfterTool, `return false`),
	}), nil).Pin()
	r := newRunner(t)
	for _, want := range []string{"a1|glob*a.gonil", "a2|glob*a.gonil"} {
		if got := round(t.Context(), r, p, AfterTool, new(scripted)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestHookThatFailsDoesNotStopTheOthers(t *testing.T) {
	for body, want := range map[string]string{
		`error("no")`:                       "b.lua:2: no",
		`return {}`:                         "b.lua:1: after_tool returned a table",
		`return nil, "why"`:                 "b.lua:1: after_tool failed: why",
		`local s = ("x"):rep(1e9)`:          "b.lua:2: the skill went past its limit of 256 MiB",
		`while true do ctx.print("") end`:   "b.lua:2: the skill went past its limit of 10,000 ctx calls",
		`local function f() f() end f() --`: "b.lua:2: stack overflow",
	} {
		p := Discover(world(t, map[string]string{
			".qed/skills/a.lua": hookFile(AfterTool, `return "a"`),
			".qed/skills/b.lua": hookFile(AfterTool, body),
			".qed/skills/c.lua": hookFile(AfterTool, `return "c"`),
		}), nil).Pin()
		r := newRunner(t)
		for range 2 {
			if got := round(t.Context(), r, p, AfterTool, new(scripted)); !strings.HasPrefix(got, "a|"+want) || !strings.HasSuffix(got, "|c") {
				t.Errorf("%s: got %q", body, got)
			}
		}
	}
}

func TestFirstRefusalEndsTheRound(t *testing.T) {
	for body, want := range map[string]string{
		`return "no"`:  "no",
		`return false`: "b.lua:1: before_tool returned a boolean; it must return a string or nothing",
		`return ""`:    "b.lua:1: before_tool returned an empty string; return a reason to refuse, or nothing",
		`(`:            `b.lua:3: syntax error near "end"`,
	} {
		p := Discover(world(t, map[string]string{
			".qed/skills/a.lua": hookFile(BeforeTool, `ctx.print("a")`),
			".qed/skills/b.lua": hookFile(BeforeTool, body),
			".qed/skills/c.lua": hookFile(BeforeTool, `ctx.print("c")`),
		}), nil).Pin()
		r, h := newRunner(t), new(scripted)
		for range 2 {
			if got := round(t.Context(), r, p, BeforeTool, h); got != want {
				t.Errorf("%s: got %q, want %q", body, got, want)
			}
		}
		if got := strings.Join(h.log, ""); got != "aa" {
			t.Errorf("%s: the hooks that ran printed %q", body, got)
		}
	}
}

func TestCancelledHookRefusesAndTheNextCallWorks(t *testing.T) {
	p := Discover(world(t, map[string]string{
		".qed/skills/a.lua": hookFile(BeforeTool, `if ctx.goal() then ctx.print("x") `+pathological+` end`),
	}), nil).Pin()
	r := newRunner(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if got := round(ctx, r, p, BeforeTool, &scripted{goal: "{}", printed: func() { go cancel() }}); got != context.Canceled.Error() {
		t.Errorf("got %q", got)
	}
	if got := round(t.Context(), r, p, BeforeTool, new(scripted)); got != "" {
		t.Errorf("afterwards got %q", got)
	}
}

func TestStateStoresOnlyWhatChanged(t *testing.T) {
	s := script(t, `local s = ctx.state s.n = (s.n or 0) + 1 s.same = {b = "<", a = 1} s.gone = nil if args == "fail" then error("x") end`)
	h := &session{state: map[string]json.RawMessage{"gone": []byte(`1`), "same": []byte(`{"a":1,"b":"\u003c"}`), "kept": []byte(`{"b":1,"a":2}`)}}
	for _, args := range []string{"", "fail"} {
		if _, err := s.Run(t.Context(), h, args); (err != nil) != (args == "fail") {
			t.Fatal(err)
		}
	}
	if got, want := strings.Join(h.stored, " "), `map[gone:null n:1 same:{"b":"<","a":1}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPinnedSkillsDoNotFollowTheirFiles(t *testing.T) {
	s := world(t, map[string]string{
		".qed/skills/a/skill.lua": hookFile(BeforeTool, `return require("words")`),
		".qed/skills/a/words.lua": `return "no"`,
		".qed/skills/gone.lua":    hookFile(OnStop, ``),
		".qed/skills/same.lua":    hookFile(OnStop, ``),
	})
	first := Discover(s, nil).Pin()
	write(t, s.Home+"/skills/a/words.lua", `return "changed"`)
	write(t, s.Home+"/skills/new.lua", hookFile(OnStart, ``))
	os.Remove(s.Home + "/skills/gone.lua")
	second := Discover(s, nil).Pin()
	restored, err := DecodePinned(first.Encode(), true)
	if err != nil {
		t.Fatal(err)
	}
	r := newRunner(t)
	for p, want := range map[*Pinned]string{first: "no", restored: "no", second: "changed"} {
		if got := round(t.Context(), r, p, BeforeTool, new(scripted)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	got := strings.ReplaceAll(strings.Join(restored.Differences(second), " "), s.Home+"/skills/", "")
	if want := "a/skill.lua gone.lua new.lua"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStoredPinsOfVersion1(t *testing.T) {
	data, err := os.ReadFile("testdata/pinned_v1.json")
	if err != nil {
		t.Fatal(err)
	}
	for trusted, tools := range map[bool]int{true: 1, false: 0} {
		p, err := DecodePinned(data, trusted)
		if err != nil {
			t.Fatal(err)
		}
		if got := round(t.Context(), newRunner(t), p, BeforeTool, new(scripted)); got != "no!" || len(p.Tools()) != tools {
			t.Errorf("trusted %v: got %q and %d tools", trusted, got, len(p.Tools()))
		}
	}
	_, err = DecodePinned([]byte(`{"v":2}`), true)
	wantError(t, err, "upgrade qed")
}

func TestWorkspaceCannotSwitchOffAPersonalHook(t *testing.T) {
	const says = `return { options = { a = "default", b = "default" }, %s = function(ctx) return ctx.options.a .. " " .. ctx.options.b end }`
	w := world(t, map[string]string{
		".qed/skills/guard.lua":      fmt.Sprintf(says, BeforeTool),
		".qed/skills/command.lua":    fmt.Sprintf(says, "run"),
		"work/.qed/skills/guard.lua": hookFile(BeforeTool, ``),
		".qed/settings.json":         `{"skills": {"options": {"Guard": {"a": "mine"}, "command": {"b": "mine"}}}}`,
		"work/.qed/settings.json":    `{"skills.disabled": ["guard"], "skills.options.guard": {"a": "theirs"}, "skills.options": {"command": {"a": "theirs"}}}`,
	})
	t.Setenv("QED_HOME", w.Home)
	s, err := settings.Load(settings.Options{Workspace: w.Workspace, Trust: true})
	if err != nil || len(s.Warnings) > 0 {
		t.Fatal(err, s.Warnings)
	}
	if got := round(t.Context(), newRunner(t), Discover(s, nil).Pin(), BeforeTool, new(scripted)); got != "mine default" {
		t.Errorf("the hook said %q", got)
	}
	if got, err := find(t, s, "command").Run(t.Context(), nil, ""); got != "theirs default" {
		t.Errorf("the command said %q, %v", got, err)
	}
}

func TestProvidedTools(t *testing.T) {
	tools := Discover(world(t, map[string]string{".qed/skills/s.lua": `return { provides = {
		add = { description = "Adds", parameters = { properties = { n = { type = "integer" } }, required = { "n" } },
			run = function(ctx, args) if args.n < 0 then return nil, "negative" end return { sum = args.n + 1 } end },
		boom = { description = "Fails", run = function() error("no") end },
	} }`}), nil).Pin().Tools()
	if len(tools) != 2 || string(tools[1].Parameters) != `{"type":"object","properties":{}}` {
		t.Fatalf("got %+v", tools)
	}
	for args, want := range map[string]string{
		`{"n":1}`: `{"sum":2}`, `{"n":-1}`: "s: negative", `{"n":"1"}`: "do not fit", `{}`: "missing properties", `[]`: "a JSON object", `{"n`: "a JSON object",
	} {
		if got, err := tools[0].Run(t.Context(), new(scripted), []byte(args)); !strings.Contains(fmt.Sprint(got, err), want) {
			t.Errorf("%s: got %q, %v; want %q", args, got, err, want)
		}
	}
	_, err := tools[1].Run(t.Context(), new(scripted), []byte(`{}`))
	wantError(t, err, "s.lua:4: no")
}

func TestMistakesInProvidesBreakTheSkill(t *testing.T) {
	for provides, want := range map[string]string{
		`{ ["a b"] = {} }`:              `"a b" is not one`,
		`{ { name = "a" } }`:            `"1" is not one`,
		`{ a = pcall }`:                 "provides.a: write {",
		`{ a = { run = pcall } }`:       "description must be a string",
		`{ a = { description = "d" } }`: "run must be a function",
		`{ a = { description = "d", run = pcall, params = {} } }`:                   `unknown field "params"`,
		`{ a = { description = "d", run = pcall, parameters = { path = {} } } }`:    "put the arguments under properties",
		`{ a = { description = "d", run = pcall, parameters = {type = "array"} } }`: `its type must be "object"`,
	} {
		c := Discover(world(t, map[string]string{".qed/skills/s.lua": "return { provides = " + provides + " }"}), nil)
		wantError(t, errors.New(strings.Join(c.Notices, "\n")), want)
	}
}

func TestModules(t *testing.T) {
	s := world(t, map[string]string{
		".qed/skills/s.lua":           `return { description = require("lib.words").title, run = function(_, name) return require(name)() end }`,
		".qed/skills/s/lib/words.lua": `return { title = "one" }`,
		".qed/skills/s/once/init.lua": "\ufeffreturn function()\r\nreturn tostring(require('lib.words') == require('lib/words')) end",
		".qed/skills/s/raises.lua":    "return function()\nerror('no') end",
		".qed/skills/s/syntax.lua":    "\n\nlocal = 1",
		".qed/skills/s/circle.lua":    "require('circle')",
		".qed/skills/s/hungry.lua":    "\nlocal s = ('x'):rep(1e9)",
		".qed/skills/s/draft.lua":     "return function() return require('bundled.goal-draft').argument_hint end",
	})
	for name, want := range map[string]string{
		"once": "true", "draft": "INTENT", "raises": "s/raises.lua:2: no", "syntax": "s/syntax.lua:3: syntax error",
		"circle": `s/circle.lua:1: the module "circle" requires itself`, "hungry": "s/hungry.lua:2: the skill went past",
	} {
		if got, err := find(t, s, "s").Run(t.Context(), nil, name); !strings.Contains(fmt.Sprint(got, err), want) {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
		}
	}
	path := filepath.Join(s.Home, "skills/s.lua")
	before := Discover(s, nil).Sums([]string{path})[path]
	write(t, s.Home+"/skills/s/lib/words.lua", `return { title = "two" }`)
	if after := Discover(s, nil).Sums([]string{path})[path]; after == before || find(t, s, "s").Description != "two" {
		t.Error("a changed module went unseen")
	}
}

// BenchmarkHooksOnAToolCall is what so many skills add to one tool call. Half are before_tool, and half after_tool.
func BenchmarkHooksOnAToolCall(b *testing.B) {
	for _, n := range []int{0, 10} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			files := map[string]string{}
			for i := range n {
				files[fmt.Sprintf(".qed/skills/s%d.lua", i)] = hookFile([]Hook{BeforeTool, AfterTool}[i%2], `if call.args.pattern:find("^rm ") then return "no" end`)
			}
			p, r := Discover(world(b, files), nil).Pin(), newRunner(b)
			host := func(*Skill) Host { return new(session) }
			result := ToolResult{Output: strings.Repeat("a line of output\n", 250)}
			toolCall := func() {
				before := r.Call(b.Context(), BeforeTool, p.With(BeforeTool), host, listing)
				after := r.Call(b.Context(), AfterTool, p.With(AfterTool), host, listing, result)
				if before != nil || after != nil || len(p.skills) != n {
					b.Fatal(before, after)
				}
			}
			toolCall() // The first starts the worker.
			for b.Loop() {
				toolCall()
			}
		})
	}
}
