// Package shell runs shell lines, keeps a bounded part of what they print, and sees that none outlives the host.
// It knows nothing of tools, models or permissions.
package shell

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
)

// A Command is a shell line and the surroundings that it runs in.
type Command struct {
	Line, Dir string
	// Env is the host's own if nil.
	Env []string
	// Wrap, if not nil, rewrites the argument list, whose first item is the absolute path of bash.
	Wrap func(argv []string) []string
	// Sandbox, if not nil, confines the command.
	Sandbox Sandbox
	// Keep is the most bytes of output that will be asked for.
	Keep int
	// Files are open in the command as descriptors 3 and up.
	Files []*os.File
}

// A Sandbox confines the processes that it starts.
type Sandbox interface {
	Start(*exec.Cmd) error
	// Env returns variables to add.
	Env() []string
	// Grants is never empty, and is the same for as long as Start would confine a process in the same way.
	Grants() string
}

// A Runner owns processes. Its zero value is ready, and starts nothing before the first command.
type Runner struct {
	mu     sync.Mutex
	bash   string
	reaper *reaper
	spare  *held
	live   map[*Process]bool
	closed bool
	wg     sync.WaitGroup
}

// Start runs c in a session of its own, with no input and no terminal.
func (r *Runner) Start(c Command) (*Process, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.prepare(); err != nil {
		return nil, err
	}
	argv := []string{r.bash, "-o", "pipefail", "-c", c.Line}
	if c.Wrap != nil {
		argv = c.Wrap(argv)
	}
	h, err := r.hold(holder(r.bash, c, argv), c.Sandbox)
	if errors.Is(err, syscall.E2BIG) {
		err = fmt.Errorf("at %d bytes the command is too long for the system; put it in a file and run that", len(c.Line))
	}
	if err != nil {
		return nil, err
	}
	p := &Process{
		line: c.Line, session: h.cmd.Process.Pid, pipe: h.output, output: output{limit: c.Keep},
		done: make(chan struct{}), stopped: make(chan struct{}),
	}
	r.live[p] = true
	if r.reaper.tell('+', p.session) != nil {
		// A command killed the reaper. If no other can start now, the next command reports why.
		r.reaper.close()
		r.reaper = nil
		_ = r.prepare()
	}
	h.release()
	r.wg.Go(func() {
		p.supervise(h.cmd, func() { r.forget(p) })
		h.untie()
		r.keepSpare(c, argv)
	})
	return p, nil
}

// hold returns a shell that will become cmd: the spare, if that fits.
func (r *Runner) hold(cmd *exec.Cmd, box Sandbox) (*held, error) {
	if spare := r.spare; spare != nil {
		r.spare = nil
		if spare.accept(cmd, box) {
			return spare, nil
		}
		r.wg.Go(spare.discard)
	}
	return hold(cmd, box)
}

// keepSpare starts, while the model thinks, the shell for a next command that differs from c only in its line.
func (r *Runner) keepSpare(c Command, argv []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed && r.spare == nil && len(c.Files) == 0 {
		r.spare, _ = hold(holder(r.bash, c, argv[:len(argv)-1]), c.Sandbox) // The next command reports what is wrong.
	}
}

func (r *Runner) prepare() error {
	if r.closed {
		return errors.New("the session is closing")
	}
	if r.reaper != nil {
		return nil
	}
	bash, err := exec.LookPath("bash")
	if err != nil {
		return errors.New("commands need bash, and it is not on PATH; install it")
	}
	started, err := startReaper(bash)
	if err != nil {
		return fmt.Errorf("start bash: %w", err)
	}
	r.bash, r.reaper = bash, started
	if r.live == nil {
		r.live = map[*Process]bool{}
	}
	for p := range r.live {
		_ = r.reaper.tell('+', p.session)
	}
	return nil
}

// forget drops a session that has emptied, since its number may now be given to a stranger.
func (r *Runner) forget(p *Process) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.live, p)
	if r.reaper != nil {
		_ = r.reaper.tell('-', p.session)
	}
}

// StopLeftovers stops what finished commands left running, as with a trailing "&".
func (r *Runner) StopLeftovers() {
	Stop(slices.DeleteFunc(r.processes(), (*Process).Running)...)
}

// Alive lists, sorted, the lines that are still running or have left something that is.
func (r *Runner) Alive() (lines []string) {
	for _, p := range r.processes() {
		if p.Running() || p.signal(0) {
			lines = append(lines, p.line)
		}
	}
	slices.Sort(lines)
	return lines
}

func (r *Runner) processes() []*Process {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.live))
}

// Close stops everything and refuses further commands.
func (r *Runner) Close() {
	r.mu.Lock()
	r.closed = true
	if r.spare != nil {
		r.wg.Go(r.spare.discard)
		r.spare = nil
	}
	r.mu.Unlock()
	Stop(r.processes()...)
	r.wg.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reaper != nil {
		r.reaper.close()
		r.reaper = nil
	}
}
