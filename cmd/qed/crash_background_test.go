package main_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// The kills of this file are of one process among several: a background session, its starter, a batch or a client.
// A delay only chooses where a kill lands. What is asserted holds wherever that is.

func TestKillAnywhereInABackgroundBatchAndRunItAgain(t *testing.T) {
	files := []string{"-j", "2", "goals/a.md", "goals/b.md"}
	killAtEachGit(t, func(*backlog) []string {
		return append([]string{"batch", "--bg", "-y"}, files...)
	}, func(b *backlog, args []string) {
		b.runToTheEnd(args...)
		b.fail()
		table, _ := b.batch(0, strings.Join(files, " "))
		b.shows(table+b.fail(), `^a +complete`, `^b +complete`, `^map\[\]$`)
		b.shows(b.sh("git log --format=%s --name-only main..qed/a; git log --format=%s --name-only main..qed/b"),
			`\AMake the file a.out\n\na.out\nMake the file b.out\n\nb.out\n\z`)
	})
}

func TestKillAnywhereInABackgroundRunInANewWorktree(t *testing.T) {
	killAtEachGit(t, func(b *backlog) []string {
		b.sh("echo local | tee .worktreeinclude > local")
		return []string{"--bg", "--worktree", "a", "-y", "--report", "../receipt.md", "-p", "/goal --check 'test -e local' --file goals/a.md"}
	}, func(b *backlog, args []string) {
		if b.onlySession() == "" {
			b.runToTheEnd(args...)
		}
		// It is given no flags, so the session must have kept them.
		b.finishWith(b.onlySession(), "send", b.onlySession(), "/goal resume")
		b.shows(b.sh("git log --format=%s --name-only main..qed/a; cat ../receipt.md"), `\AMake the file a.out\n\na.out\n#`, `The file is there`)
	})
}

func TestKillAnywhereInADetach(t *testing.T) {
	victims := []string{"the REPL as it lets go", "the REPL as the new process starts", "the new process"}
	killAtDelays(t, victims, 20*time.Millisecond, func(b *backlog, victim string, delay time.Duration) {
		family := b.newFamily()
		repl := family.adopt(b.command("-y"))
		terminal, ready := b.startInTerminal(repl)
		<-ready
		fmt.Fprint(terminal, "/goal --file goals/a.md\r")
		b.awaitBegun("a")
		id := b.onlySession()
		fmt.Fprint(terminal, "/detach\r")

		holder := repl.Process.Pid
		if victim != victims[0] {
			must(b.t, eventually("the new process has the session", func() bool {
				// The file is empty for a moment.
				text, _ := os.ReadFile(filepath.Join(b.qedHome, "sessions", id+".lock"))
				holder, _ = strconv.Atoi(string(text))
				return holder != 0 && holder != repl.Process.Pid
			}))
		}
		time.Sleep(delay)
		if victim == victims[2] {
			must(b.t, syscall.Kill(holder, syscall.SIGKILL))
		} else {
			_ = repl.Process.Kill() // It may have left already.
		}
		_ = repl.Wait() // How it ended depends on where the kill landed.
		b.sh("touch ~/go")
		family.awaitEnd()
		b.finishWith(id, "--bg", "-c", "-y")
		b.auditOneUnpausedGoal()
	})
}

func TestKillAnywhereInAClientAndTheGoalGoesOn(t *testing.T) {
	victims := []string{"attach", "send", "wait", "attach after a crash", "send after a crash", "wait beside a crash"}
	killAtDelays(t, victims, 60*time.Millisecond, func(b *backlog, victim string, delay time.Duration) {
		family := b.newFamily()
		b.finish(0, family.adopt(b.command("--bg", "-y", "-p", "/goal --file goals/a.md")))
		b.awaitBegun("a")
		id := b.onlySession()
		if strings.HasSuffix(victim, "after a crash") {
			must(b.t, syscall.Kill(b.processOf(id), syscall.SIGKILL))
			b.beside(1, "wait", id)
		}

		args := []string{strings.Fields(victim)[0], id}
		if args[0] == "send" {
			args = append(args, "use tabs")
		}
		client := family.adopt(b.command(args...))
		b.startInTerminal(client)
		time.Sleep(delay)
		if victim == "wait beside a crash" {
			must(b.t, syscall.Kill(b.processOf(id), syscall.SIGKILL))
			must(b.t, b.judge(1, client.Wait(), ""))
		} else {
			_, _ = client.Process.Kill(), client.Wait() // A send may have ended already.
		}
		b.sh("touch ~/go")
		family.awaitEnd()
		if !strings.HasSuffix(victim, "a crash") {
			b.beside(0, "wait", id)
		}
		b.finishWith(id, "send", id, "/goal resume")
		b.auditOneUnpausedGoal()
		b.shows(b.sh("ls $QED_HOME/run"), `!\.proof$`, `!\.sock$`)
	})
}

