package workspace

import (
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"
)

const (
	original = `
mkdir -p src was-folder gone/deep
for f in src/a src/b renamed was-file was-folder/x gone/deep/x to-link run.sh staged -rf 'sp ace' "it's" 'q"\x' 'é$(x)' 'new
line'; do echo "$f." >./"$f"; done
printf 'a\r\nb\r\n' >crlf; printf '\0\1\2' >binary; printf 'no newline' >bare; : >empty
ln -s src/a link; ln -s nowhere dangling; echo '*.log' >.gitignore
`
	usersWork = "\necho mine >>src/b; echo mine >untracked; echo mine >>staged; echo log >a.log\n"
	edits     = `
for f in src/a src/b untracked staged -rf 'sp ace' "it's" 'q"\x' 'é$(x)' 'new
line' empty; do echo more >>./"$f"; done
mv renamed moved; chmod +x run.sh; printf 'a\r\nc\r\n' >crlf; printf '\0\3' >binary; printf 'still none' >bare
rm -r link dangling to-link was-file was-folder gone
ln -s src/b link; echo file >dangling; ln -s src to-link; mkdir was-file; echo x >was-file/x; echo x >was-folder
mkdir -p new/deep; echo x >new/deep/x; : >new/empty
`
)

// layouts are the places that a workspace is found in. dir is relative to where the script ran.
var layouts = []struct{ name, script, dir string }{
	{"no repository", original, ""},
	{"a repository", original + commit, ""},
	{"packed", original + commit + "git gc -q", ""},
	{"sha256", original + "git init -q --object-format=sha256" + commit, ""},
	{"no commit yet", original + "git init -q; git add src", ""},
	{"a subfolder", "echo x >outside; mkdir -p a/b; (cd a/b" + original + ")" + commit, "/a/b"},
	{"an ignored subfolder", "echo '*' >.gitignore; git init -q; mkdir a; cd a" + original, "/a"},
	{"a linked worktree", "mkdir main; cd main" + original + commit + "git worktree add -q ../linked", "/linked"},
	{"a nested repository", original + "(cd src" + commit + "); git init -q; git add .gitignore", ""},
	{"a broken repository", original + commit + "echo junk >.git/index", ""},
}

func TestAnUndoCanBeUndone(t *testing.T) {
	for _, l := range layouts {
		t.Run(l.name, func(t *testing.T) {
			p := newProject(t, l.script)
			p.dir += l.dir
			p.sh(usersWork + "chmod 600 untracked")
			before, repository := p.listing(false), p.listing(true)
			s := p.reopen(p.take())
			p.sh(edits + "chmod 640 src/a; ln src/a hard")
			after := p.listing(false)

			saved := p.undo(s)
			p.equal(p.listing(false), before)
			p.equal(p.listing(true), repository)
			p.sh("test ! -e new; echo later >>src/a; cd /; " + saved.Command)
			p.equal(p.listing(false), after)
			p.equal(p.sh("cat "+shellQuote(saved.Dir)+"/replaced.*/src/a"), "src/a.\nlater\n")
		})
	}
}

func TestDiffApplies(t *testing.T) {
	for _, l := range layouts[:len(layouts)-1] {
		t.Run(l.name, func(t *testing.T) {
			p := newProject(t, l.script)
			p.dir += l.dir
			p.sh(usersWork)
			s := p.take()
			p.equal(p.diff(s), "")
			p.sh(edits)
			after := p.listing(false)
			p.ok(os.WriteFile(p.home+"/patch", []byte(p.diff(s)), 0o600))
			p.undo(s)
			p.sh("git apply " + shellQuote(p.home+"/patch"))
			p.equal(p.listing(false), after)
		})
	}
}

func TestUndoLeavesWhatWasIgnored(t *testing.T) {
	p := newProject(t, "printf '.env\n*.o\n' >.gitignore; echo key >.env; echo a >a"+commit)
	s := p.take()
	p.sh("rm .gitignore a; mkdir a out; echo o >a/x.o; echo o >out/x.o; echo c >out/x.c")
	plan, err := s.PlanUndo(t.Context())
	p.ok(err)
	p.equal(summary(plan.Files), ".gitignore:deleted a:deleted out/x.c:added")
	saved, err := s.Undo(t.Context(), plan)
	if err == nil || !strings.Contains(err.Error(), "1 of 3 files") || saved.Command == "" {
		t.Errorf("with a folder in a file's way: %+v, %v", saved, err)
	}
	p.equal(p.sh("cat .env a/x.o out/* .gitignore"), "key\no\no\n.env\n*.o\n")
}

