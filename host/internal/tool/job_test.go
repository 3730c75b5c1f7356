package tool

import (
	"context"
	"strings"
	"syscall"
	"testing"
)

func (b *bench) background(command string) (id string) {
	return strings.Fields(b.run("run_shell_command", args{"command": command, "is_background": true}).Output)[1]
}

func TestWaitBlocksUntilTheJobEnds(t *testing.T) {
	b := newBench(t, nil)
	check(t, syscall.Mkfifo(b.path("go"), 0o600))
	const command = "echo one; read <go; echo two; exit 7"
	id := b.background(command)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, r := range []Result{
		b.run("shell_job", args{"id": id, "action": "output"}),
		b.run("shell_job", args{"id": id, "action": "wait", "timeout": 1}),
		b.prepare("shell_job", args{"id": id, "action": "wait"}).Run(cancelled),
	} {
		if r.ExitCode != nil || r.Command != "" || !strings.Contains(r.Output, "still running") || b.shell.Running() != 1 {
			t.Errorf("%+v", r)
		}
	}
	b.write("go", "\n")
	r := b.run("shell_job", args{"id": id, "action": "wait"})
	b.exits(r, 7, "one\ntwo\n")
	again := b.run("shell_job", args{"id": "last", "action": "stop"})
	if r.Command != command || r.Ended.IsZero() || !again.Ended.Equal(r.Ended) || b.shell.Running() != 0 {
		t.Errorf("%+v, then %+v", r, again)
	}
	b.exits(again, 7, "two\n")
}

func TestEveryWayOfStoppingAJob(t *testing.T) {
	for name, stop := range map[string]func(*bench){
		"stop":     func(b *bench) { b.run("shell_job", args{"id": "last", "action": "stop"}) },
		"StopJobs": func(b *bench) { b.shell.StopJobs() },
		"Close":    func(b *bench) { b.shell.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, nil)
			l := b.lifeline()
			id := b.background("echo before; " + holding + "; wait")
			l.started(1)
			stop(b)
			l.ended()
			b.fails("shell_job", args{"id": id, "action": "wait"}, "before\n[Stopped")
		})
	}
}

func TestAJobOutlivesItsCallButNotItsTimeout(t *testing.T) {
	b := newBench(t, nil)
	ctx, cancel := context.WithCancel(t.Context())
	b.prepare("run_shell_command", args{"command": "sleep 600", "is_background": true, "timeout": 50}).Run(ctx)
	cancel()
	if r := b.run("shell_job", args{"id": "last", "action": "wait"}); !r.TimedOut || r.ExitCode != nil {
		t.Errorf("%+v", r)
	}
}

func TestAnIDFromBeforeARestartNamesNoJob(t *testing.T) {
	old := newBench(t, nil).background("true")
	b := newBench(t, nil)
	b.background("true")
	b.fails("shell_job", args{"id": old, "action": "wait"}, "restart")
}

func TestJobsAreBounded(t *testing.T) {
	b := newBench(t, nil)
	first := b.background("sleep 600")
	for range mostRunning - 1 {
		b.background("sleep 600")
	}
	b.fails("run_shell_command", args{"command": "true", "is_background": true}, "limit")
	b.shell.StopJobs()
	for range mostJobs - mostRunning + 1 {
		b.exits(b.run("shell_job", args{"id": b.background("true"), "action": "wait"}), 0, "")
	}
	b.fails("shell_job", args{"id": first, "action": "output"}, "no job")
}
