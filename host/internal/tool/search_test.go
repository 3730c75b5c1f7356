package tool

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestSearchesLeaveOutWhatGitWould(t *testing.T) {
	files := map[string]string{
		".gitignore":        "\uFEFF*.log \r\n/build/\r\n# note\r\ndocs/**/draft*",
		".git/info/exclude": "private.txt\n",
		"src/.gitignore":    "!keep.log\n/gen.txt\n",
		"vendor/.git":       "gitdir: elsewhere\n",
	}
	for name := range strings.FieldsSeq(`.git/config a.log build/out.txt denied.txt docs/x/draft1 private.txt src/gen.txt src/other.log
		.hidden gen.txt src/build/in.txt src/keep.log vendor/own.log`) {
		files[name] = "needle\n"
	}
	b := newBench(t, files)
	b.returns("glob", args{"pattern": "**/*"}, ".gitignore\n.hidden\ngen.txt\nsrc/.gitignore\nsrc/build/in.txt\nsrc/keep.log\nvendor/own.log\n")
	b.returns("grep_search", args{"pattern": "needle", "glob": "*.{txt,log}"},
		"gen.txt:1:needle\nsrc/build/in.txt:1:needle\nsrc/keep.log:1:needle\nvendor/own.log:1:needle\n")
	b.returns("glob", args{"pattern": "*.log", "path": "src"}, "src/keep.log\n")
	b.returns("glob", args{"pattern": "*", "path": "build"}, "build/out.txt\n")
	b.returns("grep_search", args{"pattern": "needle", "path": "a.log"}, "a.log:1:needle\n")
	b.fails("grep_search", args{"pattern": "needle", "path": "denied.txt"}, "denies")

	check(t, os.RemoveAll(b.path(".git")))
	b.returns("glob", args{"pattern": "*.log", "path": "src"}, "src/keep.log\n")
}

func TestGlobPatterns(t *testing.T) {
	b := newBench(t, map[string]string{"a.go": "", "x/b.go": "", "x/y/c.go": "", "z/[id].go": ""})
	for pattern, want := range map[string]string{
		"*.go": "a.go", "./x/*.go": "x/b.go", "x/**/*.go": "x/b.go\nx/y/c.go", "{a,x/y/c}.go": "a.go\nx/y/c.go",
		"*/*/*": "x/y/c.go", `z/\[id\].go`: "z/[id].go", b.path("x/*.go"): "x/b.go",
	} {
		b.returns("glob", args{"pattern": pattern}, want+"\n")
	}
	if got := b.prepare("glob", args{"pattern": "../../z/*", "path": "x/y"}).Action.Path; got != b.path("z") {
		t.Errorf("the gate is told of %s", got)
	}
	b.fails("glob", args{"pattern": "*", "path": "none"}, "no such file")
}

func TestGrepReadsTextOnlyAndFollowsNoLink(t *testing.T) {
	pad := strings.Repeat("世", 5000)
	b := newBench(t, map[string]string{
		"in/binary": "end\n\x00", "in/crlf": "\uFEFFend\r\nEND\r\n", "in/utf16": utf16("x\r\nend"), "out/f": "end\n", "wide": pad + "middle" + pad,
	})
	check(t, os.Symlink("../out", b.path("in/folder")))
	check(t, os.Symlink("../out/f", b.path("in/file")))
	b.returns("grep_search", args{"pattern": "^end$", "path": "in"}, "in/crlf:1:end\nin/utf16:2:end\n")
	if r := b.run("grep_search", args{"pattern": "middle"}); !strings.Contains(r.Output, "世middle世") || len(r.Output) > 2*matchWidth {
		t.Errorf("%+v", r)
	}
	if r := b.run("grep_search", args{"pattern": "absent"}); r.IsError || !strings.HasPrefix(r.Output, "No matches") {
		t.Errorf("%+v", r)
	}
}

func TestSearchesSayWhenTheyAreCut(t *testing.T) {
	b := newBench(t, map[string]string{"a": "x\nx\n"})
	b.returns("grep_search", args{"pattern": "x", "limit": 2}, "a:1:x\na:2:x\n")
	b.returns("grep_search", args{"pattern": "x", "limit": 1}, "a:1:x\n[Cut after 1 results; there are more. Narrow the pattern or the path.]")
	for i := range 50 {
		b.write(fmt.Sprintf("%0100d", i), "")
	}
	if r := b.run("glob", args{"pattern": "*"}); !strings.Contains(r.Output, "[Cut after 37 ") {
		t.Errorf("%+v", r)
	}
}

func BenchmarkGrep(b *testing.B) {
	const files, size = 2000, 10_000
	w := newBench(b, map[string]string{".gitignore": "*.log\nbuild/\n"})
	for i := range files {
		w.write(fmt.Sprintf("d%d/f%d.go", i/20, i), strings.Repeat("\tresult, err := compute(input, options)\n", size/40))
	}
	b.SetBytes(files * size)
	for b.Loop() {
		w.run("grep_search", args{"pattern": `func \w+Handler`})
	}
}
