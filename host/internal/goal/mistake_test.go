package goal

import (
	"strings"
	"testing"
)

func TestOptionsAfterTheObjectiveAreRefusedWithTheRightOrder(t *testing.T) {
	for text, want := range map[string]string{
		"make it pass --check 'sh check.sh'":                     "/goal set --check 'sh check.sh' make it pass",
		`make it pass --check="make"`:                            "/goal set --check 'make' make it pass",
		"make it pass --check go test ./... --max-turns 5":       "/goal set --max-turns 5 --check 'go test ./...' make it pass",
		"fix it --check 'make test' and be quick":                "/goal set --check 'make test' fix it and be quick",
		"--check 'make test' fix it --protect tests":             "/goal set --check 'make test' --protect 'tests' fix it",
		"fix it --token-budget 2m":                               "/goal set --token-budget 2000000 fix it",
		"fix it --fresh --check 'make test'":                     "/goal set --check 'make test' --fresh fix it",
		"edit make cargo fmt --check pass --check './verify.sh'": "/goal edit --check './verify.sh' make cargo fmt --check pass",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), "\n  "+want+"\n") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
		if _, err := Parse(strings.TrimPrefix(want, "/goal")); err != nil {
			t.Errorf("%q does not run: %v", want, err)
		}
	}
}

func TestAMentionOfAnOptionStaysText(t *testing.T) {
	for _, text := range []string{
		"make cargo fmt --check pass",
		"satisfy cargo fmt --check",
		"satisfy black --check .",
		"make prettier --check 'src/**/*.js' pass",
		"document `qed --check 'make test'` in the README",
		"add a --max-turns option",
		"repair migrate --fresh",
	} {
		if l, err := Parse(text); err != nil || l.Objective != text || l.Checks != nil {
			t.Errorf("%q: got %+v, %v", text, l, err)
		}
	}
}

func TestTwoDashesVouchForTheText(t *testing.T) {
	const objective = "document --check 'sh check.sh'"
	l, err := Parse("--check make -- " + objective)
	if err != nil || l.Objective != objective || l.Warnings != nil {
		t.Fatalf("got %+v, %v", l, err)
	}
	if again, err := Parse(strings.TrimPrefix(l.String(), "/goal")); err != nil || again.Objective != objective {
		t.Errorf("%s: got %+v, %v", l, again, err)
	}
}

func TestAnUnquotedCheckOfOneWordDrawsAWarning(t *testing.T) {
	for text, want := range map[string]string{
		"--check make test fix the bug":           "--check 'make test'",
		"--check=make test fix the bug":           "--check 'make test'",
		"--setup npm ci fix the bug":              "--setup 'npm ci'",
		"--check 'make' test the parser":          "",
		"--check make --max-turns 3 test the bug": "",
	} {
		l, err := Parse(text)
		warning := strings.Join(l.Warnings, "\n")
		if err != nil || !strings.Contains(warning, want) || (want == "") != (warning == "") {
			t.Errorf("%q: got %q, %v; want %q", text, warning, err, want)
		}
	}
}

func TestAnEditOfOptionsAloneKeepsTheObjective(t *testing.T) {
	s, err := run(State{}, "--check 'make test' fix it")
	if err == nil {
		s, err = run(s, "edit --protect go.mod")
	}
	if g := s.Goal; err != nil || g.Objective != "fix it" || g.Reworded || len(g.Protect) != 1 || len(g.Checks) != 1 {
		t.Errorf("got %+v, %v", g, err)
	}
}
