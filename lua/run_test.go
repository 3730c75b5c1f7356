package lua

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/qed/qed/lua/internal/wire"
)

func TestAPI(t *testing.T) {
	const schema = `{schema = {type = "object", required = {"n"}, properties = {n = {type = "integer"}, o = {properties = {}, required = {}}}}}`
	for _, c := range []struct {
		name, body string
		host       scripted
		want, log  string
	}{
		{name: "arguments", body: `return args`, want: "é <a>"},
		{name: "print", body: `return ctx.print("hi")`, log: "hi"},
		{name: "tool", body: `local r = ctx.tool("echo", {a = {}, b = json.object(), c = json.null, d = 1e15}) return r.output .. r.exit_code`,
			want: `{"a":[],"b":{},"c":null,"d":1000000000000000}0`},
		{name: "tool without arguments", body: `return ctx.tool("echo").output .. ctx.tool("echo", {}).output`, want: "{}{}"},
		{name: "denied", body: `local r, why = ctx.tool("echo") return tostring(r) .. why`, host: scripted{err: errors.New(" 100%d")}, want: "nil 100%d"},
		{name: "model", body: `return ctx.model("why?")`, host: scripted{replies: []string{"so"}}, want: "so", log: "why?"},
		{name: "schema", body: `return json.encode(ctx.model("n?", ` + schema + `))`,
			host: scripted{replies: []string{`{"n":"x"}`, "{a} {\"n\":1} or\n```json\n{\"n\":2,\"o\":{},\"z\":null}\n```"}},
			want: `{"n":2,"o":{}}`, log: `"o":{"properties":{},"required":[]}}}|the reply does not fit the schema`},
		{name: "a null field is absent", body: `return json.encode(ctx.model("n?", {schema = {properties = {s = {type = "string"}}}}))`,
			host: scripted{replies: []string{`{"s":null}`}}, want: `{}`, log: `"string"`},
		{name: "a required field is not null", body: `return tostring(ctx.model("n?", ` + schema + `))`,
			host: scripted{replies: []string{`{"n":null}`}}, want: "nil", log: "missing properties"},
		{name: "a draft does not stand in", body: `return tostring(ctx.model("n?", ` + schema + `))`,
			host: scripted{replies: []string{`{"n":1} {"n":2,, "o":{"n":3}}`}}, want: "nil", log: "is broken"},
		{name: "ask", body: `return ctx.ask({{question = "q", options = {}}})[1]`, host: scripted{replies: []string{"a"}}, want: "a", log: `[{"question":"q","options":[]}]`},
		{name: "nobody", body: `return select(2, ctx.ask({{question = "q"}}))`, host: scripted{err: ErrNobody}, want: "nobody can answer"},
		{name: "no goal", body: `return type(ctx.goal())`, want: "nil"},
		{name: "goal", body: `ctx.goal().status = "complete" return ctx.goal().status`, host: scripted{goal: `{"status":"active"}`}, want: "active"},
		{name: "propose", body: `ctx.propose("a") return ctx.propose("b", {checks = {"make"}, protect = {}, op = "edit"})`, want: "printed", log: "{a [] [] set map[]}|{b [make] [] edit map[]}"},
		{name: "quote", body: `return ctx.quote("it's $a") .. ctx.quote("") .. ctx.quote(7)`, want: `'it'\''s $a''''7'`},
		{name: "a state of its own", body: `ctx.state = "mine" return ctx.state`, want: "mine"},
		{name: "no session", body: `return json.encode({ctx.conversation(), ctx.state, ctx.options, (select(2, ctx.changes()))})`, want: `[[],[],[],"there is no Goal"]`},
		{name: "json", body: `return json.encode(json.decode('[null,{},[],{"b":1.5,"a":false},"<é>"]')) .. tostring(json.decode("{"))`, want: `[null,{},[],{"a":false,"b":1.5},"<é>"]nil`},
		{name: "globals", body: `local t = {} for k in pairs(_G) do t[#t+1] = k end table.sort(t) return table.concat(t, " ")`,
			want: "_G _VERSION assert error getmetatable ipairs json math next pairs pcall rawequal rawget rawset require select setmetatable string table tonumber tostring type unpack xpcall"},
		{name: "pcall keeps upvalues shared", body: `local n = 0 local function up() n = n + 1 end pcall(function() up() error("x") end) up() return "" .. n`, want: "2"},
		{name: "pcall and xpcall", body: `return json.encode({{pcall(math.max, 1, 2)}, {pcall(error, {1})}, {xpcall(function() error("e", 0) end, string.upper)}})`,
			want: `[[true,2],[false,[1]],[false,"E"]]`},
		{name: "gsub with many matches", body: `return "" .. #("a line\n"):rep(1e5):gsub("\n", "\r\n")`, want: "800000"},
		{name: "large work below the limits", body: `local t = {} for i = 1, 2e5 do t[i] = "ab" end t[6e7] = nil
			for i = 1, 60 do local s = ("x"):rep(1e7) end return "" .. #table.concat(t, ",")`, want: "599999"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := script(t, c.body).Run(t.Context(), &c.host, "é <a>")
			if log := strings.Join(c.host.log, "|"); err != nil || got != c.want || !strings.Contains(log, c.log) {
				t.Errorf("got %q, %v and calls %q\nwant %q and calls %q", got, err, log, c.want, c.log)
			}
		})
	}
}

