package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/qed/qed/host/internal/refusal"
)

// tryLock returns nil if another holds the lock. It gives the file itself, so that git can inherit it.
func tryLock(path string, how int) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(f.Fd()), how|unix.LOCK_NB); err == nil {
		return f, nil
	}
	f.Close()
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, nil
	}
	return nil, err
}

func waitForLock(ctx context.Context, path string) (*os.File, error) {
	for {
		if f, err := tryLock(path, unix.LOCK_EX); f != nil || err != nil {
			return f, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// release unlocks before it closes, since a process that git left behind, such as a signing agent, shares the file.
func release(lock *os.File) {
	_ = unix.Flock(int(lock.Fd()), unix.LOCK_UN)
	lock.Close()
}

// inUse reports whether any process works in the worktree.
func (e *edit) inUse() bool {
	lock, _ := tryLock(e.state(".lock"), unix.LOCK_EX)
	if lock != nil {
		release(lock)
	}
	return lock == nil
}

// A Lease keeps a worktree from being removed while a session works in it.
type Lease struct {
	*Worktree
	// Port was free when the first of the present leases was taken, and no other worktree has it.
	Port     int
	lock     *os.File
	included []string
}

// IsIncluded reports whether a file was copied in by .worktreeinclude, and is kept out of commits for that reason alone.
func (l *Lease) IsIncluded(path string) bool {
	return slices.Contains(l.included, strings.TrimPrefix(path, l.Root()+"/"))
}

// Lease takes a lease, which the caller must end.
func (w *Worktree) Lease(ctx context.Context) (*Lease, error) {
	l := &Lease{Worktree: w}
	err := w.edit(ctx, func(e *edit) (err error) {
		if !e.Ready {
			return refusal.New("the worktree %s is gone; --worktree %[1]s makes it again", w.Name)
		}
		if !e.inUse() {
			if err := errors.Join(e.leaveSandbox(ctx), e.choosePort()); err != nil {
				return err
			}
		}
		l.Port, l.included = e.Port, e.Included
		l.lock, err = tryLock(e.state(".lock"), unix.LOCK_SH)
		return err
	})
	if err != nil {
		return nil, err
	}
	return l, nil
}

// Claim keeps other batches from starting a Goal in the worktree until it is given up. It returns nil if one has it.
func (w *Worktree) Claim() (giveUp func()) {
	lock, err := tryLock(w.state(".claim"), unix.LOCK_EX)
	switch {
	case err != nil:
		return func() {} // Making the worktree will meet the same error, and report it.
	case lock == nil:
		return nil
	}
	return func() { release(lock) }
}

// End gives the lease up. The last one to end brings home what was committed in the sandbox.
func (l *Lease) End(ctx context.Context) error {
	release(l.lock)
	return l.edit(ctx, func(e *edit) error { return e.settle(ctx) })
}
