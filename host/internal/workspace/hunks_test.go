package workspace

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestAHunkComesWithItsWholeFunctionWhereThereIsRoom(t *testing.T) {
	p := newProject(t, `{ echo 'class A:'; echo '    def first(self):'; seq -f '        a%g = 0' 9; echo; echo '    def second(self):'; seq -f '        b%g = 0' 90; } >a.py
		seq 40 >numbers.txt`)
	s := p.take()
	p.sh("sed 's/b45 = 0/b45 = 1/' a.py >b; mv b a.py; sed 's/^20$/x/' numbers.txt >b; mv b numbers.txt")
	files := p.changes(s, 50_000).Files
	if diff := files[0].Diff; !strings.Contains(diff, "     def second(self):\n") || !strings.Contains(diff, "b90") || strings.Contains(diff, "a1 =") {
		t.Errorf("with room:\n%s", diff)
	}
	if diff := files[1].Diff; strings.Count(diff, "\n") != 9 {
		t.Errorf("text has no functions:\n%s", diff)
	}
	if f := p.changes(s, 1800).Files[0]; !f.Whole || strings.Contains(f.Diff, "b90") || !strings.Contains(f.Diff, "+        b45 = 1") {
		t.Errorf("without room:\n%s", f.Diff)
	}
}

// sortedTable makes a project whose table.csv, of about size bytes, was shuffled in the snapshot and is now sorted.
func sortedTable(t testing.TB, size int) (*project, *Snapshot) {
	p := newProject(t, "")
	rows := make([]string, size/40)
	for i := range rows {
		rows[i] = fmt.Sprintf("%09d,some name,2020-01-01,%07d\n", i, i%9973)
	}
	shuffled := slices.Clone(rows)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(rows), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	p.ok(os.WriteFile(p.dir+"/table.csv", []byte(strings.Join(shuffled, "")), 0o644))
	s := p.take()
	p.ok(os.WriteFile(p.dir+"/table.csv", []byte(strings.Join(rows, "")), 0o644))
	return p, s
}

func TestALargeFileIsComparedWithoutRegardToOrder(t *testing.T) {
	p, s := sortedTable(t, gitFileBytes)
	p.equal(p.changes(s, 5000).Files[0].Diff, "[a large file: the same lines, in another order]\n")
	p.sh("sed 1d table.csv >b; echo new >>b; mv b table.csv")
	f := p.changes(s, 5000).Files[0]
	p.equal(f.Diff, "[a large file, compared without regard to order: 1 lines added, 1 removed]\n+new\n-000000000,some name,2020-01-01,0000000\n")
	if f.Whole {
		t.Error("a rough comparison passes for a whole diff")
	}
}

func TestThePatchOfALargeFileAppliesInEitherForm(t *testing.T) {
	p, s := sortedTable(t, gitFileBytes*2/3)
	v, err := s.look(t.Context())
	p.ok(err)
	var binary strings.Builder
	p.ok(v.writePatch(t.Context(), &binary, v.changes, asBinary))
	if !strings.Contains(binary.String(), "GIT binary patch") {
		t.Fatalf("got %.200s", &binary)
	}
	for _, patch := range []string{p.diff(s), binary.String()} {
		p.ok(os.WriteFile(p.dir+"/../patch", []byte(patch), 0o600))
		p.sh("git apply -R ../patch")
		p.equal(p.files(s), "")
		p.sh("git apply ../patch")
	}
}

func TestGuidesAreReadAsTheyWere(t *testing.T) {
	p := newProject(t, "mkdir -p a/b c; echo root >A.md; echo outer >a/B.md; echo inner >a/b/A.md; echo no >a/b/B.md; echo other >c/A.md")
	s := p.take()
	p.sh("echo anything goes >a/b/A.md")
	p.state(s)
	docs, err := s.Guides(t.Context(), "A.md", "B.md")
	p.ok(err)
	p.equal(fmt.Sprint(docs), "[{a/B.md outer\n} {a/b/A.md inner\n}]")
}

func BenchmarkSortedTable(b *testing.B) {
	p, s := sortedTable(b, 20<<20)
	b.Run("Changes", func(b *testing.B) {
		for b.Loop() {
			p.changes(p.reopen(s), 50_000)
		}
	})
	b.Run("Diff", func(b *testing.B) {
		for b.Loop() {
			p.diff(s)
		}
	})
}
