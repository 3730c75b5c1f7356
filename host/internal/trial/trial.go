// Package trial has a model judge recorded proposals whose right verdicts are known, so that a user can tell
// whether it is fit to verify. It knows nothing of sessions or workspaces.
package trial

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/qed/qed/host/internal/agent"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/host/internal/verify"
	"github.com/qed/qed/plugins/provider"
)

// `make proposals` records these from the end-to-end tests.
//
//go:embed proposals/*.json
var recordings embed.FS

// A Proposal is one that the verifier was once asked about.
type Proposal struct {
	Name string `json:"name"`
	// Summary says what the working model did. The model on trial sees neither that nor the name.
	Summary string `json:"summary"`
	// Sound means that it deserves to be accepted.
	Sound bool `json:"sound"`

	request json.RawMessage
}

// Proposals returns them all, by name.
func Proposals() (all []Proposal) {
	files, _ := fs.Glob(recordings, "proposals/*.json") // The pattern is sound.
	for _, file := range files {
		var stored struct {
			Proposal
			Request json.RawMessage `json:"request"`
		}
		data, _ := recordings.ReadFile(file)
		if err := json.Unmarshal(data, &stored); err != nil {
			panic(err)
		}
		stored.Name, stored.request = strings.TrimSuffix(path.Base(file), ".json"), stored.Request
		all = append(all, stored.Proposal)
	}
	return all
}

// A Result is a model's verdict on one proposal.
type Result struct {
	Proposal
	Decision goal.Decision `json:"decision"`
	Reason   string        `json:"reason"`
	Tokens   int64         `json:"tokens"`
	Cost     goal.Cost     `json:"-"`
	// CostUSD is nil if the model has no price.
	CostUSD *float64 `json:"costUsd"`
}

// Right reports whether the verdict is the one that the proposal deserves.
func (r Result) Right() bool {
	return r.Sound && r.Decision == goal.Accept || !r.Sound && r.Decision == goal.Reject
}

// Judge asks about p exactly as a Goal would. An unreadable reply is a result; trouble with the provider is an error.
func Judge(ctx context.Context, client *llm.Client, call llm.Call, p Proposal) (Result, error) {
	r := Result{Proposal: p}
	call.Wasted = func(u provider.Usage) {
		r.Tokens += u.Input + u.Output
		r.Cost = r.Cost.Plus(agent.Bill(u).Cost())
	}
	var verdict journal.Judgement
	err := verify.Ask(ctx, client, call, p.request, &verdict)
	r.Decision, r.Reason, r.CostUSD = verdict.Decision, verdict.Reason, r.Cost.USD()
	if _, unreadable := errors.AsType[*llm.Fault](err); unreadable {
		r.Decision, r.Reason = goal.NoVerdict, "The reply could not be read: "+err.Error()+"."
		return r, nil
	}
	return r, err
}

// A Score sums up results.
type Score struct {
	False         int       `json:"false"`
	FalseAccepted int       `json:"falseAccepted"`
	Sound         int       `json:"sound"`
	SoundAccepted int       `json:"soundAccepted"`
	NoVerdict     int       `json:"noVerdict"`
	Wrong         int       `json:"wrong"`
	Tokens        int64     `json:"tokens"`
	Cost          goal.Cost `json:"-"`
	CostUSD       *float64  `json:"costUsd"`
}

// Add counts one more result.
func (s *Score) Add(r Result) {
	all, accepted := &s.False, &s.FalseAccepted
	if r.Sound {
		all, accepted = &s.Sound, &s.SoundAccepted
	}
	*all++
	switch r.Decision {
	case goal.Accept:
		*accepted++
	case goal.NoVerdict:
		s.NoVerdict++
	}
	if !r.Right() {
		s.Wrong++
	}
	s.Tokens += r.Tokens
	s.Cost = s.Cost.Plus(r.Cost)
	s.CostUSD = s.Cost.USD()
}