func TestBadScriptsNameFileAndLine(t *testing.T) {
	memory := "2: " + wire.OutOfMemory
	for body, want := range map[string]string{
		`error("no")`:                         "2: no",
		`error("no", 0)`:                      "2: no",
		`error({})`:                           "2: raised a table",
		`io.open("x")`:                        "2: attempt to index",
		`return 7`:                            "1: run returned a number",
		`return ("x"):rep(9e6)`:               "1: run returned more than the limit",
		`ctx:print("x")`:                      "2: write ctx.print(...), with a dot",
		`ctx.finding("x")`:                    "2: bad call: only on_complete",
		`ctx.quote("a\0b")`:                   "2: bad argument #1",
		`ctx.state.f = pcall`:                 "1: ctx.state cannot be kept: it holds a function",
		`ctx.state[1] = 1`:                    "1: ctx.state cannot be kept: its keys",
		`ctx.state.s = ("x"):rep(2e6)`:        "1: ctx.state cannot be kept: it is larger",
		`require("os")`:                       `2: there is no module "os"`,
		`require("../other")`:                 `2: there is no module`,
		`require("bundled.nothing")`:          `2: there is no module`,
		`ctx.print({})`:                       "2: bad argument #1",
		`return ctx.tool("edit", {})`:         `2: bad call: "edit" is not among`,
		`ctx.tool("echo", {1})`:               "2: bad call: a tool's arguments",
		`ctx.ask({question = "q"})`:           "2: bad call: ctx.ask takes a list",
		`ctx.propose("x", {check = {}})`:      "2: bad call: the options",
		`ctx.propose("x", {op = "clear"})`:    "2: bad call: the options",
		`ctx.model("x", {shema = {}})`:        "2: ctx.model has no option",
		`ctx.model("x", {schema = {type=1}})`: "2: bad schema",

		`local function f() return 1 + f() end f()`:                   "2: stack overflow",
		`local function f() assert(pcall(f)) end f()`:                 "2: ",
		`local t = {} t.t = t ctx.tool("echo", t)`:                    "2: cannot encode as JSON: a table contains itself",
		`local t = {} for i = 1, 60 do t = {t, t} end json.encode(t)`: "2: cannot encode as JSON: it is larger",
		`local t = {} for i = 1, 1e4 do t = {t} end json.encode(t)`:   "2: cannot encode as JSON: tables are nested",
		`json.encode({1, nil, 3})`:                                    "2: cannot encode as JSON: a table must be",
		`unpack({}, 1, 1e9)`:                                          "2: ",
		`json.encode({0/0})`:                                          "2: cannot encode as JSON: it holds the number",
		`while true do pcall(ctx.print, "x") end`:                     "2: the skill went past its limit of 10,000 ctx calls",
		`while true do ctx.print(("x"):rep(1e5)) end`:                 "2: the skill went past its limit of 1 MiB",
		`pcall(string.rep, "x", 1e12)`:                                memory,
		`local s = "x" while true do s = s .. s end`:                  memory,
		`local t = {} while true do t[#t+1] = ("x"):rep(1e5) end`:     memory,
		`assert(ctx.model("x", {schema = {["$ref"] = "#"}}))`:         "2: ",
	} {
		t.Run(body, func(t *testing.T) {
			h := &scripted{replies: []string{"{}"}}
			_, err := script(t, body).Run(t.Context(), h, "")
			wantError(t, err, "s.lua:"+want)
			if strings.Contains(body, "ctx.tool") && len(h.log) > 0 {
				t.Errorf("the host was called: %q", h.log)
			}
		})
	}
}

