// Package checkpoint folds a Goal's older evidence into claims that the verifier has room for.
// It only adds claims: every record stays citable, and what a failure means is the Goal's business.
package checkpoint

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"

	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/plugins/provider"
)

//go:embed checkpointer.md
var instructions string

const maxBatches = 8

// A Check is one attempt to make room in the evidence window.
type Check struct {
	LLM *llm.Client
	// Call names the checkpoint model and its watcher.
	Call llm.Call
	// Timeout bounds the whole check.
	Timeout time.Duration
	Goal    *goal.Goal
	// Size is what the window is measured against.
	Size int
	// Evidence returns the evidence as it is now, and Save adds a fold to it.
	Evidence func() evidence.Index
	Save     func(*journal.Fold) error
}

type failure struct {
	fault goal.Fault
	error
}

func (f failure) Unwrap() error { return f.error }

// Run folds the window, oldest first. Each batch that succeeds is kept, whatever becomes of the next.
func (c Check) Run(ctx context.Context) goal.Checkpointed {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	lastTrouble, watch := "", c.Call.Waiting
	c.Call.System, c.Call.Patient = instructions, true
	c.Call.Waiting = func(reason string, delay time.Duration) {
		lastTrouble = "; the provider's last word was: " + reason
		if watch != nil {
			watch(reason, delay)
		}
	}

	var err error
	for batch := 0; batch < maxBatches && err == nil && c.window().Due(); batch++ {
		err = c.fold(ctx)
	}

	index := c.Evidence()
	e := goal.Checkpointed{Overflowed: c.window().Overflowed()}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		e.Fault, e.Detail = goal.NoAnswer, fmt.Sprintf("timeout after %s (model.goalCheckpointTimeoutSeconds)%s", c.Timeout, lastTrouble)
	case err != nil:
		e.Fault, e.Detail = classify(err)
	case e.Overflowed && full(index.Claims()):
		e.Fault, e.Detail = goal.Capacity, "the claim list is full and the evidence still overflows"
	}
	return e
}

func classify(err error) (goal.Fault, string) {
	var (
		own      failure
		reply    *llm.Fault
		upstream *provider.Error
	)
	switch {
	case errors.As(err, &own):
		return own.fault, err.Error()
	case errors.As(err, &reply):
		return goal.UnusableReply, "unusable reply: " + err.Error()
	case !errors.As(err, &upstream):
	case upstream.Kind == provider.RateLimit:
		return goal.NoAnswer, "the provider is rate-limited: " + err.Error()
	case upstream.Kind == provider.Unreachable, upstream.Kind == provider.Transient:
		return goal.NoAnswer, "the provider is unreachable: " + err.Error()
	}
	return goal.NoAnswer, "an error in the check: " + err.Error()
}

func (c Check) window() evidence.Window {
	index := c.Evidence()
	return index.Window(c.Goal.WindowAfter, c.Size)
}

type request struct {
	Goal     evidence.Subject `json:"goal"`
	Previous []evidence.Claim `json:"previousClaims"`
	Evidence []*evidence.Item `json:"evidence"`
}

func (c Check) fold(ctx context.Context) error {
	c.Call = c.Call.Now()
	index, window := c.Evidence(), c.window()
	previous := index.Claims()
	req := request{Goal: evidence.Subject{Objective: c.Goal.Objective, Revision: c.Goal.Revision}, Previous: []evidence.Claim{}}
	for _, claim := range previous {
		req.Previous = append(req.Previous, evidence.Claim{ID: claim.ID, Proof: claim.Proof, Claim: claim.Claim})
	}
	fixed, halvings := len(instructions)+len(plain.JSON(req)), 0
	if window.Overflowed() {
		halvings = c.Goal.Stalls
	}
	for ; ; halvings++ {
		size := evidence.RequestBytes(c.LLM.Room(c.Call.Model))
		var err error
		if req.Evidence, err = window.Oldest((size-fixed)>>halvings, size-fixed); err != nil {
			return failure{goal.Unreadable, err}
		}
		if len(req.Evidence) == 0 {
			return failure{goal.TooLarge, fmt.Errorf("the request is over %d bytes even with one record", size)}
		}
		fold := &journal.Fold{Goal: c.Goal.ID, Through: req.Evidence[len(req.Evidence)-1].Number}
		err = c.LLM.Ask(ctx, c.Call, req, func(text string) (err error) {
			fold.Claims, err = readClaims(text, sourcesOf(previous, req.Evidence))
			return err
		})
		switch {
		case err == nil:
			return c.Save(fold)
		case errors.Is(err, llm.ErrSwapped):
			return c.fold(ctx)
		case !llm.Overflowed(err):
			return err
		case len(req.Evidence) == 1:
			return failure{goal.TooLarge, fmt.Errorf("the request is too large even with one record: %w", err)}
		}
	}
}
