package workspace

import (
	"os"
	"path/filepath"
	"testing"
)

func (p *project) takeAfter(earlier *Snapshot) *Snapshot {
	s, err := TakeAfter(p.Context(), p.home, p.dir, earlier)
	p.ok(err)
	return s
}

func TestEachLaterSnapshotPutsItsOwnStateBack(t *testing.T) {
	p := newProject(t, original+commit+usersWork)
	var snapshots []*Snapshot
	var listings []string
	var last *Snapshot
	for i, script := range []string{"echo first >>src/a", edits, "echo again >src/a; rm -r new; mkdir hollow", "echo last >src/a"} {
		// The third builds on one that was read back, as after a restart.
		if i == 2 {
			last = p.reopen(last)
		}
		last = p.takeAfter(last)
		snapshots, listings = append(snapshots, last), append(listings, p.listing(false))
		p.sh(script)
	}
	for _, i := range []int{3, 1, 2, 0} {
		p.undo(p.reopen(snapshots[i]))
		p.equal(p.listing(false), listings[i])
		p.equal(snapshots[i].Baseline().ID, snapshots[0].Baseline().ID)
	}
}

func TestALaterSnapshotOfAnUnchangedFolderIsTheSameOne(t *testing.T) {
	p := newProject(t, "echo a >a")
	first := p.takeAfter(nil)
	if p.takeAfter(first) != first {
		t.Error("a new snapshot was stored")
	}
}

func TestALaterSnapshotFollowsNewIgnoreRules(t *testing.T) {
	p := newProject(t, "echo a >a")
	first := p.takeAfter(nil)
	p.sh("echo deps >.gitignore; mkdir deps; echo 1 >deps/x")
	later := p.takeAfter(first)
	p.sh("echo 2 >deps/x")
	p.equal(p.files(later), "")
}

func TestALaterSnapshotOutlivesTheLossOfTheStore(t *testing.T) {
	p := newProject(t, "echo a >a")
	first := p.takeAfter(nil)
	p.ok(os.RemoveAll(filepath.Join(p.home, storesFolder)))
	later := p.takeAfter(first)
	p.sh("echo b >a")
	p.undo(later)
	p.equal(p.sh("cat a"), "a\n")
}

// BenchmarkLaterSnapshot is what the first edit of each turn but the first waits for.
func BenchmarkLaterSnapshot(b *testing.B) {
	p := newProject(b, "for d in $(seq 100); do mkdir $d; for f in $(seq 50); do echo $d $f >$d/$f; done; done"+commit)
	s := p.takeAfter(nil)
	for b.Loop() {
		b.StopTimer()
		p.sh("echo more >>1/1")
		b.StartTimer()
		s = p.takeAfter(s)
	}
}
