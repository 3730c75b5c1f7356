package tool

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	udiff "github.com/aymanbagabas/go-udiff"
)

func modelBench(t *testing.T, files map[string]string) *bench {
	b := newBench(t, files)
	b.caller = &Conversation{}
	return b
}

func TestWriteRefusesAFileThatChangedSinceItWasRead(t *testing.T) {
	b := modelBench(t, map[string]string{"f": "a\nb\n"})
	overwrite := args{"file_path": "f", "content": "new\n"}
	b.run("read_file", args{"file_path": "f"})
	b.write("f", "mine\na\nb\n")
	b.fails("write_file", overwrite, "read it again")

	// Neither an edit nor a part of the file is sure to show the model the new line.
	b.returns("edit", args{"file_path": "f", "old_string": "b", "new_string": "c"}, "Edited f: 1 replaced.")
	b.run("read_file", args{"file_path": "f", "offset": 2})
	b.run("read_file", args{"file_path": "f", "limit": 1})
	b.run(ShellName, args{"command": "tail -n 1 f"})
	b.fails("write_file", overwrite, "read it again")
	b.holds("f", "mine\na\nc\n")

	b.run("read_file", args{"file_path": "f"})
	b.write("f", "mine\na\nc\n")
	b.run("edit", args{"file_path": "f", "old_string": "c", "new_string": "d"})
	b.returns("write_file", overwrite, "Wrote 4 bytes to f.")
	b.returns("write_file", args{"file_path": "f", "content": "newer\n"}, "Wrote 6 bytes to f.")
}

func TestWriteRefusesAFileThatChangedSinceACommandPrintedIt(t *testing.T) {
	for _, command := range []string{"cat f", "echo start && sed -n 1,9p 'f' | nl", `head -n 5 missing "./f"`} {
		b := modelBench(t, map[string]string{"f": "a\n"})
		b.run(ShellName, args{"command": command})
		b.write("f", "a\nmine\n")
		b.fails("write_file", args{"file_path": "f", "content": "b\n"}, "read it again")
	}
}

func TestACommandThatOnlyChangesAFileHasNotReadIt(t *testing.T) {
	b := modelBench(t, map[string]string{"f": "a\n"})
	b.run(ShellName, args{"command": "sed -i.old s/a/b/ f; cat f.old >f; echo more >>f"})
	b.returns("write_file", args{"file_path": "f", "content": "c\n"}, "Wrote 2 bytes to f.")
}

func TestAnotherConversationsReadDoesNotBringOneUpToDate(t *testing.T) {
	b := modelBench(t, map[string]string{"f": "a\n"})
	b.run("read_file", args{"file_path": "f"})
	first := b.caller
	b.caller = &Conversation{}
	b.run("read_file", args{"file_path": "f"})
	b.returns("write_file", args{"file_path": "f", "content": "b\n"}, "Wrote 2 bytes to f.")
	b.caller = first
	b.fails("write_file", args{"file_path": "f", "content": "c\n"}, "read it again")
}

func TestWriteRefusesAFileThatWasSavedWhileItsDiffWaited(t *testing.T) {
	b := newBench(t, map[string]string{"old": "a\n"})
	for _, name := range []string{"old", "new"} {
		call := b.prepare("write_file", args{"file_path": name, "content": "b\n"})
		_, err := call.Preview(t.Context())
		check(t, err)
		b.write(name, "mine\n")
		if r := call.Run(t.Context()); !strings.Contains(r.Output, "read it again") {
			t.Errorf("%+v", r)
		}
		b.holds(name, "mine\n")
	}
}

func TestEditsSideBySideAllLand(t *testing.T) {
	var before, after string
	for i := range 20 {
		before, after = before+fmt.Sprintf("<%d>\n", i), after+fmt.Sprintf("(%d)\n", i)
	}
	b := modelBench(t, map[string]string{"f": before})
	var edits sync.WaitGroup
	for i := range 20 {
		edits.Go(func() {
			b.returns("edit", args{"file_path": "f", "old_string": fmt.Sprintf("<%d>", i), "new_string": fmt.Sprintf("(%d)", i)}, "Edited f: 1 replaced.")
		})
	}
	edits.Wait()
	b.holds("f", after)
}

func TestAWriteThatIsNotFinishedLeavesNothingInTheFolder(t *testing.T) {
	b := newBench(t, nil)
	f, err := newPending(b.path("big.txt"))
	check(t, err)
	defer func() { _ = f.discard() }()
	_, err = f.WriteString("half")
	check(t, err)
	if entries, _ := os.ReadDir(b.dir); len(entries) > 0 {
		t.Errorf("a crash now would leave %v", entries)
	}
}

