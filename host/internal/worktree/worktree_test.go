package worktree

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/qed/qed/host/internal/git/gittest"
)

var must, says = gittest.Must, gittest.Says

type machine struct{ *gittest.Machine }

func newMachine(t testing.TB, line string) machine { return machine{gittest.New(t, line)} }

func (m machine) project(dir string) *Project {
	m.T.Helper()
	p, err := FindProject(m.T.Context(), m.Home, dir)
	must(m.T, err)
	return p
}

func (m machine) prepare(name string) *Prepared {
	m.T.Helper()
	w, err := m.project(m.Checkout).Prepare(m.T.Context(), name, "")
	must(m.T, err)
	return w
}

func (m machine) lease(w *Prepared) *Lease {
	m.T.Helper()
	l, err := w.Lease(m.T.Context())
	must(m.T, err)
	return l
}

func (m machine) enterSandbox(w *Prepared) *Lease {
	m.T.Helper()
	l := m.lease(w)
	_, err := l.EnterSandbox(m.T.Context())
	must(m.T, err)
	return l
}

func notices(w *Prepared) string { return strings.Join(w.Notices, "\n") }

func TestAWorktreeStartsFromHeadAndNamesWhatIsLeftBehind(t *testing.T) {
	m := newMachine(t, "echo one > a")
	m.Sh(m.Checkout, "echo two > a; echo x > 'new file'; echo y > staged; git add staged")
	w := m.prepare("fix")
	says(t, notices(w), "new branch qed/fix", "not committed: a, staged, new file")
	m.Prints(w.Dir, "git branch --show-current; ls; cat a", "qed/fix", "a", "one")
	m.Prints(m.Checkout, "git branch --show-current; git status -s", "main", " M a", "A  staged", `?? "new file"`)

	m.Sh(w.Dir, "echo kept > b")
	again := m.prepare("fix")
	says(t, notices(again), "Back in")
	m.Prints(again.Dir, "cat b", "kept")
}

func TestASubFolderKeepsItsPlaceAndItsProject(t *testing.T) {
	m := newMachine(t, "mkdir -p web/app; touch web/app/a")
	m.Sh(m.Checkout, "mkdir uncommitted; git worktree add -q -b mine ../mine")
	for _, sub := range []string{"", "web/app", "uncommitted"} {
		project := filepath.Join(m.Checkout, sub)
		w, err := m.project(project).Prepare(t.Context(), "fix", "")
		must(t, err)
		if at := Locate(m.Home, w.Dir); w.Dir != filepath.Join(w.Root(), sub) || !exists(w.Dir) || at.Project != project || at.Branch != "qed/fix" {
			t.Errorf("from %q: %s is %+v", sub, w.Dir, at)
		}
		mine := filepath.Join(m.Checkout, "../mine", sub)
		if at := Locate(m.Home, mine); at.Project != project || at.Branch != "mine" || at.Worktree != nil {
			t.Errorf("the user's own %s is %+v", mine, at)
		}
	}
	// Every worktree of a project sees the same worktrees.
	for _, dir := range []string{m.prepare("fix").Dir, filepath.Join(filepath.Dir(m.Checkout), "mine")} {
		if list := m.project(dir).List(t.Context()); len(list) != 1 {
			t.Errorf("from %s there are %+v", dir, list)
		}
	}
}

func TestAFolderCannotClaimAProjectThatDoesNotKnowIt(t *testing.T) {
	m := newMachine(t, "true")
	m.Sh(m.Checkout, `git worktree add -q ../mine; mkdir ../copy ../forged ../forged/admin
		cp ../mine/.git ../copy/.git
		echo "gitdir: admin" > ../forged/.git; echo ../.git > ../forged/admin/gitdir; echo "$PWD/.git" > ../forged/admin/commondir`)
	for _, name := range []string{"copy", "forged"} {
		if dir := filepath.Join(filepath.Dir(m.Checkout), name); ProjectOf(m.Home, dir) != dir {
			t.Errorf("%s belongs to %s", dir, ProjectOf(m.Home, dir))
		}
	}
}

