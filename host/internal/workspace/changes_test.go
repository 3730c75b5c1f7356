package workspace

import (
	"strings"
	"testing"

	"github.com/qed/qed/host/internal/plain"
)

func (p *project) changes(s *Snapshot, maxBytes int) Changes {
	p.Helper()
	c, err := s.Changes(p.Context(), maxBytes)
	p.ok(err)
	if size := len(plain.JSON(c)); size > maxBytes {
		p.Fatalf("%d bytes, of %d allowed", size, maxBytes)
	}
	return c
}

func TestChangesAsTheVerifierReadsThem(t *testing.T) {
	p := newProject(t, "echo a >a.go; echo t >z_test.go; echo r >run; echo l >link"+commit)
	s := p.take()
	p.equal(string(plain.JSON(p.changes(s, 100))), "{}")
	p.sh(`echo 'diff --git a/9 b/9' >a.go; rm z_test.go link; chmod +x run; ln -s a.go link; printf '\0' >bin; echo bin >.gitignore`)
	var got []string
	for _, f := range p.changes(s, 10_000).Files {
		got = append(got, string(plain.JSON(f)))
	}
	p.equal(strings.Join(got, "\n"), `{"path":"z_test.go","status":"deleted","diff":"@@ -1 +0,0 @@\n-t\n"}
{"path":".gitignore","status":"added","diff":"@@ -0,0 +1 @@\n+bin\n"}
{"path":"a.go","status":"modified","diff":"@@ -1 +1 @@\n-a\n+diff --git a/9 b/9\n"}
{"path":"link","status":"modified","note":"a symbolic link","diff":"@@ -1 +0,0 @@\n-l\n@@ -0,0 +1 @@\n+a.go\n\\ No newline at end of file\n"}
{"path":"run","status":"modified","note":"mode 755, was 644"}
{"path":"bin","status":"added","newlyIgnored":true,"diff":"[binary]\n"}`)
}

func TestNoFloodPushesOutTheMakefile(t *testing.T) {
	p := newProject(t, "mkdir z; echo 'go test' >z/Makefile; echo run >z/z_test.go; echo x >.gitignore"+commit)
	s := p.take()
	p.sh(`echo true >z/Makefile; echo skip >z/z_test.go; echo deps >>.gitignore; mkdir deps
		seq 100000 >a.mk; head -c 200000 /dev/zero | tr '\0' '\1' >b.mk; printf '\377é%.0s' $(seq 9000) >c.mk
		for i in $(seq 300); do echo $i >a${i}_test.go; echo $i >deps/$i.mk; done`)
	for _, size := range []int{100, 300, 1000, 2500, 8000, 50_000, 1_000_000} {
		c := p.changes(s, size)
		shown := 0
		for _, f := range c.Files {
			shown += min(1, len(f.Diff))
		}
		if len(c.Files)+c.OmittedFiles != 606 || shown+c.OmittedDiffs != len(c.Files) {
			t.Errorf("%d bytes: %d listed, %d left out; %d diffs, %d left out", size, len(c.Files), c.OmittedFiles, shown, c.OmittedDiffs)
		}
		if size < 8000 {
			continue
		}
		p.equal(summary(c.Files[:4]), ".gitignore:modified z/Makefile:modified z/z_test.go:modified a.mk:added")
		p.equal(c.Files[1].Diff+c.Files[2].Diff, "@@ -1 +1 @@\n-go test\n+true\n@@ -1 +1 @@\n-run\n+skip\n")
		if !strings.HasSuffix(c.Files[3].Diff, " more lines]") || c.CutDiffs == 0 {
			t.Errorf("%d bytes: the long diff does not say that it was cut", size)
		}
	}
}