func TestEndlessLoopEndsAtTheCPULimit(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes 10 s of CPU")
	}
	_, err := script(t, `while true do pcall(function() while true do end end) end`).Run(t.Context(), new(scripted), "")
	wantError(t, err, "s.lua:2: the skill went past its limit of 10 s of CPU")
}

func TestExpectedFailureNamesNoSourceLine(t *testing.T) {
	_, err := script(t, `return nil, "there is no Makefile"`).Run(t.Context(), new(scripted), "")
	if err == nil || err.Error() != "s: there is no Makefile" {
		t.Errorf("got %v", err)
	}
}

func TestOnCompleteSeesTheChecksAndMakesFindings(t *testing.T) {
	s := find(t, world(t, map[string]string{".qed/skills/s.lua": `return { on_complete = function(ctx, p)
		for _, c in ipairs(p.checks) do
			ctx.finding(c.command .. ":\n" .. (c.before and c.before.output .. c.before.exit_code or "never") .. " " .. c.after.output)
			ctx.finding("said twice")
		end
		if p.reason == "many" then for i = 1, 21 do ctx.finding(i) end end
		return p.status
	end }`}), "s")
	got, err := s.Review(t.Context(), new(scripted), Completion{Status: "complete", Checks: []Check{
		{Command: "a", Before: &ToolResult{Output: "FAIL", ExitCode: new(1)}, After: &ToolResult{Output: "ok"}},
		{Command: "b", After: &ToolResult{Output: "ok"}},
	}})
	if want := `{"complete" ["a: FAIL1 ok" "said twice" "b: never ok"]}`; fmt.Sprintf("%q", got) != want || err != nil {
		t.Errorf("got %q, %v\nwant %s", got, err, want)
	}
	_, err = s.Review(t.Context(), new(scripted), Completion{Reason: "many"})
	wantError(t, err, "s.lua:6: bad call: a skill may make at most 20 findings")
}

func TestHostMisuseRaises(t *testing.T) {
	_, err := script(t, `ctx.tool("echo") return "went on"`).Run(t.Context(), &scripted{err: fmt.Errorf("%w: 5%%", ErrMisuse)}, "")
	wantError(t, err, "s.lua:2: bad call: 5%")
}

const pathological = `string.find(("a"):rep(60), ("a*"):rep(30) .. "b")`

func TestCancelKillsTheWorker(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := script(t, `ctx.print("x") `+pathological).Run(ctx, &scripted{printed: func() { go cancel() }}, "")
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// The host's death reaches the worker as the end of its input.
func TestBusyWorkerDiesWithTheHost(t *testing.T) {
	s := script(t, `ctx.print("x") `+pathological)
	p, err := start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer p.stop()
	if r, err := p.exchange(wire.Order{Invocations: []wire.Invocation{{Script: s.script(), Entry: wire.Run}}}); r.Call != "print" {
		t.Fatal(r, err)
	}
	fmt.Fprintln(p.orders, "{}")
	p.orders.Close()
	var r wire.Report
	if p.reports.Decode(&r) == nil {
		t.Errorf("it lived on, to report %+v", r.Fault)
	}
}

func TestOnCompleteAcceptsOrRefuses(t *testing.T) {
	s := find(t, world(t, map[string]string{".qed/skills/s.lua": "\nreturn { on_complete = function(ctx, p) return p.reason end }"}), "s")
	for proposal, want := range map[string]string{`{}`: "", `{"reason":"a test is skipped"}`: "a test is skipped"} {
		if got, err := s.OnComplete(t.Context(), new(scripted), []byte(proposal)); got != want || err != nil {
			t.Errorf("%s: got %q, %v", proposal, got, err)
		}
	}
	for _, unclear := range []string{`false`, `true`, `""`} {
		_, err := s.OnComplete(t.Context(), new(scripted), []byte(`{"reason":`+unclear+`}`))
		wantError(t, err, "s.lua:2: on_complete returned")
	}
}

func BenchmarkCallSkill(b *testing.B) {
	s := script(b, `return ctx.tool("echo").output`)
	for b.Loop() {
		if _, err := s.Run(b.Context(), new(scripted), ""); err != nil {
			b.Fatal(err)
		}
	}
}