func TestAModelCanTellWhichLinesItHas(t *testing.T) {
	b := modelBench(t, map[string]string{"long": strings.Repeat("x\n", 30), "short": "a\nb\n"})
	b.returns("read_file", args{"file_path": "long", "offset": 9, "limit": 2}, "10\tx\n11\tx\n[Lines 10-11. The file goes on at offset 11.]")
	b.returns("read_file", args{"file_path": "short"}, "a\nb\n")
	if r := b.run("read_file", args{"file_path": "long"}); !strings.HasSuffix(r.Output, "\n30\tx\n") || r.Truncated {
		t.Errorf("%+v", r)
	}
}

func TestAVeryLongLineIsCutAndCanBeReadOn(t *testing.T) {
	plot := strings.Repeat("plot世", 10_000)
	b := modelBench(t, map[string]string{"f": "first\n" + plot + "\nlast\n"})
	r := b.run("read_file", args{"file_path": "f"})
	if !r.Truncated || len(r.Output) > 2200 || !strings.HasSuffix(r.Output, "bytes]\nlast\n") {
		t.Fatalf("%+v", r)
	}
	b.fails("write_file", args{"file_path": "f", "content": r.Output}, "cut short")

	var got string
	piece := regexp.MustCompile(`^2\t([^[\n]*)(?:\[… this line goes on at offset 1, column (\d+))?`)
	for column := "0"; column != ""; {
		m := piece.FindStringSubmatch(b.run("read_file", args{"file_path": "f", "offset": 1, "column": column}).Output)
		got, column = got+m[1], m[2]
	}
	if got != plot {
		t.Errorf("the pieces hold %d bytes of %d", len(got), len(plot))
	}
	b.fails("read_file", args{"file_path": "f", "column": 99}, "past the end of line 1")
}

func TestAFileWhoseNameLooksTheSameIsNamed(t *testing.T) {
	b := newBench(t, map[string]string{"Shots/at 9\u202fAM.txt": "x", "denied.txt": "“x”"})
	b.fails("read_file", args{"file_path": "shots/at 9 AM.txt"}, `looks the same: "Shots/at 9\u202fAM.txt"`)
	b.fails("edit", args{"file_path": "Shots/at 9 AM.txt", "old_string": "x", "new_string": "y"}, "looks the same")
	b.fails("edit", args{"file_path": "denied.txt", "old_string": `"x"`, "new_string": "y"}, errNotFound.Error())
}

func TestAKeyIsMaskedInWhatTheFileToolsShow(t *testing.T) {
	b := modelBench(t, map[string]string{".env": "A=1\nKEY=" + testKey + "\n", "long": strings.Repeat("x", lineWidth-15) + testKey})
	b.returns("read_file", args{"file_path": ".env"}, "A=1\nKEY=[key]\n")
	b.returns("grep_search", args{"pattern": "KEY"}, ".env:2:KEY=[key]\n")
	edit := b.prepare("edit", args{"file_path": ".env", "old_string": "A=1", "new_string": "A=2"})
	preview, _ := edit.Preview(t.Context())
	shown := preview + edit.Run(t.Context()).Diff + b.run("read_file", args{"file_path": "long"}).Output + b.run("grep_search", args{"pattern": "sk-"}).Output
	if strings.Contains(shown, "sk-") || strings.Count(shown, "KEY=[key]") != 3 {
		t.Error(shown)
	}
}

func TestAMaskedKeyIsNotWrittenBack(t *testing.T) {
	content := "KEY=" + testKey + "\n"
	b := modelBench(t, map[string]string{".env": content})
	b.fails("write_file", args{"file_path": ".env", "content": "KEY=[key]\nB=2\n"}, "would destroy the secret")
	b.fails(ShellName, args{"command": "cat >.env <<EOF\nKEY=[key]\nEOF"}, "could write the mark over it")
	b.holds(".env", content)
	b.returns("edit", args{"file_path": ".env", "old_string": "KEY", "new_string": "# a[key]\nKEY"}, "Edited .env: 1 replaced.")
	b.returns("write_file", args{"file_path": "a.js", "content": "a[key]"}, "Wrote 6 bytes to a.js.")
	b.returns(ShellName, args{"command": "grep -F '[key]' a.js"}, "a[key]\n")
}

func TestADiffOfTheChangedPartIsTheDiffOfTheWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		var lines []string
		for i := range random.IntN(15) {
			lines = append(lines, strconv.Itoa(100+i)+"\n")
		}
		before := strings.Join(lines, "")
		at := random.IntN(len(before) + 1)
		after := before[:at] + []string{"x", "x\n", "x\ny"}[random.IntN(3)] + before[min(at+random.IntN(6), len(before)):]
		if got, want := diff(place{shown: "f"}, before, after), udiff.Unified("a/f", "b/f", before, after); got != want {
			t.Fatalf("from %q to %q:\n%s\nwant\n%s", before, after, got, want)
		}
	}
	big := strings.Repeat("a line\n", 200_000)
	if got := diff(place{shown: "f"}, big, "x\n"+big+"y\n"); !strings.Contains(got, "+x\n") || !strings.Contains(got, "too large to show in full") {
		t.Errorf("%.300s", got)
	}
}
