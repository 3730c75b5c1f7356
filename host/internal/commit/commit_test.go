package commit

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/qed/qed/host/internal/git/gittest"
	"github.com/qed/qed/host/internal/workspace"
	"github.com/qed/qed/host/internal/worktree"
)

var must, says = gittest.Must, gittest.Says

// prove runs a shell line as the work of a Goal in dir, and takes the result as verified.
func prove(m *gittest.Machine, dir, line string) Work {
	m.T.Helper()
	snapshot, err := workspace.Take(m.T.Context(), m.Home, dir)
	must(m.T, err)
	m.Sh(dir, line)
	state, err := snapshot.State(m.T.Context())
	must(m.T, err)
	verdict := time.Now()
	workspace.Settle(verdict)
	return Work{Goal: "g1", Message: "Do it", Dir: dir, Snapshot: snapshot, Proof: workspace.Proof{Fingerprint: state.Fingerprint, At: verdict}}
}

func prepare(m *gittest.Machine, sub string) *worktree.Prepared {
	m.T.Helper()
	p, err := worktree.FindProject(m.T.Context(), m.Home, filepath.Join(m.Checkout, sub))
	must(m.T, err)
	w, err := p.Prepare(m.T.Context(), "fix", "")
	must(m.T, err)
	return w
}

func TestAWorktreeIsCommittedAsItWasProved(t *testing.T) {
	const before = `printf 'dist\n.env\n' > .gitignore; echo local > .worktreeinclude; echo 1 | tee a b > c; mkdir d; touch d/e dist; git add -f dist`
	for name, c := range map[string]struct {
		work    string
		want    []string
		leftOut []string
	}{
		"edits of every kind":       {"echo 2 > a; rm b; chmod +x c; rm -r d; ln -s a d; echo 2 > dist; touch 'new é'", []string{"M\ta", "D\tb", "M\tc", "A\td", "D\td/e", "M\tdist", "A\tnew é"}, nil},
		"newly ignored files":       {"echo deps >> .gitignore; mkdir deps; touch deps/x", []string{"M\t.gitignore"}, nil},
		"files that nobody saw":     {"echo dist > .gitignore; echo secret > .env", []string{"M\t.gitignore"}, []string{".env"}},
		"files committed by force":  {"echo 2 > a; echo secret > .env; git add -f .env local; git commit -qm mine", []string{"M\ta"}, nil},
		"edits hidden from git":     {"git update-index --assume-unchanged a; git update-index --skip-worktree b c; echo 2 | tee a > b; rm c", []string{"M\ta", "M\tb", "D\tc"}, nil},
		"a file dropped from git":   {"git rm -q --cached a; git commit -qm mine; echo 2 > a", []string{"M\ta"}, nil},
		"a repository inside":       {"git init -q inner; touch inner/x", []string{"A\tinner/x"}, nil},
		"work on another branch":    {"git checkout -q -b other; echo 2 > a; git commit -qam mine", []string{"M\ta"}, nil},
		"all of it already commits": {"echo 2 > a; git commit -qam mine", []string{"M\ta"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			m := gittest.New(t, before)
			m.Sh(m.Checkout, "touch local")
			w := prepare(m, "")
			work := prove(m, w.Dir, c.work)
			result, err := InWorktree(t.Context(), w.Worktree, work)
			must(t, err)
			m.Prints(m.Checkout, "git -c core.quotePath=false diff --no-renames --name-status main qed/fix", c.want...)
			m.Prints(w.Dir, "git log -1 --format=%B; git branch --show-current; git status -suno", "Do it", "", "Qed-Goal: g1", "", "qed/fix")
			again, err := InWorktree(t.Context(), w.Worktree, work)
			if err != nil || !again.Earlier || again.ID != result.ID || !slices.Equal(result.LeftOut, c.leftOut) {
				t.Errorf("first %+v, then %+v, %v", result, again, err)
			}
		})
	}
}

func TestASubFoldersGoalCommitsTheWholeWorktree(t *testing.T) {
	m := gittest.New(t, "mkdir web lib far; touch web/a lib/b far/c")
	m.Sh(m.Checkout, "git sparse-checkout set web lib")
	w := prepare(m, "web")
	_, err := InWorktree(t.Context(), w.Worktree, prove(m, w.Dir, "echo 2 | tee a new ../lib/b ../lib/new"))
	must(t, err)
	m.Prints(m.Checkout, "git diff --name-status main qed/fix", "M\tlib/b", "A\tlib/new", "M\tweb/a", "A\tweb/new")
}

func TestNothingIsCommittedThatWasNotProved(t *testing.T) {
	m := gittest.New(t, "touch a")
	w := prepare(m, "")
	if result, err := InWorktree(t.Context(), w.Worktree, prove(m, w.Dir, "true")); result.ID != "" || err != nil {
		t.Errorf("with no change: %+v, %v", result, err)
	}
	work := prove(m, w.Dir, "echo 2 > a")
	for _, afterwards := range []string{"touch late", "rm late; echo 3 > a"} {
		m.Sh(w.Dir, afterwards)
		_, err := InWorktree(t.Context(), w.Worktree, work)
		says(t, fmt.Sprint(err), "changed since the verdict")
	}
	m.Prints(m.Checkout, "git log --format=%s qed/fix", "first")
}

