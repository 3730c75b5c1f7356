// Package notify runs the user's goals.notify command, to tell them that a Goal has stopped or a person is needed.
// Nothing waits for the command but the end of the session, and its failure is only a warning.
package notify

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/project"
)

// The values of "event".
const (
	stopped = "stopped"
	waiting = "waiting"
)

// A Notifier is safe for concurrent use.
type Notifier struct {
	Project              *project.Project
	SessionID, Workspace string
	Warn                 func(texts ...string)
	// Mask hides the keys in a text.
	Mask func(text string) string

	mu sync.Mutex
	// latest is closed when the latest command has ended.
	latest chan struct{}
}

// Stopped tells of a Goal that has just stopped. A failure is that of its commit or, with no Goal, of its set-up.
func (n *Notifier) Stopped(g *goal.Goal, failure error) { n.send(stopped, g, failure) }

// Waiting tells that work is held up by a question. The Goal may be nil.
func (n *Notifier) Waiting(g *goal.Goal) { n.send(waiting, g, nil) }

// send runs the command once the ones before it have ended, so that the user hears of things in their order.
func (n *Notifier) send(what string, g *goal.Goal, failure error) {
	c := n.Project.Config()
	if c.Notify == "" {
		return
	}
	fields := map[string]any{"event": what, "goal": g.Summary(), "session_id": n.SessionID, "workspace": n.Workspace}
	if failure != nil {
		fields["error"] = n.Mask(failure.Error())
	}
	input := plain.JSON(fields)
	n.mu.Lock()
	defer n.mu.Unlock()
	previous, done := n.latest, make(chan struct{})
	n.latest = done
	go func() {
		defer close(done)
		if previous != nil {
			<-previous
		}
		if err := run(c, append(input, '\n')); err != nil {
			n.Warn("The goals.notify command " + err.Error())
		}
	}()
}

// Wait returns when every command has ended.
func (n *Notifier) Wait() {
	n.mu.Lock()
	latest := n.latest
	n.mu.Unlock()
	if latest != nil {
		<-latest
	}
}

func run(c *project.Config, input []byte) error {
	ctx, cancel := context.WithTimeout(context.Background(), c.NotifyTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", c.Notify)
	// The command runs outside the sandbox, so a relative path in it must not lead to a file that the model can write.
	cmd.Dir = c.Home
	cmd.Stdin = bytes.NewReader(input)
	var output tail
	cmd.Stdout, cmd.Stderr = &output, &output
	// A timeout ends its children too. One that it leaves running on purpose is not waited for.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	switch err := cmd.Run(); {
	case ctx.Err() != nil:
		return fmt.Errorf("was stopped after %s (goals.notifyTimeoutSeconds)", c.NotifyTimeout)
	case err != nil && (cmd.ProcessState == nil || !cmd.ProcessState.Success()):
		return fmt.Errorf("failed (%w). %s", err, strings.TrimSpace(output.text))
	}
	return nil
}

// A tail keeps the end of what is written to it, which is where a command says why it failed.
type tail struct{ text string }

func (t *tail) Write(p []byte) (int, error) {
	const kept = 500
	t.text = plain.Tail(t.text+string(p), kept)
	return len(p), nil
}
