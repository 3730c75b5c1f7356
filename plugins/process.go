package plugins

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/qed/qed/plugins/internal/wire"
)

// grace is how long a plugin gets to exit once its input has ended, and to let go of its output.
const grace = 100 * time.Millisecond

// A process runs a plugin for go-plugin. The stock runner would hand it the user's terminal as standard input,
// and wait for ever on a child that it leaves behind.
type process struct {
	cmd       *exec.Cmd
	stop      func() // cancels cmd's context
	socketDir string

	lifeline         io.Closer
	stdout           *os.File
	greeting, stderr tail
	exited           chan struct{} // closed once cmd.ProcessState is set and stderr is whole
}

func newProcess(cmd *exec.Cmd, socketDir string, stop func()) *process {
	return &process{cmd: cmd, socketDir: socketDir, stop: stop, exited: make(chan struct{})}
}

func (p *process) Start(context.Context) error {
	stdout, childOut, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = childOut.Close() }()
	p.cmd.Stdout, p.cmd.Stderr = childOut, &p.stderr
	// In a session of its own, the plugin does not get the Ctrl-C that is meant for the turn.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// Nothing is ever written to this pipe. Its closing, which even kill -9 brings about, tells the plugin to exit.
	p.lifeline, err = p.cmd.StdinPipe()
	if err == nil {
		p.cmd.Cancel, p.cmd.WaitDelay = p.lifeline.Close, grace
		err = p.cmd.Start()
	}
	if err != nil {
		_ = stdout.Close()
		return err
	}
	p.stdout = stdout
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait()
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
		_ = stdout.SetReadDeadline(time.Now().Add(grace))
		p.stop()
	}()
	return nil
}

// Wait is called once standard output has been read to its end.
func (p *process) Wait(context.Context) error {
	<-p.exited
	return p.stdout.Close()
}

func (p *process) Kill(context.Context) error {
	p.stop()
	return nil
}

func (p *process) ID() string {
	if p.cmd.Process == nil {
		return ""
	}
	return strconv.Itoa(p.cmd.Process.Pid)
}

func (p *process) Name() string                    { return p.cmd.Path }
func (p *process) Diagnose(context.Context) string { return "" }
func (p *process) Stdout() io.ReadCloser           { return io.NopCloser(io.TeeReader(p.stdout, &p.greeting)) }
func (p *process) Stderr() io.ReadCloser           { return io.NopCloser(strings.NewReader("")) }

// PluginToHost accepts no TCP port, since any user of the machine could connect to one.
func (p *process) PluginToHost(network, address string) (string, string, error) {
	if network != "unix" {
		return "", "", fmt.Errorf("it listens on %q, not on a Unix socket", network)
	}
	return network, address, nil
}

func (p *process) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(b []byte) (int, error) {
	const limit = 2000
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, b[max(len(b)-limit, 0):]...)
	t.text = t.text[max(len(t.text)-limit, 0):]
	return len(b), nil
}

// take returns the text and forgets it.
func (t *tail) take() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	taken := tail{text: t.text}
	t.text = nil
	return taken.String()
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(wire.Text(string(t.text)))
}
