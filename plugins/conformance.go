package plugins

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

// A Result is the outcome of one check of the conformance suite.
type Result struct {
	Check string
	// Verdict is "ok", "skip" or "FAIL".
	Verdict string
	Detail  string
	// Stderr is the end of what the plugin wrote during the check.
	Stderr string
}

// skipped is the reason that a check does not apply.
type skipped string

func (s skipped) Error() string { return string(s) }

// A trial is one check's view of the plugin.
type trial struct {
	*instance
	model string
}

// suite is in order of dependence: after a vital check has failed, the rest could only repeat its error.
var suite = []struct {
	name  string
	vital bool
	run   func(trial, context.Context) (string, error)
}{
	{"start", true, trial.start},
	{"models", false, trial.listing},
	{"stream", true, trial.text},
	{"tool round trip", false, trial.roundTrip},
	{"foreign history", false, trial.foreignHistory},
	{"cancellation", false, trial.cancellation},
	{"hanging up", false, trial.hangingUp},
	{"typed errors", false, trial.typedErrors},
	{"exit", false, trial.exit},
}

// Test runs the conformance suite against a model, in a plugin process of its own, and reports each check as it ends.
// It returns how many failed. Each check may take up to limit.
func Test(ctx context.Context, s *settings.Settings, model settings.Model, limit time.Duration, report func(Result)) (failed int) {
	pool := NewPool(s)
	defer pool.Close()
	for _, check := range suite {
		r := Result{Check: check.name, Verdict: "ok"}
		limited, cancel := context.WithTimeout(ctx, limit)
		in, err := pool.await(limited, model.Provider)
		if err == nil {
			r.Detail, err = check.run(trial{in, model.Name}, limited)
			r.Detail, r.Stderr = in.hideKey(r.Detail), in.hideKey(in.process.Errors.Take())
		}
		cancel()
		switch {
		case ctx.Err() != nil:
			return failed
		case errors.As(err, new(skipped)):
			r.Verdict, r.Detail = "skip", err.Error()
		case err != nil:
			failed++
			r.Verdict, r.Detail = "FAIL", strings.Replace(err.Error(), context.DeadlineExceeded.Error(), fmt.Sprintf("no end after %v", limit), 1)
			if strings.HasSuffix(r.Detail, r.Stderr) { // as the error of a plugin that died does
				r.Stderr = ""
			}
		}
		report(r)
		if r.Verdict == "FAIL" && check.vital {
			break
		}
	}
	return failed
}

func (t trial) start(context.Context) (string, error) {
	if bundled[t.entry.Plugin] != nil {
		return t.entry.Plugin + ", built in", nil
	}
	return t.process.Command.Path, nil
}

func (t trial) listing(ctx context.Context) (string, error) {
	names, err := t.models(ctx)
	switch {
	case err == nil && len(names) == 0:
		return "", skipped("it lists none")
	case errors.As(err, new(*provider.Error)) && t.life.Err() == nil:
		// Many servers have no such list, and a bad key or address fails the next check.
		return "", skipped(err.Error())
	}
	return fmt.Sprintf("%d listed", len(names)), err
}

// exit waits longer than a Pool does, since after a kill -9 of qed nothing else would end the plugin.
func (t trial) exit(ctx context.Context) (string, error) {
	t.process.CloseInput()
	if !arrives(ctx, t.process.Exited) {
		return "", errors.New("it still runs after its standard input has ended, so it would outlive qed")
	}
	return "it ends with its standard input", nil
}

// arrives waits for something that a plugin should bring about at once.
func arrives(ctx context.Context, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-ctx.Done():
	case <-time.After(5 * time.Second):
	}
	return false
}
