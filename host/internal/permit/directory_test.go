package permit

import (
	"strings"
	"testing"
)

func TestARuleForACommandDoesNotReachOutsideTheWorkspace(t *testing.T) {
	in := func(dir string) Action { return linked(shell("rm -r build"), dir) }
	for _, rule := range []string{"Bash", "Bash(rm *)"} {
		p := policy(Default)
		p.Allow = []string{rule}
		expect(t, p, in(workspace+"/web"), Allow)
		if d := expect(t, p, in("/home/u/other"), Ask); !strings.Contains(d.Reason, "/home/u/other") || d.Always != nil {
			t.Errorf("%+v", d)
		}
		p.Allow = append(p.Allow, "Edit(~/other/**)")
		expect(t, p, in("/home/u/other"), Allow)
		expect(t, p, in("/home/u"), Ask)
	}
}