func TestACommitRunsNothingThatTheModelWrote(t *testing.T) {
	m := gittest.New(t, `git init -q ../lib; (cd ../lib; touch l; git add l; git commit -qm l); git -c protocol.file.allow=always submodule -q add ../lib`)
	m.Sh(m.Checkout, "git config core.hooksPath hooks")
	w := prepare(m, "")
	lease, err := w.Lease(t.Context())
	must(t, err)
	_, err = lease.EnterSandbox(t.Context())
	must(t, err)
	work := prove(m, w.Dir, `touch new; git add new; git commit -qm mine; mkdir hooks; printf '#!/bin/sh\ntouch ~/ran\n' > hooks/run; chmod +x hooks/run
		for hook in pre-commit post-commit reference-transaction post-index-change; do ln -s run hooks/$hook; done
		git config core.fsmonitor "$PWD/hooks/run"; git config filter.mine.clean "$PWD/hooks/run"; echo '* filter=mine' > .gitattributes`)
	_, err = InWorktree(t.Context(), w.Worktree, work)
	must(t, err)
	must(t, lease.End(t.Context()))
	m.Prints(m.Checkout, "test ! -e ~/ran; git log --format=%s qed/fix", "Do it", "mine", "first")

	work = prove(m, w.Dir, "echo 2 > lib/l")
	work.Goal = "g2"
	_, err = InWorktree(t.Context(), w.Worktree, work)
	says(t, fmt.Sprint(err), "the submodule lib has changes")
}

func TestACommitNeedsNoIdentityAndNoWorkingKey(t *testing.T) {
	m := gittest.New(t, "touch a")
	m.Sh(m.Checkout, "git config --global --remove-section user; git config user.useConfigOnly true; git config commit.gpgSign true; git config gpg.program false")
	result, err := InPlace(t.Context(), prove(m, m.Checkout, "echo 2 > a"))
	must(t, err)
	says(t, fmt.Sprint(result.Unsigned), "sign")
	m.Prints(m.Checkout, "git log -1 --format='%an %s'", "qed Do it")
}

func TestInPlaceTheUsersOwnChangesStayAsTheyWere(t *testing.T) {
	m := gittest.New(t, "mkdir web; cd web; seq 30 > shared; echo 1 | tee staged edited goal gone > later; cd ..")
	dir := filepath.Join(m.Checkout, "web")
	replace := func(line string) string {
		return "; sed 's/^" + line + "$/&!/' shared > ../.git/t; cat ../.git/t > shared"
	}
	m.Sh(dir, "echo 2 | tee staged edited > untracked"+replace("1")+"; git add staged shared"+replace("15"))
	work := prove(m, dir, "echo 2 | tee goal > new; rm gone"+replace("30"))
	m.Sh(dir, "echo 2 | tee later > newer")
	_, err := InPlace(t.Context(), work)
	must(t, err)

	m.Prints(dir, "git show --no-renames --format= --name-status", "M\tweb/goal", "D\tweb/gone", "A\tweb/new", "M\tweb/shared")
	m.Prints(dir, "git status -s", " M edited", " M later", "MM shared", "M  staged", "?? newer", "?? untracked")
	m.Prints(dir, "for at in HEAD ''; do git show $at:./shared | grep ! | xargs; done; grep ! shared | xargs", "30!", "1! 30!", "1! 15! 30!")
	if again, err := InPlace(t.Context(), work); err != nil || !again.Earlier {
		t.Errorf("a second time: %+v, %v", again, err)
	}
}

func TestInPlaceFilesGoThroughTheRepositorysFilters(t *testing.T) {
	m := gittest.New(t, `echo '* text' > .gitattributes; printf '1\r\n2\r\n' > a`)
	_, err := InPlace(t.Context(), prove(m, m.Checkout, `printf '1\r\n3\r\n' > a`))
	must(t, err)
	m.Prints(m.Checkout, "git show HEAD:a", "1", "3")
}

func TestInPlaceMakesAFirstCommit(t *testing.T) {
	m := gittest.New(t, "true")
	must(t, os.RemoveAll(filepath.Join(m.Checkout, ".git")))
	m.Sh(m.Checkout, "git init -q; touch mine")
	_, err := InPlace(t.Context(), prove(m, m.Checkout, "touch new"))
	must(t, err)
	m.Prints(m.Checkout, "git ls-tree --name-only HEAD; git status -s", "new", "?? mine")
}

func TestInPlaceRefusesAndChangesNothing(t *testing.T) {
	for name, c := range map[string]struct{ before, work, after, want string }{
		"the same line":     {"echo mine > a", "echo goal > a; touch b", "true", "uncommitted in a."},
		"an untracked file": {"echo mine > u", "echo goal >> u", "true", "uncommitted in u."},
		"an edit since":     {"true", "echo goal > a", "echo mine >> a", "changed since the verdict"},
		"a merge":           {"true", "echo goal > a", "git rev-parse HEAD > .git/MERGE_HEAD", "under way"},
		"a locked index":    {"true", "echo goal > a", "touch .git/index.lock", "index.lock"},
	} {
		t.Run(name, func(t *testing.T) {
			m := gittest.New(t, "echo 1 > a")
			m.Sh(m.Checkout, c.before)
			work := prove(m, m.Checkout, c.work)
			const look = "git rev-parse HEAD; git ls-files -s; cat a; ls .git"
			before := m.Sh(m.Checkout, c.after+"; "+look)
			_, err := InPlace(t.Context(), work)
			says(t, fmt.Sprint(err), c.want)
			m.Prints(m.Checkout, look, before)
		})
	}
}
