package shell

import (
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// lateOutput is how long a finished command's children may go on writing, as in `cmd > >(tee log)`.
	lateOutput = 50 * time.Millisecond
	// tidyUp is the time between SIGTERM and SIGKILL, in which git, for one, removes its locks.
	tidyUp = 250 * time.Millisecond
	// pipeCapacity is the most that an unprivileged process can make a pipe hold.
	pipeCapacity = 1 << 20
)

// A Process is a running or finished command, with everything that it started.
type Process struct {
	line    string
	session int
	pipe    *os.File
	output  output
	exit    Exit // set before done is closed

	stopping, gone atomic.Bool
	stop           sync.Once
	done, stopped  chan struct{}
}

// An Exit is how a command ended.
type Exit struct {
	// Code is 128 plus the signal's number after a signal. It is nil if Stop ended the command,
	// whatever the command then chose to return.
	Code *int
	At   time.Time
}

// Done is closed once the shell has exited and all that it printed has been read.
func (p *Process) Done() <-chan struct{} { return p.done }

// Running reports whether Done is still open.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Exit waits for Done.
func (p *Process) Exit() Exit {
	<-p.done
	return p.exit
}

// Output returns the start and the end of what was printed so far, as at most limit bytes of valid UTF-8.
func (p *Process) Output(limit int) string { return p.output.text(limit) }

// Stop ends the processes and their children, all at once, and waits for them.
func Stop(processes ...*Process) {
	var wg sync.WaitGroup
	for _, p := range processes {
		wg.Go(func() { p.stop.Do(p.terminate) })
	}
	wg.Wait()
}

func (p *Process) terminate() {
	p.stopping.Store(true)
	p.signal(syscall.SIGTERM)
	for end := time.Now().Add(tidyUp); time.Now().Before(end) && p.signal(0); {
		time.Sleep(5 * time.Millisecond)
	}
	p.signal(syscall.SIGKILL)
	<-p.done
	close(p.stopped)
}

// signal reports whether the session still had a process to receive sig.
func (p *Process) signal(sig syscall.Signal) bool {
	return !p.gone.Load() && signalSession(p.session, sig)
}

// supervise follows the command to its end, and then whatever it left behind.
func (p *Process) supervise(cmd *exec.Cmd, forget func()) {
	var wg sync.WaitGroup
	wg.Go(func() {
		_ = cmd.Wait()
		p.exit.At = time.Now()
		if state := cmd.ProcessState; state != nil && !p.stopping.Load() {
			p.exit.Code = new(exitCode(state))
		}
		_ = p.pipe.SetReadDeadline(p.exit.At.Add(lateOutput))
	})
	_, err := io.Copy(&p.output, p.pipe)
	// The deadline ends the copy only if something that the command left behind may still hold the pipe.
	stillOpen := err != nil
	wg.Wait()
	if stillOpen {
		_ = p.pipe.SetReadDeadline(time.Time{})
		p.drain()
	}
	close(p.done)

	if stillOpen || syscall.Kill(-p.session, 0) == nil {
		// Someone must go on reading, or a server started with "&" would die at its next line of log.
		wg.Go(func() { _, _ = io.Copy(io.Discard, p.pipe) })
		p.linger()
	}
	p.gone.Store(true)
	forget()
	_ = p.pipe.Close()
	wg.Wait()
}

// drain takes what the pipe holds now. A deadline can pass with bytes unread when the machine is busy.
func (p *Process) drain() {
	raw, err := p.pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Read(func(fd uintptr) bool {
		buf := make([]byte, pipeCapacity)
		if n, _ := syscall.Read(int(fd), buf); n > 0 {
			_, _ = p.output.Write(buf[:n])
		}
		return true
	})
}

// linger polls, because the processes that are left are not our children.
func (p *Process) linger() {
	for p.signal(0) {
		select {
		case <-p.stopped:
			return
		case <-time.After(time.Second):
		}
	}
}

func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
