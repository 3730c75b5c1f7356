package workspace

import (
	"os"
	"path/filepath"
	"testing"
)

// The fixture's manifest holds dot.png, and its delta adds the file "first".
func TestDeltaVersion1(t *testing.T) {
	p := newProject(t, "echo changed >first")
	st := store(filepath.Join(p.home, storesFolder, "fixture"))
	p.ok(st.create("sha1"))
	p.ok(os.CopyFS(string(st), os.DirFS("testdata/delta-v1")))
	s := Open(p.home, p.dir, Baseline{Version: 1, ID: "fixture", Delta: "later"})
	p.equal(p.files(s), "dot.png:deleted first:modified")
	p.undo(s)
	p.equal(p.sh("cat first"), "hello\n")
}
