package lua

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"github.com/qed/qed/lua/internal/wire"
	"github.com/qed/qed/lua/internal/worker"
)

// WorkerCommand is the argument with which this package runs the program again. It must lead to ServeWorker.
const WorkerCommand = "__lua"

// ServeWorker runs skills for the parent process. The process must exit when it returns.
func ServeWorker() error { return worker.Serve() }

// A process is a running worker.
type process struct {
	cmd     *exec.Cmd
	orders  io.WriteCloser
	reports *json.Decoder
	stderr  head
}

// start starts a worker, which is killed when ctx ends.
func start(ctx context.Context) (p *process, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot start the Lua worker: %w", err)
		}
	}()
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p = &process{cmd: exec.CommandContext(ctx, self, WorkerCommand)}
	if runtime.GOOS == "linux" {
		p.cmd.Path = "/proc/self/exe" // the running program, even if its file has been replaced
	}
	p.cmd.Env, p.cmd.Dir, p.cmd.Stderr = []string{}, "/", &p.stderr
	if options, ok := os.LookupEnv("GORACE"); ok {
		p.cmd.Env = []string{"GORACE=" + options} // where a -race build sends its reports
	}
	// The terminal's signals are for the host to interpret.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if p.orders, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	reports, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.reports = json.NewDecoder(reports)
	return p, p.cmd.Start()
}

// send sends an order. A worker that has quit may have left its last report, so only receive tells of its death.
func (p *process) send(order wire.Order) {
	data, err := json.Marshal(order)
	if err != nil {
		p.kill() // It would wait for the order for ever.
	}
	_, _ = p.orders.Write(append(data, '\n'))
}

func (p *process) exchange(order wire.Order) (wire.Report, error) {
	p.send(order)
	return p.receive()
}

// receive waits for the next report. An error means that the worker died through no known fault of the skill.
func (p *process) receive() (r wire.Report, err error) {
	if p.reports.Decode(&r) == nil {
		if r.Last {
			p.stop()
		}
		return r, nil
	}
	p.stop()
	said := string(p.stderr)
	for _, sign := range []string{"out of memory", "cannot allocate memory", "stack exceeds"} {
		if strings.Contains(said, sign) {
			return wire.Report{Fault: &wire.Fault{Reason: wire.OutOfMemory}, Last: true}, nil
		}
	}
	said, _, _ = strings.Cut(said, "\n")
	return r, fmt.Errorf("the Lua worker died: %s", strings.TrimSpace(p.cmd.ProcessState.String()+" "+said))
}

// kill is the one method that any goroutine may call.
func (p *process) kill() { _ = p.cmd.Process.Kill() }

// stop kills the worker and waits for it. Stopping it again does nothing.
func (p *process) stop() {
	if !p.stopped() {
		p.kill()
		_ = p.cmd.Wait()
	}
}

func (p *process) stopped() bool { return p.cmd.ProcessState != nil }

// A keptWorker serves one invocation after another. It is started when it is first needed, and again after it has ended.
type keptWorker struct{ *process }

// ready starts the worker unless it is running, and reports whether it is a new one.
func (w *keptWorker) ready() (isNew bool, err error) {
	if w.process != nil && !w.stopped() {
		return false, nil
	}
	p, err := start(context.Background())
	if err == nil {
		w.process = p
	}
	return err == nil, err
}

func (w *keptWorker) close() {
	if w.process != nil {
		w.stop()
	}
}

// A head keeps the start of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), 1024-len(*h))]...)
	return len(p), nil
}
