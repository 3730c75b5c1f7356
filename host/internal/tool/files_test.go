package tool

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/qed/qed/host/internal/permit"
)

func TestReadFile(t *testing.T) {
	b := newBench(t, map[string]string{
		"lf": "a\nb\nc", "crlf": "\uFEFFa\r\nb\r\nc", "utf16": utf16("a\r\nb\r\nc"),
		"empty": "", "latin1": "caf\xe9\n", "binary": "\x7fELF\x00", "long": strings.Repeat("世", 50_000) + "\nnext\n",
	})
	for _, name := range []string{"lf", "crlf", "utf16", b.path("lf")} {
		b.returns("read_file", args{"file_path": name, "limit": 3}, "a\nb\nc")
		b.returns("read_file", args{"file_path": name, "offset": 1, "limit": 1}, "b\n[Lines 2-2. The file goes on at offset 2.]")
	}
	b.returns("read_file", args{"file_path": "empty"}, "[The file is empty.]")
	b.returns("read_file", args{"file_path": "long", "offset": 1}, "next\n")
	for name, want := range map[string]string{"latin1": "caf\uFFFD\n[The file is not UTF-8", "long": "世[… this line goes on at offset 0, column"} {
		if r := b.run("read_file", args{"file_path": name}); !strings.Contains(r.Output, want) {
			t.Errorf("%s: %+v", name, r)
		}
	}
	b.fails("read_file", args{"file_path": "binary"}, "binary")
	b.fails("read_file", args{"file_path": "lf", "offset": 3}, "past the end")
	b.fails("read_file", args{"file_path": "no/such"}, "no/such: no such file")
}

func TestPagesAddUpToTheFile(t *testing.T) {
	var whole, got string
	for i := range 2000 {
		whole += fmt.Sprintln("line é", i)
	}
	b := newBench(t, map[string]string{"f": whole})
	for more, offset := true, 0; more; {
		var page, note string
		page, note, more = strings.Cut(b.run("read_file", args{"file_path": "f", "offset": offset}).Output, "[")
		got += page
		if more {
			_, note, _ = strings.Cut(note, "offset")
			_, err := fmt.Sscanf(note, "%d", &offset)
			check(t, err)
		}
	}
	if got != whole {
		t.Errorf("the pages hold %d bytes of %d", len(got), len(whole))
	}
}

func TestOnlyRegularFilesAreOpened(t *testing.T) {
	b := newBench(t, map[string]string{"dir/a": "x\n"})
	check(t, syscall.Mkfifo(b.path("pipe"), 0o600))
	check(t, syscall.Mkfifo(b.path("dir/.gitignore"), 0o600))
	for name, want := range map[string]string{"pipe": "not a regular file", "dir": "folder"} {
		b.fails("read_file", args{"file_path": name}, want)
		b.fails("write_file", args{"file_path": name, "content": ""}, want)
		b.fails("edit", args{"file_path": name, "old_string": "a", "new_string": "b"}, want)
	}
	b.fails("grep_search", args{"pattern": "x", "path": "pipe"}, "not a regular file")
	b.returns("grep_search", args{"pattern": "x"}, "dir/a:1:x\n")
}

func TestWriteKeepsTheModeAndFollowsLinks(t *testing.T) {
	b := newBench(t, map[string]string{"real/run.sh": "old\n"})
	check(t, os.Chmod(b.path("real/run.sh"), 0o770))
	check(t, os.Symlink("real/run.sh", b.path("link")))
	reader, err := os.Open(b.path("link"))
	check(t, err)
	defer reader.Close()

	call := b.prepare("write_file", args{"file_path": "link", "content": "new\n"})
	if want := (permit.Action{Tool: "write_file", Kind: permit.Edit, Path: b.path("real/run.sh"), Named: b.path("link")}); call.Action != want {
		t.Errorf("action %+v", call.Action)
	}
	preview, err := call.Preview(t.Context())
	check(t, err)
	b.holds("link", "old\n")
	if r := call.Run(t.Context()); r.Diff != preview || !strings.Contains(preview, "-old\n+new\n") {
		t.Errorf("preview %q, result %+v", preview, r)
	}
	b.holds("real/run.sh", "new\n")
	if info, _ := os.Stat(b.path("real/run.sh")); info.Mode() != 0o770 {
		t.Errorf("mode %v", info.Mode())
	}
	seen := make([]byte, 4)
	if _, err := reader.Read(seen); err != nil || string(seen) != "old\n" {
		t.Errorf("the file was rewritten in place: an open reader saw %q, %v", seen, err)
	}
	b.returns("glob", args{"pattern": "**"}, "link\nreal/run.sh\n")
}

func TestTheGateSeesWhereAPathLeads(t *testing.T) {
	b := newBench(t, map[string]string{"a/b/keep": ""})
	for link, target := range map[string]string{"deep": "a/b", "dangling": "deep/../new/file", "loop": "loop"} {
		check(t, os.Symlink(target, b.path(link)))
	}
	call := b.prepare("write_file", args{"file_path": "dangling", "content": "x"})
	if call.Run(t.Context()); call.Action.Path != b.path("a/new/file") {
		t.Errorf("path %s", call.Action.Path)
	}
	b.holds("dangling", "x")

	check(t, os.Remove(b.path("dangling")))
	if r := call.Run(t.Context()); !r.IsError {
		t.Errorf("wrote after the link had changed: %+v", r)
	}
	if _, err := b.tool("read_file").Prepare([]byte(`{"file_path":"loop"}`)); err == nil {
		t.Error("a loop of links was accepted")
	}
	t.Setenv("HOME", b.path("a"))
	b.returns("read_file", args{"file_path": "~/new/file"}, "x")
}

func TestAReadOnlyFileIsNotReplaced(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root may write any file")
	}
	b := newBench(t, map[string]string{"f": "old"})
	check(t, os.Chmod(b.path("f"), 0o444))
	b.fails("write_file", args{"file_path": "f", "content": "new"}, "read-only")
	b.holds("f", "old")
}

func TestWriteSaysWhenItDropsCRLF(t *testing.T) {
	b := newBench(t, map[string]string{"f": "a\r\n"})
	b.returns("write_file", args{"file_path": "f", "content": "b\n"}, "Wrote 2 bytes to f. It had CRLF line endings and now has none.")
}
