package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// grace is how long a plugin gets to exit once its input has ended, and to let go of its output.
const grace = 100 * time.Millisecond

// A Process runs a plugin for go-plugin. The stock runner would hand it the user's terminal as standard input,
// and wait for ever on a child that it leaves behind.
type Process struct {
	Command   Command
	SocketDir string
	// Greeting and Errors are the ends of its standard output and its standard error.
	Greeting, Errors Tail
	// Exited is closed once the process has ended and Errors is whole.
	Exited chan struct{}

	addedEnv []string
	// wanted ends when the process is told to stop.
	wanted   context.Context
	stop     context.CancelFunc
	process  *os.Process
	state    *os.ProcessState
	lifeline *os.File
	stdout   *os.File
}

// Prepare makes a process that is ready to start, or returns the one that was started early with the same command.
func Prepare(c Command) (*Process, error) {
	if p := early.Swap(nil); p != nil {
		if reflect.DeepEqual(p.Command, c) && p.socketWillLast() {
			return p, nil
		}
		p.discard()
	}
	socketDir, err := makeSocketDir()
	if err != nil {
		return nil, err
	}
	wanted, stop := context.WithCancel(context.Background())
	return &Process{Command: c, SocketDir: socketDir, Exited: make(chan struct{}), wanted: wanted, stop: stop}, nil
}

// AddEnv adds to the environment that the process will start with.
func (p *Process) AddEnv(variables ...string) { p.addedEnv = append(p.addedEnv, variables...) }

// Start does nothing if the process has been started already.
func (p *Process) Start(context.Context) error {
	if p.process != nil {
		return nil
	}
	// Nothing is ever written to the first pipe. Its closing, which even kill -9 brings about, tells the plugin to exit.
	childIn, lifeline, inErr := os.Pipe()
	stdout, childOut, outErr := os.Pipe()
	stderr, childErr, errErr := os.Pipe()
	theirs := []*os.File{childIn, childOut, childErr}
	defer closeAll(theirs...)
	err := errors.Join(inErr, outErr, errErr)
	if err == nil {
		// go-plugin's own folder has a name that other programs use too, so a stale one could never be swept.
		p.AddEnv(socketDirName + "=" + p.SocketDir)
		p.process, err = os.StartProcess(p.Command.Path, p.Command.Args, &os.ProcAttr{
			Dir:   p.Command.Dir,
			Env:   lastOfEach(slices.Concat(p.Command.Env, p.addedEnv)),
			Files: theirs,
			// In a session of its own, the plugin does not get the Ctrl-C that is meant for the turn.
			Sys: &syscall.SysProcAttr{Setsid: true},
		})
	}
	if err != nil {
		closeAll(lifeline, stdout, stderr)
		return err
	}
	p.lifeline, p.stdout = lifeline, stdout
	go p.watch(stderr)
	return nil
}

// watch ends the process when it is no longer wanted, and returns once it has gone with all that it started.
func (p *Process) watch(stderr *os.File) {
	defer close(p.Exited)
	defer closeAll(p.lifeline, stderr)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	helpers.Go(func() { _, _ = io.Copy(&p.Errors, stderr) })

	ended := make(chan struct{})
	helpers.Go(func() {
		<-p.wanted.Done()
		p.CloseInput()
		select {
		case <-ended:
		case <-time.After(grace):
			_ = p.process.Kill()
		}
	})
	p.state, _ = p.process.Wait()
	close(ended)
	p.Stop()
	_ = syscall.Kill(-p.process.Pid, syscall.SIGKILL)
	// A child that has left the group may still hold the pipes.
	_ = p.stdout.SetReadDeadline(time.Now().Add(grace))
	_ = stderr.SetReadDeadline(time.Now().Add(grace))
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// Wait is called once standard output has been read to its end.
func (p *Process) Wait(context.Context) error {
	<-p.Exited
	return p.stdout.Close()
}

// Stop ends the process's input, and kills it if it has not exited shortly after.
func (p *Process) Stop() { p.stop() }

// CloseInput ends the process's input and does no more, as the death of qed would.
func (p *Process) CloseInput() { _ = p.lifeline.Close() }

// Status says how the process ended. It is valid once Exited is closed.
func (p *Process) Status() string { return p.state.String() }

func (p *Process) Kill(context.Context) error {
	p.Stop()
	return nil
}

func (p *Process) ID() string {
	if p.process == nil {
		return ""
	}
	return strconv.Itoa(p.process.Pid)
}

func (p *Process) Name() string                    { return p.Command.Path }
func (p *Process) Diagnose(context.Context) string { return "" }
func (p *Process) Stdout() io.ReadCloser           { return io.NopCloser(io.TeeReader(p.stdout, &p.Greeting)) }
func (p *Process) Stderr() io.ReadCloser           { return io.NopCloser(strings.NewReader("")) }

// PluginToHost accepts no TCP port, since any user of the machine could connect to one.
func (p *Process) PluginToHost(network, address string) (string, string, error) {
	if network != "unix" {
		return "", "", fmt.Errorf("it listens on %q, not on a Unix socket", network)
	}
	return network, address, nil
}

func (p *Process) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}

// A Tail keeps the end of what is written to it.
type Tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *Tail) Write(b []byte) (int, error) {
	const limit = 2000
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, b[max(len(b)-limit, 0):]...)
	t.text = t.text[max(len(t.text)-limit, 0):]
	return len(b), nil
}

// Take returns the text and forgets it.
func (t *Tail) Take() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	taken := Tail{text: t.text}
	t.text = nil
	return taken.String()
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(t.text), "\uFFFD"))
}
