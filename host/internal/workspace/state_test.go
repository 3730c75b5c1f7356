package workspace

import (
	"os"
	"testing"
	"time"
)

const small = `mkdir src; echo one >src/a; echo two >src/b; echo top >top; printf '*.o\nbuild/\n' >.gitignore; echo o >src/old.o` + commit

func TestAChangeMakesEarlierResultsStale(t *testing.T) {
	for _, c := range []struct {
		name, command, after string
		stale, differs       bool
	}{
		{name: "nothing happens"},
		{name: "the command itself writes", command: "echo x >src/a; echo y >new; rm top", differs: true},
		{name: "an edit", after: "echo x >src/a", stale: true, differs: true},
		{name: "same size and mtime", after: "cp -p src/a ../ref; echo eno >src/a; touch -r ../ref src/a", stale: true, differs: true},
		{name: "a mode", after: "chmod +x top", stale: true, differs: true},
		{name: "a deletion", after: "rm src/a", stale: true, differs: true},
		{name: "a deleted folder", after: "rm -r src", stale: true, differs: true},
		{name: "a renamed folder", after: "mv src lib", stale: true, differs: true},
		{name: "a folder of older files moved in", command: "mkdir -p ../x/y; echo z >../x/y/z", after: "mv ../x x", stale: true, differs: true},
		{name: "an edit reverted", command: "echo x >src/a", after: "git checkout -q src/a", stale: true},
		{name: "an addition reverted", command: "echo x >shim; echo o >a.o", after: "rm shim; git commit -q --allow-empty -m x", stale: true},
		{name: "a new ignore rule", command: "echo shim >>.gitignore", after: "echo x >shim", stale: true, differs: true},
		{name: "ignored files written", after: "mkdir build; echo x >build/x; echo o >src/a.o"},
		{name: "ignored files removed", after: "rm src/old.o"},
		{name: "a folder of ignored files", after: "mkdir -p out/deep; echo o >out/deep/a.o"},
		{name: "add and commit", command: "echo x >src/a; rm top", after: "git add -A; git commit -qm x; git gc -q", differs: true},
		{name: "the repository removed", after: "rm -rf .git"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newProject(t, small)
			s := p.take()
			first := p.state(s)
			end := p.command(c.command)
			p.sh(c.after)
			for _, s := range []*Snapshot{s, s, p.reopen(s)} {
				got := p.state(s)
				if stale := got.LastChange.After(end); stale != c.stale {
					t.Errorf("stale = %v", stale)
				}
				if differs := got.Fingerprint != first.Fingerprint; differs != c.differs {
					t.Errorf("fingerprint differs = %v", differs)
				}
			}
		})
	}
}

func TestDeletionKeepsItsDate(t *testing.T) {
	p := newProject(t, small)
	s := p.take()
	end := p.command("rm src/a")
	p.state(s)
	p.sh("echo o >src/a.o")
	if p.state(s).LastChange.After(end) {
		t.Error("an ignored file moved the date of a deletion")
	}
}

func TestWritesWithinOneTickAreSeen(t *testing.T) {
	p := newProject(t, small)
	s := p.take()
	for range 20 {
		p.ok(os.WriteFile(p.dir+"/top", []byte("a"), 0o644))
		end := time.Now()
		own := p.state(s)
		Settle(end)
		p.ok(os.WriteFile(p.dir+"/top", []byte("b"), 0o644))
		later := p.state(s)
		if own.LastChange.After(end) || !later.LastChange.After(end) || own.Fingerprint == later.Fingerprint {
			t.Fatalf("ended %v; its own write %v; the next %v", end, own, later)
		}
	}
}

func TestTheFingerprintNeedsNoGit(t *testing.T) {
	p := newProject(t, "echo '*.o' >.gitignore; echo a >a; mkdir .qed")
	p.home = p.dir + "/.qed"
	t.Setenv("PATH", "")
	w := Watch(p.home, p.dir, nil)
	look := func() string { return p.watched(w).Fingerprint }
	for name, counts := range map[string]bool{"a": true, "b": true, "a.o": false, ".qed/journal": false} {
		before := look()
		p.ok(os.WriteFile(p.dir+"/"+name, []byte("x\n"), 0o644))
		if changed := look() != before; changed != counts {
			t.Errorf("writing %s: changed = %v", name, changed)
		}
	}
}
