package batch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/qed/qed/host/internal/background"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/headless"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/remote"
)

// send gives a command to a session in the item's worktree, and returns once its work has stopped.
// The session is a new one if id is empty. A Goal that stops short is no error, since its session tells of that.
func (b *Batch) send(ctx context.Context, item *Item, id, command string) error {
	// A session that a process has open can be reached only through that process.
	if b.InBackground || id != "" && journal.Held(b.Home, id) {
		return b.sendInBackground(ctx, item, id, command)
	}
	args := append(b.argsFor(item), "--prompt="+command)
	if id != "" {
		args = append(args, "--resume="+id)
	}
	cmd, err := another(ctx, args)
	if err != nil {
		return err
	}
	// A pipe would break if the batch were killed, and stop a Goal that could have gone on.
	log, err := os.CreateTemp("", "qed-batch-")
	if err != nil {
		return err
	}
	defer log.Close()
	if err := os.Remove(log.Name()); err != nil {
		return err
	}
	cmd.Stderr = log
	if err = b.plugin.Start(cmd); err == nil {
		err = cmd.Wait()
	}
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return nil
	case !exited:
		return err
	case !exit.Exited():
		return fmt.Errorf("its process died (%w)", exit)
	case exit.ExitCode() <= headless.ExitUsage:
		return errors.New(lastRemark(log))
	}
	return nil
}

// argsFor leaves the process in the user's folder, from which any path in the flags or the environment starts.
func (b *Batch) argsFor(item *Item) []string {
	return append(slices.Clone(b.Flags), "--worktree="+item.Name)
}

// another is qed again, apart from the terminal. Ctrl-C reaches it only through ctx, and so only once.
func another(ctx context.Context, args []string) (*exec.Cmd, error) {
	self, err := os.Executable()
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGINT) }
	return cmd, err
}

func (b *Batch) sendInBackground(ctx context.Context, item *Item, id, command string) (err error) {
	var client *remote.Client
	launch := background.Launch{Home: b.Home, Args: b.argsFor(item), OnlyArgs: true, Plugin: b.plugin}
	if id == "" {
		client, err = background.Start(launch)
	} else {
		client, err = background.Connect(ctx, id, launch)
	}
	if err != nil {
		return err
	}
	id = client.Info().ID
	quiet := headless.Options{Format: headless.Text, Stdout: io.Discard, Stderr: io.Discard}
	_, err = quiet.Deliver(client, event.Input{Text: command}, true)
	client.Leave()
	if err != nil {
		return err
	}
	waiting := func() { b.Tell(item, "waits for your answer; `qed attach "+id+"` shows the question") }
	if _, err := background.Wait(ctx, b.Home, id, waiting); err == nil {
		return nil
	}
	// The batch has been told to stop. A session that cannot be reached has stopped already.
	if client, err := remote.Dial(b.Home, id, remote.Hello{}); err == nil {
		defer client.Leave()
		_, _ = quiet.Deliver(client, event.Input{Text: "/goal pause"}, true)
	}
	return nil
}

// readyFile is the descriptor that a detached batch closes once it has claimed its items.
const readyFile = 3

// Detach starts qed with args, to outlive this process and its terminal, and returns where its output goes.
func Detach(home string, args []string) (pid int, logFile string, err error) {
	if err := remote.MayDrive(); err != nil {
		return 0, "", err
	}
	cmd, err := another(context.Background(), args)
	if err != nil {
		return 0, "", err
	}
	folder := filepath.Join(home, "batches")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return 0, "", err
	}
	log, err := os.CreateTemp(folder, time.Now().Format("20060102-150405")+"-*.log")
	if err != nil {
		return 0, "", err
	}
	defer log.Close()
	ready, inherited, err := os.Pipe()
	if err != nil {
		return 0, "", err
	}
	defer ready.Close()
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = log, log, []*os.File{inherited}
	err = cmd.Start()
	inherited.Close()
	if err != nil {
		return 0, "", err
	}
	if n, _ := ready.Read(make([]byte, 1)); n == 0 {
		return 0, "", fmt.Errorf("the batch did not start (%w): %s", cmd.Wait(), lastRemark(log))
	}
	return cmd.Process.Pid, log.Name(), nil
}

// Ready lets Detach return.
func Ready() {
	ready := os.NewFile(readyFile, "ready")
	_, _ = ready.WriteString("\n") // The batch goes on even if its starter has gone.
	ready.Close()
}

// lastRemark is the error that a headless run ended with.
func lastRemark(log *os.File) string {
	const tail, mark = 4 << 10, "\nqed: "
	text := make([]byte, tail)
	if info, err := log.Stat(); err == nil {
		n, _ := log.ReadAt(text, max(info.Size()-tail, 0))
		text = text[:n]
	}
	remarks := strings.Split("\n"+string(text), mark)
	return strings.TrimSpace(remarks[len(remarks)-1])
}
