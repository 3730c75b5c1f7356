package shell

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// granting is a sandbox that differs from another only in what it says it grants.
type granting string

func (granting) Start(cmd *exec.Cmd) error { return cmd.Start() }
func (granting) Env() []string             { return nil }
func (g granting) Grants() string          { return string(g) }

func TestASpareRunsOnlyWhatAFreshShellWouldRunAlike(t *testing.T) {
	var r Runner
	defer r.Close()
	c := Command{Dir: filepath.Join(t.TempDir(), "dir"), Env: []string{"LANG=C.UTF-8", "PATH=" + os.Getenv("PATH")}, Keep: 100}
	check(t, os.Mkdir(c.Dir, 0o700))
	run := func(line, want string, bySpare bool) {
		t.Helper()
		spare := r.spare
		c.Line = line
		p, err := r.Start(c)
		check(t, err)
		r.wg.Wait()
		if got, used := p.Output(c.Keep), spare != nil && spare.cmd.Process.Pid == p.session; got != want || used != bySpare {
			t.Errorf("%.40q printed %q, want %q; by the spare: %v, want %v", line, got, want, used, bySpare)
		}
	}
	run("echo first", "first\n", false)
	run(" printf %s '\\ \t*\x01\x7fé\n' \"$LC_ALL$qed_last$#\"; cat\n #\xc3", "\\ \t*\x01\x7fé\n0", true)
	run("echo long #"+strings.Repeat("x", maxLateArgument), "long\n", false)
	run("", "", false)

	c.Env = append(c.Env, "A=env")
	run("echo $A", "env\n", false)
	c.Wrap = func(argv []string) []string { return append([]string{"env", "A=wrap"}, argv...) }
	run("echo $A", "wrap\n", false)
	run("echo $A", "wrap\n", true)

	c.Sandbox = granting("a folder")
	run("echo confined", "confined\n", false)
	run("echo confined", "confined\n", true)
	c.Sandbox = granting("another of the same name")
	run("echo regranted", "regranted\n", false)
	c.Sandbox = nil
	run("echo free", "free\n", false)

	check(t, os.Remove(c.Dir))
	check(t, os.MkdirAll(filepath.Join(c.Dir, "new"), 0o700))
	run("ls", "new\n", false)

	check(t, r.spare.cmd.Process.Kill())
	_, err := r.spare.cmd.Process.Wait()
	check(t, err)
	run("echo killed", "killed\n", false)
}

func TestAShellThatIsNeverReleasedRunsNothing(t *testing.T) {
	var r Runner
	defer r.Close()
	check(t, r.prepare())
	c, argv := Command{Dir: t.TempDir()}, []string{r.bash, "-c", "mkdir ran"}
	r.keepSpare(c, argv)
	if !r.spare.accept(holder(r.bash, c, argv), nil) {
		t.Fatal("the spare refused its command")
	}
	check(t, r.spare.input.Close()) // as when the host dies
	_ = r.spare.cmd.Wait()
	if _, err := os.Stat(filepath.Join(c.Dir, "ran")); err == nil {
		t.Error("the command ran")
	}
}