func TestIncludedFilesAreCopiedHoweverTheListWasSaved(t *testing.T) {
	for name, list := range map[string]string{
		"plain":  ".env\nconfig/\n",
		"bom":    "\ufeff.env\r\n# a comment\r\n\r\nconfig/",
		"dotted": "./.env \r./config/*\r",
		"utf-16": "\xff\xfe.\x00e\x00n\x00v\x00\n\x00c\x00o\x00n\x00f\x00i\x00g\x00",
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, "printf '.env\\nbuild\\n.worktreeinclude' > .gitignore")
			must(t, os.WriteFile(filepath.Join(m.Checkout, includeFile), []byte(list), 0o600))
			m.Sh(m.Checkout, "echo secret > .env; chmod 600 .env; touch build; mkdir config; echo local > config/dev; ln -s dev config/link")
			w := m.prepare("fix")
			m.Prints(w.Dir, "cat .env config/link; ls; ls -l .env | cut -c1-10", "secret", "local", "config", "-rw-------")
			if r, _ := w.read(); !slices.Equal(r.Included, []string{"config/dev", "config/link"}) {
				t.Errorf("never to be committed: %q", r.Included)
			}
		})
	}
}

const addSubmodule = `git init -q ../deep; (cd ../deep; echo deep > d; git add d; git commit -qm d)
	git init -q ../lib; (cd ../lib; echo lib > l; git add l; git -c protocol.file.allow=always submodule -q add ../deep; git commit -qm l)
	git -c protocol.file.allow=always submodule -q add ../lib vendor/lib
	git -c protocol.file.allow=always submodule -q update --init --recursive`

func TestSubmodulesComeFromTheCheckoutWithNoNetwork(t *testing.T) {
	m := newMachine(t, addSubmodule)
	before := m.Sh(m.Checkout, "rm -rf ../lib ../deep; cat .git/config")
	w := m.prepare("fix")
	m.Prints(w.Dir, "cat vendor/lib/l vendor/lib/deep/d; git status -s", "lib", "deep")
	m.Prints(w.Dir, "git submodule status --recursive | cut -c1,43- | cut -d'(' -f1 | tr -d ' '", "vendor/lib", "vendor/lib/deep")
	m.Prints(m.Checkout, "cat .git/config", before)

	m.Sh(w.Dir, "cd vendor/lib/deep; git commit -q --allow-empty -m mine; git branch mine; git checkout -q HEAD^")
	if loss := m.refusal("fix"); !slices.Equal(loss.Deleted, []string{"vendor/lib/deep/"}) {
		t.Errorf("a commit in a submodule: %+v", loss)
	}
	m.Sh(w.Dir, "git -C vendor/lib/deep branch -qD mine")
	m.remove("fix", Loss{})
}

func TestBadNamesAndPlacesAreRefused(t *testing.T) {
	for name, advice := range map[string]string{
		"": "fix-login", "..": "fix-login", "../up": "try up", "a b": "try a-b", "qed/x": "try x", "-x": "try x",
		"x.lock": "try x-lock", "a..b": "try a-b", ".state": "try state", strings.Repeat("n", 300): "try nnn",
	} {
		says(t, fmt.Sprint(CheckName(name)), advice)
	}
	must(t, errors.Join(CheckName("01_fix.v2-é"), CheckName("修复")))

	m := newMachine(t, "true")
	_, err := FindProject(t.Context(), m.Home, filepath.Dir(m.Checkout))
	says(t, fmt.Sprint(err), "needs a git repository")
	m.Sh(m.Checkout, "git checkout -q -b qed/here")
	_, err = m.project(m.Checkout).Prepare(t.Context(), "here", "")
	says(t, fmt.Sprint(err), "cannot make the worktree here", "my project")
	m.Sh(m.Checkout, "git checkout -q --orphan empty")
	_, err = m.project(m.Checkout).Prepare(t.Context(), "fix", "")
	says(t, fmt.Sprint(err), "commit something first")
	if list := m.project(m.Checkout).List(t.Context()); len(list) > 0 {
		t.Errorf("the refusals left %+v", list)
	}
}

