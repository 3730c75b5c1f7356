package workspace

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A project is a real folder that tests change through a shell.
type project struct {
	testing.TB
	home, dir string
}

const commit = "\ngit init -q . && git add -A && git commit -qm work\n"

func newProject(t testing.TB, script string) *project {
	t.Helper()
	root := t.TempDir()
	t.Setenv("HOME", root)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	p := &project{t, filepath.Join(root, "qed's home"), filepath.Join(root, "work")}
	p.ok(os.WriteFile(root+"/.gitconfig", []byte("[user]\nname = t\nemail = t@example.com\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"), 0o600))
	p.ok(os.Mkdir(p.dir, 0o755))
	p.sh(script)
	return p
}

func (p *project) ok(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) sh(script string) string {
	p.Helper()
	cmd := exec.Command("sh", "-ec", "umask 022\n"+script)
	cmd.Dir = p.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.Fatalf("%s\n%v: %s", script, err, out)
	}
	return string(out)
}

// command runs script as a tool would, and returns when it ended.
func (p *project) command(script string) time.Time {
	p.Helper()
	p.sh(script)
	end := time.Now()
	Settle(end)
	return end
}

func (p *project) take() *Snapshot {
	p.Helper()
	s, err := Take(p.Context(), p.home, p.dir)
	p.ok(err)
	return s
}

func (p *project) reopen(s *Snapshot) *Snapshot { return Open(p.home, p.dir, s.Baseline()) }

func (p *project) state(s *Snapshot) State {
	p.Helper()
	st, err := s.State(p.Context())
	p.ok(err)
	return st
}

// files sums up the changes as "path:status ...".
func (p *project) files(s *Snapshot) string {
	p.Helper()
	files, err := s.Files(p.Context())
	p.ok(err)
	return summary(files)
}

func summary(files []File) string {
	var parts []string
	for _, f := range files {
		parts = append(parts, f.Path+":"+string(f.Status))
	}
	return strings.Join(parts, " ")
}

func (p *project) equal(got, want string) {
	p.Helper()
	if got != want {
		p.Fatalf("got:\n%s\nwant:\n%s", got, want)
	}
}

// listing spells out every file under dir but those of repositories, or only those.
func (p *project) listing(ofGit bool) string {
	p.Helper()
	var out strings.Builder
	p.ok(filepath.Walk(p.dir, func(path string, info os.FileInfo, err error) error {
		if err != nil || info.IsDir() || strings.Contains(path, "/.git/") != ofGit {
			return err
		}
		target, err := os.Readlink(path)
		data := []byte(target)
		if info.Mode().IsRegular() {
			data, err = os.ReadFile(path)
		}
		fmt.Fprintf(&out, "%q %v %q\n", path[len(p.dir):], info.Mode(), data)
		return err
	}))
	return out.String()
}

func (p *project) undo(s *Snapshot) Saved {
	p.Helper()
	plan, err := s.PlanUndo(p.Context())
	p.ok(err)
	saved, err := s.Undo(p.Context(), plan)
	p.ok(err)
	return saved
}

func (p *project) diff(s *Snapshot) string {
	p.Helper()
	var patch strings.Builder
	p.ok(s.Diff(p.Context(), &patch))
	return patch.String()
}
