package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/qed/qed/host/internal/git"
)

func TestNothingHidesAChange(t *testing.T) {
	for script, want := range map[string]string{
		"echo x >shim; echo shim >>.gitignore":                      ".gitignore:modified shim:added",
		"echo x >src/shim; echo '*' >src/.gitignore":                "src/.gitignore:added src/shim:added",
		"echo x >shim; echo shim >>.git/info/exclude":               "shim:added",
		"echo x >top; git commit -qam x":                            "top:modified",
		"git update-index --assume-unchanged top; echo x >top":      "top:modified",
		"git update-index --skip-worktree top; rm top":              "top:deleted",
		"cp -p top ../ref; echo pot >top; touch -r ../ref top":      "top:modified",
		"mkdir lib; cd lib; echo x >x" + commit:                     "lib/x:added",
		"echo x >build/kept; echo x >build/junk; echo x >src/new.o": "build/kept:modified",
	} {
		p := newProject(t, small+"mkdir build; echo a >build/kept; git add -f build/kept")
		s := p.take()
		p.sh(script)
		p.equal(p.files(p.reopen(s)), want)
	}
}

func TestASnapshotIgnoresWhatGitIgnores(t *testing.T) {
	p := newProject(t, `git init -q; mkdir -p app/inner app/.qed ../.config/git
		echo global >../.config/git/ignore; echo local >.git/info/exclude; printf '/app/above\r\n*.tmp\r\n' >.gitignore
		echo '!keep.tmp' >app/.gitignore; cd app/inner; git init -q; echo own >.gitignore`)
	p.dir += "/app"
	p.home = p.dir + "/.qed"
	s := p.reopen(p.take())
	p.sh("touch global local above a.tmp keep.tmp own .qed/journal inner/global inner/own inner/a.tmp ../outside")
	p.equal(p.files(s), "inner/a.tmp:added keep.tmp:added own:added")
}

func TestASnapshotRunsNothingOfTheUsersAndKeepsExactBytes(t *testing.T) {
	p := newProject(t, `
		printf '#!/bin/sh\necho "$0" >>%s/ran; tr a-z n-za-m\n' "$HOME" >../spy; chmod +x ../spy
		git init -q; git config --global core.autocrlf true; git config --global filter.spy.clean ~/spy
		printf 'a\r\nb\r\n' >crlf; echo secret >filtered; echo 'filtered filter=spy diff=spy' >.gitattributes`+commit+`
		echo x >stashed; git stash -qu; printf 'a\r\nb\r\n' >crlf; mkdir ../hooks
		for key in filter.spy.smudge diff.spy.textconv diff.external core.fsmonitor core.pager; do git config --global $key ~/spy; done
		for hook in reference-transaction post-index-change post-checkout; do cp ../spy ../hooks/$hook; done
		git config --global core.hooksPath ~/hooks; git config --global diff.noprefix true; rm ../ran`)
	for _, name := range []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_TRACE"} {
		t.Setenv(name, os.Getenv("HOME")+"/ran")
	}
	t.Setenv("GIT_EXTERNAL_DIFF", os.Getenv("HOME")+"/spy")
	before, repository := p.listing(false), p.listing(true)
	s := p.take()
	p.sh("printf 'a\nb\n' >crlf; echo other >filtered")
	if patch := p.diff(s); !strings.Contains(patch, "--- a/crlf\n") || !strings.Contains(patch, "-a\r\n") || !strings.Contains(patch, "-secret\n") {
		t.Errorf("patch:\n%s", patch)
	}
	p.undo(s)
	p.equal(p.listing(false), before)
	p.equal(p.listing(true), repository)
	p.sh("test ! -e ../ran")
}

func TestASnapshotSharesObjectsYetOutlivesTheRepository(t *testing.T) {
	for _, pack := range []string{"", "git gc -q"} {
		p := newProject(t, small+pack)
		before := p.listing(false)
		s := p.take()
		p.equal(p.sh("cd "+shellQuote(p.home)+"/snapshots/*/objects; find . -type f -links 1"), "./info/alternates\n")
		p.sh("rm -rf .git top src/a")
		p.undo(s)
		p.equal(p.listing(false), before)
	}
}

