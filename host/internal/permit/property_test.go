package permit

import (
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

var (
	someLines = slices.Concat(allowedLines, unallowedLines, removals)
	someRules = []string{"Bash", "Bash(git *)", "Bash(rm *)", "Bash(ls)", "Bash(* x)", "Read", "Read(/opt/**)", "Edit", "Edit(b)", "mcp__db", "agent"}
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func anyPolicy(r *rand.Rand) Policy {
	p := policy(pick(r, Modes...))
	for range r.IntN(5) {
		list := pick(r, &p.Allow, &p.Allow, &p.Ask, &p.Deny)
		*list = append(*list, pick(r, someRules...))
	}
	return p
}

func TestAddingADenyOrAskRuleNeverAllowsMore(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		p := anyPolicy(r)
		line, file := pick(r, someLines...), pick(r, "b", "/opt/a", ".git/config")
		p.Checks = []string{pick(r, line, "make", "make")}
		a := pick(r, shell(line), shell(line), reading(file), writing(file), remote("mcp__db__query"), Action{Tool: "agent"})
		before := p.Decide(a)
		list := pick(r, &p.Deny, &p.Ask)
		*list = append(*list, pick(r, someRules...))
		if after := p.Decide(a); after.Verdict > before.Verdict {
			t.Fatalf("%+v on %+v: %+v became %+v", p, a, before, after)
		}
	}
}

func TestJoiningADeniedCommandDeniesTheLine(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		p := anyPolicy(r)
		p.Deny = append(p.Deny, "Bash(rm *)")
		line, removal := pick(r, someLines...), pick(r, removals...)
		// Of a line that does not parse, only a plain removal is sure to be recognised; the rest at least asks.
		if _, err := parse(line); err != nil || line == "" {
			removal = "nohup rm x"
		}
		joined := pick(r, line+"\n"+removal, removal+pick(r, "; ", " && ", " || ", " | ", " & ", "\n")+line)
		expect(t, p, shell(joined), Deny)
	}
}

// leftOpen asks bash, which runs nothing under -n, whether a here-document takes whatever follows the line as its text.
func leftOpen(line string) bool {
	return strings.Contains(line, "<<") && exec.Command("bash", "-nc", "--", line+"\n)").Run() == nil
}

func FuzzDecide(f *testing.F) {
	for i, line := range someLines {
		f.Add(line, someRules[i%len(someRules)])
	}
	f.Fuzz(func(t *testing.T, line, rule string) {
		p := policy(Default)
		if p.Allow = expect(t, p, shell(line), Ask).Always; len(p.Allow) > 0 {
			expect(t, p, shell(line), Allow)
			if !leftOpen(line) {
				expect(t, p, shell(line+"\nunheard-of"), Ask)
			}
		}
		expect(t, denying(Yolo, "Bash(rm *)"), shell("rm x\n"+line), Deny)

		p.Allow, p.Deny = []string{rule}, []string{rule}
		for _, a := range []Action{shell(line), writing(line)} {
			if d := p.Decide(a); d.Verdict == Allow {
				t.Errorf("%q is both allowed and denied, yet allows %+v", rule, a)
			}
		}
	})
}
