package sandbox

import (
	"fmt"
	"os/exec"
	"runtime"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// Start starts cmd confined. Landlock binds a thread and whatever that thread starts, so one thread of this
// process confines itself, starts cmd and ends.
//
// Until Start returns, cmd must run nothing that is not trusted. It shares its sandbox with the thread,
// and so could trace it and reach this process's memory.
//
// When a thread ends, so does each child that was started from it with Pdeathsig. This program must not use that.
func (b Box) Start(cmd *exec.Cmd) error {
	rules, flags, err := b.ruleset()
	if err != nil {
		return fmt.Errorf(notConfined, err)
	}
	defer unix.Close(rules)
	return onDisposableThread(func() error {
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return fmt.Errorf(notConfined, err)
		}
		if err := ll.LandlockRestrictSelf(rules, flags); err != nil {
			return fmt.Errorf(notConfined, err)
		}
		return cmd.Start()
	})
}

const notConfined = "the command was not run, because it could not be confined: %w"

// onDisposableThread runs f on a thread that runs nothing afterwards, and returns once that thread is gone.
func onDisposableThread(f func() error) error {
	process, thread := unix.Getpid(), 0
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == process {
			// Go never ends the main thread. While this goroutine occupies it, the next one gets another.
			defer runtime.UnlockOSThread()
			done <- onDisposableThread(f)
			return
		}
		// Go ends a thread whose goroutine returns without unlocking it.
		thread = unix.Gettid()
		done <- f()
	}()
	err := <-done
	for thread != 0 && unix.Tgkill(process, thread, 0) == nil {
		_ = unix.Nanosleep(&unix.Timespec{Nsec: 20_000}, nil) // time.Sleep would take about a millisecond.
	}
	return err
}