func TestASnapshotBorrowsAcrossFileSystems(t *testing.T) {
	p := newProject(t, small+"echo staged >staged; git add staged")
	home, err := os.MkdirTemp("/dev/shm", "qed")
	if err != nil {
		t.Skip("needs a second file system")
	}
	defer os.RemoveAll(home)
	if os.Link(p.dir+"/top", home+"/top") == nil {
		t.Skip("needs a second file system")
	}
	p.home = home
	s := p.take()
	p.sh("rm top; git gc -q")
	p.undo(s)
	p.sh("rm -rf .git staged; echo x >>top")
	p.undo(s)
	p.equal(p.sh("cat staged top"), "staged\ntop\nx\n")
}

func TestASnapshotSaysWhatIsMissing(t *testing.T) {
	p := newProject(t, "mkdir src; echo 123456789 >src/a; touch b c")
	for _, lim := range []limits{{3, 100, time.Minute}, {100, 9, time.Minute}, {100, 100, 0}} {
		if _, err := take(t.Context(), p.home, p.dir, lim); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%+v: %v", lim, err)
		}
	}
	p.equal(p.sh("ls "+shellQuote(p.home+"/snapshots")), "")

	s, discarded := p.take(), p.take()
	p.ok(discarded.Discard())
	for _, gone := range []*Snapshot{discarded, p.reopen(discarded), Open(p.home, p.dir, Baseline{}), Open(p.home, p.dir, Baseline{Version: 1, ID: ".."})} {
		if _, err := gone.PlanUndo(t.Context()); !errors.Is(err, ErrGone) {
			t.Errorf("%+v: %v", gone.Baseline(), err)
		}
	}
	t.Setenv("PATH", "")
	_, takeErr := Take(t.Context(), p.home, p.dir)
	_, undoErr := s.PlanUndo(t.Context())
	if !errors.Is(takeErr, git.ErrMissing) || !errors.Is(undoErr, git.ErrMissing) {
		t.Errorf("without git: %v; %v", takeErr, undoErr)
	}
}

func TestIdleStoresAreReclaimed(t *testing.T) {
	p := newProject(t, "echo a >a")
	age := func(id string, days int) {
		path := filepath.Join(p.home, storesFolder, id)
		p.ok(os.MkdirAll(path, 0o700))
		p.ok(os.Chtimes(path, time.Time{}, time.Now().AddDate(0, 0, -days)))
	}
	used, idle, needed := p.take(), p.take(), p.take()
	reclaim := func() {
		Reclaim(p.home, func() (map[string]bool, error) { return map[string]bool{needed.Baseline().ID: true}, nil })
	}
	age(needed.Baseline().ID, 31)
	age(used.Baseline().ID, 31)
	age(idle.Baseline().ID, 31)
	p.state(used)
	reclaim()
	p.state(p.reopen(needed))
	if _, err := p.reopen(idle).State(t.Context()); !errors.Is(err, ErrGone) {
		t.Errorf("the idle store: %v", err)
	}
	for i := range 60 {
		age(fmt.Sprint(i), 2)
	}
	reclaim()
	p.state(p.reopen(used))
	p.equal(strings.TrimSpace(p.sh("ls "+shellQuote(p.home+"/snapshots")+" | wc -l")), "50")
}

func TestStoreVersion1(t *testing.T) {
	p := newProject(t, "echo new >a; echo o >a.o; echo '*.o' >.gitignore")
	st := store(filepath.Join(p.home, storesFolder, "fixture"))
	p.ok(st.create("sha1"))
	p.ok(os.CopyFS(string(st), os.DirFS("testdata/store-v1")))
	s := Open(p.home, p.dir, Baseline{Version: 1, ID: "fixture"})
	p.equal(p.files(s), "a:modified")
	p.undo(s)
	p.equal(p.sh("cat a"), "old\n")
}

func TestAPatchQuotesNamesAsGitDoes(t *testing.T) {
	p := newProject(t, "echo a >café")
	s := p.take()
	p.sh("echo b >café")
	if patch := p.diff(s); !strings.Contains(patch, `--- "a/caf\303\251"`) {
		t.Errorf("patch:\n%s", patch)
	}
}