func TestUndoTouchesNothingUnlessSure(t *testing.T) {
	p := newProject(t, small)
	s := p.take()
	p.sh("echo x >top")
	plan, err := s.PlanUndo(t.Context())
	p.ok(err)
	p.sh("echo y >top")
	if _, err := s.Undo(t.Context(), plan); !errors.Is(err, ErrChanged) {
		t.Errorf("after a later edit: %v", err)
	}
	p.sh("echo x >top; : >" + shellQuote(p.home+"/undo"))
	if _, err := s.Undo(t.Context(), plan); err == nil || !strings.Contains(err.Error(), "could not be saved") {
		t.Errorf("with nowhere to save: %v", err)
	}
	p.equal(p.sh("cat top"), "x\n")
}

func TestLargeFilesAreWatchedButNotKept(t *testing.T) {
	p := newProject(t, "echo a >a; : >big")
	p.ok(os.Truncate(p.dir+"/big", maxFileBytes+1))
	s := p.take()
	p.equal(p.files(s), "")
	p.sh("echo x >>big; echo b >a")
	p.equal(strings.SplitN(p.diff(s), "\n", 2)[0], "# Not in this patch: big (modified; over 64 MiB)")
	p.undo(s)
	p.equal(p.files(s), "big:modified")
}

func TestUndoLeavesTheOnlyCopyOfAMovedFile(t *testing.T) {
	p := newProject(t, "echo '.env*' >.gitignore; echo key >.env; echo other >.env2; echo a >a; echo b >b; : >big; : >gone")
	p.ok(os.Truncate(p.dir+"/big", maxFileBytes+1))
	p.ok(os.Truncate(p.dir+"/gone", maxFileBytes+1))
	s := p.reopen(p.take())
	p.sh("mv .env config.env; mv big data; echo x >>data; mv a a2; mv b b2; mv .env2 b; rm gone; echo new >new")
	plan, err := s.PlanUndo(t.Context())
	p.ok(err)
	p.equal(summary(plan.Skipped), "b:modified b2:added big:deleted config.env:added data:added gone:deleted")
	p.equal(plan.Skipped[4].Note, "moved from big, which is not restored, so it may be the only copy")
	p.undo(s)
	p.equal(p.sh("ls; cat config.env b b2"), "a\nb\nb2\nconfig.env\ndata\nkey\nother\nb\n")
}

func TestUnreadableFilesAreLeftAlone(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can read everything")
	}
	p := newProject(t, "mkdir shut; echo x >shut/x; echo x >secret; echo x >a; chmod 0 shut secret")
	s := p.take()
	p.equal(p.files(s), "")
	p.sh("chmod 700 shut secret; chmod 0 a")
	plan, err := s.PlanUndo(t.Context())
	p.ok(err)
	p.equal(summary(plan.Files)+"|"+summary(plan.Skipped), "|a:modified secret:modified shut/x:added")
}

func TestUndoRestoresNamesThatAreNotUTF8(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems refuse such names")
	}
	p := newProject(t, "echo a >'caf\xe9'; mkfifo pipe")
	s := p.reopen(p.take())
	p.sh("echo b >'caf\xe9'")
	p.equal(p.files(s), `"caf\xe9":modified`)
	p.sh(p.undo(s).Command + "; test -p pipe; grep -q b caf*")
}

func TestUndoSaysHowToGoBackBeforeItTouchesAFile(t *testing.T) {
	p := newProject(t, small)
	s := p.take()
	p.sh("echo mine >top")
	plan, err := s.PlanUndo(t.Context())
	p.ok(err)
	var then string
	plan.OnSaved = func(saved Saved) { then = p.sh("cat top " + shellQuote(saved.Dir+"/files/top")) }
	_, err = s.Undo(t.Context(), plan)
	p.ok(err)
	p.equal(then, "mine\nmine\n")
}
