package workspace

import (
	"path/filepath"
	"testing"

	"github.com/qed/qed/host/internal/fspath"
)

func (p *project) watched(w *Watcher) State {
	p.Helper()
	state, err := w.State(p.Context())
	p.ok(err)
	return state
}

func TestChangesAreNamedWithOrWithoutASnapshot(t *testing.T) {
	for _, kind := range []string{"stored", "lost", "never taken"} {
		p := newProject(t, "echo a >a; echo b >b; echo log >.gitignore")
		var stored *Snapshot
		if kind != "never taken" {
			stored = p.reopen(p.take())
		}
		if kind == "lost" {
			p.ok(stored.Discard())
		}
		w := Watch(p.home, p.dir, stored)
		before := p.watched(w)
		began := p.command("true")
		p.sh("echo x >a; rm b; echo c >c; echo l >log")
		after := p.watched(w)
		p.equal(summary(after.Since(before)), "a:modified b:deleted c:added")
		if !after.LastEdit.After(began) || after.Fingerprint == before.Fingerprint {
			t.Errorf("%s: got %+v", kind, after)
		}
		p.sh("echo x >a")
		p.equal(summary(p.watched(w).Since(after)), "a:"+string(Touched))
	}
}

func TestQedsOwnOutputIsNoChange(t *testing.T) {
	p := newProject(t, "echo a >a; echo old >second.log; : >first.log")
	original := outputFiles
	t.Cleanup(func() { outputFiles = original })
	redirect := func(name string) {
		outputFiles = func() []string { return []string{filepath.Join(fspath.Resolve(p.dir), name)} }
	}
	redirect("first.log")
	s, pr := p.take(), p.protect(Protected{}, ".")
	p.sh("echo more >>first.log")
	redirect("second.log")
	p.sh("echo more >>second.log")
	if state := p.state(p.reopen(s)); !state.LastChange.IsZero() {
		t.Errorf("got %+v", state)
	}
	p.equal(p.files(s), "")
	p.compare(pr, Comparison{}, "")
}
