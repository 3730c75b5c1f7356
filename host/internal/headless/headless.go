// Package headless is the front end for scripts: one input, no questions, an exit code.
// It knows the session only by its events, and nothing of flags.
package headless

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/qed/qed/host/internal/command"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/receipt"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/session"
)

// A Format is what stdout carries.
type Format string

// The formats.
const (
	Text       Format = "text"
	JSON       Format = "json"
	StreamJSON Format = "stream-json"
)

// Formats lists every format.
var Formats = []Format{Text, JSON, StreamJSON}

// ParseFormat returns Text beside an error, so that there is a format to report it in.
func ParseFormat(s string) (Format, error) {
	if !slices.Contains(Formats, Format(s)) {
		return Text, refusal.New("unknown output format %q; use text, json or stream-json", s)
	}
	return Format(s), nil
}

// Options describe one run.
type Options struct {
	// Prompt is empty if Stdin holds it.
	Prompt string
	// Stdin is nil unless input is piped.
	Stdin          *os.File
	Stdout, Stderr io.Writer
	Format         Format
	// MaxWallTime is 0 for no limit.
	MaxWallTime time.Duration
	// Receipt, if not nil, is given the receipt once, however the run ends.
	Receipt func(markdown string) error
}

// A printer writes a run in one format. Only end is sure to be called.
type printer interface {
	begin(*session.Session)
	show(event.Event)
	end(*outcome)
}

func (o Options) printer() printer {
	if o.Format == Text {
		return &textPrinter{out: o.Stdout, progress: o.Stderr, piped: !isTerminal(o.Stdout)}
	}
	return &jsonPrinter{out: o.Stdout, array: o.Format == JSON}
}

func (o Options) remark(text string) { fmt.Fprintln(o.Stderr, "qed:", plain.Safe(text)) }

// Fail reports an error that kept a run from starting, and returns the exit code.
func (o Options) Fail(err error) int {
	if o.Receipt != nil {
		_ = o.Receipt(receipt.Missing(err.Error())) // The run's own error is the one to report, and may be this one.
	}
	return o.report(o.printer(), &outcome{failure: err})
}

func (o Options) report(p printer, out *outcome) int {
	code, problem := out.verdict()
	if problem != nil && !errors.Is(problem, Signal(syscall.SIGPIPE)) {
		o.remark(problem.Error())
	}
	if out.lost != nil && !errors.Is(problem, out.lost) {
		o.remark(out.lost.Error())
	}
	p.end(out)
	return code
}

// Run opens a session, deals with one input and returns the exit code. Cancel ctx with a [Signal] as the cause.
func Run(ctx context.Context, with session.Options, o Options) int {
	began := time.Now()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if o.MaxWallTime > 0 {
		var release func()
		ctx, release = context.WithTimeoutCause(ctx, o.MaxWallTime, outOfTime(o.MaxWallTime))
		defer release()
	}
	stdout := &watchedWriter{Writer: o.Stdout, stop: stop}
	o.Stdout, o.Stderr = stdout, &watchedWriter{Writer: o.Stderr, stop: stop}

	p, out := o.printer(), new(outcome)
	if err := o.converse(ctx, with, p, out); err != nil {
		out.failure, out.receipt = err, receipt.Missing(err.Error())
	}
	if o.Receipt != nil {
		out.lost = errors.Join(out.lost, o.Receipt(out.receipt))
	}
	out.took = time.Since(began)
	code := o.report(p, out)
	if code == 0 && stdout.err != nil {
		// The work is done, but its answer was lost.
		return o.report(&textPrinter{}, &outcome{failure: stdout.err})
	}
	return code
}

func (o Options) converse(ctx context.Context, with session.Options, p printer, out *outcome) error {
	input, err := o.Input(ctx)
	if err != nil {
		return err
	}
	with.ReadOnly = command.ReadsOnly(input.Text)
	s, err := session.Open(with)
	if err != nil {
		return err
	}
	if o.Format != Text {
		s.AwaitServers(ctx) // The first line names the tools.
	}
	p.begin(s)
	submitted := s.Submit(input)

	// The Goal is paused from a goroutine of its own, because this one may be stuck writing to a full pipe.
	idle := make(chan struct{})
	var closer sync.WaitGroup
	closer.Go(func() {
		select {
		case <-idle:
		case <-ctx.Done():
			out.stopped = context.Cause(ctx)
			s.Interrupt(pauseFor(out.stopped))
			<-idle
		}
		out.info, out.goal = s.Info(), s.Goal()
		if o.Receipt != nil {
			if out.receipt, out.lost = s.Report(context.WithoutCancel(ctx)); out.lost != nil {
				out.receipt = receipt.Missing(out.lost.Error())
			}
		}
		s.Close()
	})
	becameIdle := sync.OnceFunc(func() { close(idle) })
	for e := range s.Events() {
		switch e := e.(type) {
		case event.Idle:
			if e.Through >= submitted {
				becameIdle()
			}
		case event.Notice:
			o.remark(e.Text)
		case event.Waiting:
			o.remark(fmt.Sprintf("%s; trying again in %s", strings.TrimSuffix(e.Reason, "."), e.Delay.Round(100*time.Millisecond)))
		case event.Failed:
			if out.failure != nil {
				o.remark(out.failure.Error())
			}
		}
		out.note(e)
		p.show(e)
	}
	becameIdle()
	closer.Wait()
	return nil
}

func pauseFor(cause error) (goal.PauseKind, string) {
	reason := plain.Sentence(cause)
	if errors.As(cause, new(outOfTime)) {
		return goal.SessionLimit, reason
	}
	return goal.Interrupted, reason
}
