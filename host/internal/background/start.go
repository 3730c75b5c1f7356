package background

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/qed/qed/host/internal/headless"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/remote"
	"github.com/qed/qed/host/internal/worktree"
	"github.com/qed/qed/plugins"
)

// Flag makes qed the process of a background session. It is not for users.
const Flag = "as-background"

const (
	pollTime = 50 * time.Millisecond
	// askTime is how often Wait asks a session for its state. That wakes its process, which a look at its lock does not.
	askTime = time.Second
	// changeoverTime is how long a session may be held by a process that does not listen, as one is while it closes.
	changeoverTime = 15 * time.Second
)

// A Launch says how to start a session in the background.
type Launch struct {
	Home string
	// Dir is where qed starts, and Args are its flags. They may name a session to resume.
	Dir  string
	Args []string
	// OnlyArgs keeps a stopped session from getting back the choices that it last had in the background.
	OnlyArgs bool
	// Hello is how to connect to it.
	Hello remote.Hello
	// Notices, if not nil, gets what qed says as it starts, such as warnings about the settings.
	Notices io.Writer
	// Plugin, if not nil, spares the session a plugin of its own.
	Plugin *plugins.Shared
}

// Start starts a session and connects to it. It runs on, alone, for as long as it has work.
func Start(l Launch) (*remote.Client, error) {
	if err := remote.MayDrive(); err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, append(l.Args, "--"+Flag)...)
	cmd.Dir = l.Dir
	// In a session of its own, it gets neither the terminal's hang-up nor its Ctrl-C.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// It waits for its first client until its input is closed.
	holdOpen, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	defer holdOpen.Close()
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer output.Close()
	cmd.Stdout, cmd.Stderr = input, input
	err = l.Plugin.Start(cmd)
	input.Close()
	if err != nil {
		return nil, fmt.Errorf("cannot start qed in the background: %w", err)
	}

	said, id := awaitReady(output)
	if id == "" {
		return nil, failure(cmd.Wait(), said)
	}
	// This keeps a long-lived caller from collecting dead children. It ends with the child or with this process.
	go func() { _, _ = cmd.Process.Wait() }()
	if l.Notices != nil {
		fmt.Fprint(l.Notices, said)
	}
	return remote.Dial(l.Home, id, l.Hello)
}

// readyMark starts the last line that the process prints, and is followed by its session's id.
const readyMark = "\x00ready "

func awaitReady(output io.Reader) (said, id string) {
	lines := bufio.NewReader(output)
	for {
		line, err := lines.ReadString('\n')
		if id, ready := strings.CutPrefix(line, readyMark); ready {
			return said, strings.TrimSpace(id)
		}
		said += line
		if err != nil {
			return said, ""
		}
	}
}

// failure is the error of a process that ended before it was ready, in the words that it printed.
func failure(ended error, said string) error {
	said = strings.TrimPrefix(strings.TrimSpace(said), "qed: ")
	if exit, ok := errors.AsType[*exec.ExitError](ended); ok && exit.ExitCode() == headless.ExitUsage {
		return refusal.New("%s", said)
	}
	return fmt.Errorf("the background session did not start (%w): %s", ended, said)
}

// Connect connects to a stored session. One that no process has is started in the background, with the choices
// that it last had there, and l.Args after them.
func Connect(ctx context.Context, id string, l Launch) (*remote.Client, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, changeoverTime,
		refusal.New("session %s is in use by a qed that cannot be reached; it may be an older one", id))
	defer cancel()
	for {
		client, err := remote.Dial(l.Home, id, l.Hello)
		if !errors.Is(err, remote.ErrNotListening) {
			return client, err
		}
		if !journal.Held(l.Home, id) {
			client, err = revive(id, l)
			// Another process may have got there first, and is then the one to connect to.
			if err == nil || !journal.Held(l.Home, id) {
				return client, err
			}
		}
		if err := pause(ctx); err != nil {
			return nil, err
		}
	}
}

func revive(id string, l Launch) (*remote.Client, error) {
	l.Dir = journal.WorkspaceOf(l.Home, id)
	if worktree.IsRemoved(l.Home, l.Dir) {
		return nil, refusal.New("the worktree of session %s has been removed; `qed -r %[1]s -p '/goal report'` still prints its receipt", id)
	}
	if _, err := os.Stat(l.Dir); l.Dir != "" && err != nil {
		return nil, refusal.New("the folder of session %s is gone: %s. If it has moved, run `qed --resume %[1]s` there", id, l.Dir)
	}
	var kept Choices
	if !l.OnlyArgs {
		kept = storedChoices(l.Home, id)
	}
	l.Args = slices.Concat(kept.Args(), l.Args, []string{"--resume", id})
	return Start(l)
}

func pause(ctx context.Context) error {
	select {
	case <-time.After(pollTime):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Wait returns a session as it is stored, once it has nothing left to do or no process has it.
// It calls waiting each time that the session comes to wait for a person.
func Wait(ctx context.Context, home, id string, waiting func()) (journal.Listing, error) {
	var before remote.State
	var asked time.Time
	for {
		// A session that has stored nothing yet holds no lock, and only its answer shows that it is there.
		if held := journal.Held(home, id); !held || time.Since(asked) >= askTime {
			state := remote.Peek(home, id)
			if state == remote.Idle || state == "" && !held {
				return journal.Describe(home, id), nil
			}
			if state == remote.Waiting && before != state {
				waiting()
			}
			before, asked = state, time.Now()
		}
		if err := pause(ctx); err != nil {
			return journal.Listing{}, err
		}
	}
}