func TestKillAnywhereInANotificationAndLoseNoWork(t *testing.T) {
	t.Parallel()
	b := newBacklog(t, "a")
	b.lay(filepath.Join(b.qedHome, "settings.json"),
		`{"goals": {"notify": "cat >> told; until rm killed; do sleep 0.02; done", "notifyTimeoutSeconds": 600}}`)
	killWhileTelling := func(event string, args ...string) {
		family := b.newFamily()
		b.finish(0, family.adopt(b.command(args...)))
		must(t, eventually("the user is being told", func() bool {
			told, _ := os.ReadFile(filepath.Join(b.qedHome, "told"))
			return bytes.Contains(told, []byte(`"event":"`+event+`"`))
		}))
		must(t, syscall.Kill(b.processOf(b.onlySession()), syscall.SIGKILL))
		b.sh("touch $QED_HOME/killed")
		family.awaitEnd()
	}
	killWhileTelling("waiting", "--bg", "--worktree", "a", "-p", "/goal --file goals/a.md")
	b.beside(1, "wait", b.onlySession())
	killWhileTelling("stopped", "--bg", "-c", "-y")
	b.beside(0, "wait", b.onlySession())
	b.shows(b.filesOn("qed/a")+"\n"+b.sh("cat $QED_HOME/told"), `\Aa.out\n.*"waiting".*\n.*"stopped".*"complete".*\n\z`)
}

// killAtDelays takes the victims in turn, each with a seeded delay and a Goal whose command waits for the file "go".
func killAtDelays(t *testing.T, victims []string, longest time.Duration, kill func(b *backlog, victim string, delay time.Duration)) {
	t.Helper()
	t.Parallel()
	random := rand.New(rand.NewPCG(*crashSeed, 0))
	for i := range *crashKills / 8 {
		victim, delay := victims[i%len(victims)], time.Duration(random.Int64N(int64(longest)))
		t.Run(fmt.Sprintf("%03d_%s", i, victim), func(t *testing.T) {
			t.Parallel()
			b := newBacklog(t, "a")
			b.hold()
			kill(b, victim, delay)
		})
	}
}

// startInTerminal returns the keyboard, and a channel that is closed once a REPL reads it or the program has ended.
func (m *machine) startInTerminal(cmd *exec.Cmd) (keyboard io.Writer, ready <-chan struct{}) {
	m.t.Helper()
	cmd.Env = append(cmd.Env[:len(cmd.Env):len(cmd.Env)], "TERM=xterm")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 200})
	must(m.t, err)
	m.t.Cleanup(func() { terminal.Close() })
	prompted := make(chan struct{})
	go func() {
		// A terminal ends with an error, and one that nobody reads would hold the program up.
		screen := bufio.NewReader(terminal)
		_, _ = screen.ReadString('>')
		close(prompted)
		_, _ = io.Copy(io.Discard, screen)
	}()
	return terminal, prompted
}

// runToTheEnd runs the program, and waits for all that it has started in the background.
func (b *backlog) runToTheEnd(args ...string) {
	b.t.Helper()
	family := b.newFamily()
	b.finish(0, family.adopt(b.command(args...)))
	family.awaitEnd()
}

// finishWith resumes a session whose Goal is not done, as its user would, after which it must be.
func (b *backlog) finishWith(id string, resume ...string) {
	b.t.Helper()
	if b.command("wait", id).Run() == nil {
		resume = []string{"send", id, "/goal"} // A receipt that the kill cut off is written now.
	}
	b.runToTheEnd(resume...)
	b.beside(0, "wait", id)
}

// auditOneUnpausedGoal holds that the kill neither paused the Goal nor made another of it, and doubled no message.
func (b *backlog) auditOneUnpausedGoal() {
	b.t.Helper()
	b.onlySession()
	records := decodeLines[storedRecord](b.t, b.sessionFile())
	messages := 0
	for _, r := range records {
		if r.Kind == "goal" && (r.Goal.ID != lastGoal(records).ID || r.Goal.Status == "paused") {
			b.t.Errorf("the journal has the Goal %v, and ends with %v", r.Goal, lastGoal(records))
		}
		if r.Kind == "user" && r.Text == "use tabs" {
			messages++
		}
	}
	if messages > 1 {
		b.t.Errorf("the message came %d times", messages)
	}
	b.shows(b.sh("ls"), `^a.out$`)
}