func TestADeletedOrHalfMadeWorktreeIsMadeAgain(t *testing.T) {
	m := newMachine(t, "touch a")
	w := m.prepare("fix")
	m.Sh(w.Dir, `touch b; git add b; git commit -qm b; rm -rf "$PWD"`)
	m.Prints(m.prepare("fix").Dir, "ls", "a", "b")

	r, err := w.read()
	r.Ready = false
	must(t, errors.Join(err, w.write(r), os.Remove(filepath.Join(w.Dir, "a"))))
	m.Prints(m.prepare("fix").Dir, "ls; git worktree list | wc -l | tr -d ' '", "a", "b", "2")

	// A folder that the repository has forgotten may hold the only copy of some work.
	m.Sh(m.Checkout, "rm -r .git/worktrees")
	_, err = m.project(m.Checkout).Prepare(t.Context(), "fix", "")
	_, removeErr := m.project(m.Checkout).Remove(t.Context(), "fix", Loss{})
	says(t, fmt.Sprint(err, removeErr), "Its files are untouched", "so it is untouched")
	m.Prints(w.Dir, "ls", "a", "b")
}

func TestTheFirstRecordFormatIsStillRead(t *testing.T) {
	w := &Worktree{Name: "fix", folder: "testdata/format1"}
	r, err := w.read()
	if err != nil || !r.Ready || r.Port != 21345 || r.Included[0] != "local.cfg" || r.Submodules[0].Path != "lib" || r.Shared == "" {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestWorktreesMadeAtOnceEachGetAFreePortOfTheirOwn(t *testing.T) {
	m := newMachine(t, "touch a")
	leases := make([]*Lease, 6)
	var all sync.WaitGroup
	for i := range leases {
		all.Go(func() { leases[i] = m.lease(m.prepare(fmt.Sprint("w", i))) })
	}
	all.Wait()
	ports := map[int]bool{}
	for _, l := range leases {
		ports[l.Port] = true
		must(t, l.End(t.Context()))
	}
	if len(ports) != len(leases) {
		t.Errorf("the ports are %v", ports)
	}

	first := leases[0].Port
	l := m.lease(m.prepare("w0"))
	must(t, l.End(t.Context()))
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", first))
	must(t, err)
	defer listener.Close()
	if taken := m.lease(m.prepare("w0")); l.Port != first || taken.Port == first {
		t.Errorf("port %d became %d while free and %d while taken", first, l.Port, taken.Port)
	}
}

func TestTheSandboxesRepositorySendsHomeOnlyItsOwnBranch(t *testing.T) {
	m := newMachine(t, "echo one > a")
	w := m.prepare("fix")
	const look = "git rev-parse main; git tag; cat .git/config; ls .git/hooks"
	before := m.Sh(m.Checkout, look)
	l := m.enterSandbox(w)
	m.Prints(w.Dir, `echo two > a; git status -s; git commit -qam second; git log --format=%s main..; git branch -f main; git tag v1
		git config user.name Other; mkdir -p "$(git rev-parse --git-path hooks)"; touch "$(git rev-parse --git-path hooks)/pre-commit"`, " M a", "second")
	must(t, l.End(t.Context()))
	m.Prints(m.Checkout, look, before)
	m.Prints(m.Checkout, "git fsck --no-dangling; git for-each-ref --format='%(refname) %(subject)'", "refs/heads/main first", "refs/heads/qed/fix second")
	m.Prints(w.Dir, "git status -s; git config user.name", "Test")
}

func TestTheSandboxesCommitsOutliveACrashAndTheUsersOwnCommit(t *testing.T) {
	m := newMachine(t, "touch a")
	w := m.prepare("fix")
	l := m.enterSandbox(w)
	m.Sh(w.Dir, "git commit -q --allow-empty -m before-crash")
	release(l.lock)
	if list := m.project(m.Checkout).List(t.Context()); list[0].Unmerged != 1 || list[0].InUse {
		t.Errorf("after a crash: %+v", list)
	}

	l = m.enterSandbox(w)
	m.Sh(w.Dir, "git commit -q --allow-empty -m model; rm .git; git init -q")
	m.Sh(m.Checkout, "git update-ref refs/heads/qed/fix $(git commit-tree -m user -p qed/fix qed/fix^{tree})")
	must(t, l.End(t.Context()))
	m.Prints(w.Dir, "git log --format=%s; git for-each-ref --format='%(subject)' refs/qed", "user", "before-crash", "first", "model")
}

func (m machine) refusal(name string) Loss {
	m.T.Helper()
	_, err := m.project(m.Checkout).Remove(m.T.Context(), name, Loss{})
	unconfirmed, ok := errors.AsType[Unconfirmed](err)
	if !ok {
		m.T.Fatalf("removing %s: %v", name, err)
	}
	return unconfirmed.Loss
}

func (m machine) remove(name string, agreed Loss) Removed {
	m.T.Helper()
	removed, err := m.project(m.Checkout).Remove(m.T.Context(), name, agreed)
	must(m.T, err)
	if exists(m.project(m.Checkout).Dir(name)) {
		m.T.Errorf("%s is still there", name)
	}
	return removed
}

func TestRemovalDeletesOnlyAMergedBranch(t *testing.T) {
	m := newMachine(t, "echo .env | tee .gitignore > .worktreeinclude; echo secret > .env")
	m.Sh(m.prepare("merged").Dir, "git commit -q --allow-empty -m merged")
	m.Sh(m.prepare("unmerged").Dir, "git commit -q --allow-empty -m unmerged; git branch qed/stacked")
	m.Sh(m.Checkout, "git merge -q qed/merged")
	if m.remove("merged", Loss{}).BranchKept || !m.remove("unmerged", Loss{}).BranchKept {
		t.Error("the wrong branch was kept")
	}
	m.Prints(m.Checkout, "git branch; git worktree list | wc -l | tr -d ' '", "* main", "  qed/stacked", "  qed/unmerged", "1")
}

func TestRemovalLosesNothingUnasked(t *testing.T) {
	m := newMachine(t, "echo .env | tee .gitignore > .worktreeinclude; echo secret > .env; touch a hidden gone")
	w := m.prepare("fix")
	m.Sh(w.Dir, `echo staged > a; git add a; echo edited > a; rm gone; mkdir new; echo new > new/file; echo mine > .env
		git update-index --assume-unchanged hidden; echo unseen > hidden; git init -q inner; touch inner/x`)
	loss := m.refusal("fix")
	if got := fmt.Sprint(loss); got != "{[a gone hidden new/file] [.env inner/]}" {
		t.Errorf("the loss is %s", got)
	}
	m.Sh(w.Dir, "touch later")
	if _, err := m.project(m.Checkout).Remove(t.Context(), "fix", loss); !errors.As(err, new(Unconfirmed)) {
		t.Fatalf("with a file that came after the question: %v", err)
	}
	saved := m.remove("fix", m.refusal("fix")).SavedRefs[0]
	m.Prints(m.Checkout, "r="+saved+"; git show $r:a $r^:a $r:new/file $r:hidden", "edited", "staged", "new", "unseen")
}

func TestRemovalSavesCommitsThatAreOnNoBranch(t *testing.T) {
	m := newMachine(t, "touch a")
	w := m.prepare("fix")
	l := m.enterSandbox(w)
	m.Sh(w.Dir, `echo 1 > a; git stash -q -m old; echo 2 > a; git stash -q -m new
		git checkout -q -b side; git commit -q --allow-empty -m side; git checkout -q qed/fix`)
	_, err := m.project(m.Checkout).Remove(t.Context(), "fix", Loss{})
	says(t, fmt.Sprint(err), "a session is working")
	must(t, l.End(t.Context()))
	m.Sh(w.Dir, "git checkout -q --detach; git commit -q --allow-empty -m detached")
	m.remove("fix", Loss{})
	m.Prints(m.Checkout, "git for-each-ref --format='%(subject)' refs/qed | LC_ALL=C sort", "On qed/fix: new", "On qed/fix: old", "detached", "side")
}

// BenchmarkPrepare reports how long a worktree of 5,000 files takes to be ready, against git worktree add.
func BenchmarkPrepare(b *testing.B) {
	m := newMachine(b, `for d in $(seq 100); do mkdir d$d; for f in $(seq 50); do seq $d $((f+400)) > d$d/f$f; done; done
		echo .env | tee .gitignore > .worktreeinclude; touch .env`)
	m.Sh(m.Checkout, "git gc -q")
	var ours, gits time.Duration
	for i := 0; b.Loop(); i++ {
		began := time.Now()
		m.Sh(m.Checkout, fmt.Sprintf("git worktree add -q ../plain%d", i))
		gits += time.Since(began)
		began = time.Now()
		l := m.lease(m.prepare(fmt.Sprint("w", i)))
		ours += time.Since(began)
		must(b, l.End(b.Context()))
	}
	b.ReportMetric(float64(ours.Milliseconds())/float64(b.N), "ms/worktree")
	b.ReportMetric(float64(ours)/float64(gits), "x-git")
}
