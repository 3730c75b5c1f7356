// Package replay is a scripted model: it answers each call with the next step of a file, as docs/replay.md
// describes. It knows the host only by the shape of its requests.
package replay

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/qed/qed/plugins/provider"
)

// The callers, each of which has its own list of steps.
const (
	worker       = "worker"
	verifier     = "verifier"
	checkpointer = "checkpointer"
	compactor    = "compactor"
)

const defaultSummary = "The earlier conversation was with a scripted model, which does not summarise."

// New returns the provider. A request's model is the path of a script.
func New() provider.Provider { return &player{scripts: map[string]*script{}} }

type player struct {
	mu      sync.Mutex
	scripts map[string]*script
}

func (p *player) Stream(_ context.Context, req *provider.Request, send func(provider.Event) error) error {
	s, err := p.next(req)
	if err != nil {
		return &provider.Error{Kind: provider.BadRequest, Message: "replay: " + err.Error()}
	}
	for _, event := range s.events {
		if err := send(event); err != nil {
			return err
		}
	}
	return s.err
}

// Capabilities takes images, which a script has no need to look at.
func (p *player) Capabilities() provider.Capabilities { return provider.Capabilities{Images: true} }

func (p *player) next(req *provider.Request) (step, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s, err := load(req.Model, p.scripts[req.Model])
	if err != nil {
		return step{}, err
	}
	p.scripts[req.Model] = s

	who := caller(req)
	steps, n := s.steps[who], s.played[who]
	if n == len(steps) {
		if who == compactor {
			return step{events: []provider.Event{{Text: defaultSummary}}}, nil
		}
		return step{}, s.errorAt(s.ends[who], "the script has run out: add step %d to %q, to answer %s", n+1, who, excerpt(newest(req)))
	}
	got := newest(req)
	for _, want := range steps[n].expect {
		if !strings.Contains(got, want) {
			return step{}, s.errorAt(steps[n].offset, "%s step %d expects %q, but got %s", who, n+1, want, excerpt(got))
		}
	}
	s.played[who]++
	return steps[n], nil
}

// caller reads the first message, since a corrective call adds others after it.
func caller(req *provider.Request) string {
	var keys map[string]json.RawMessage
	if len(req.Tools) > 0 || len(req.Messages) == 0 || json.Unmarshal([]byte(req.Messages[0].Text), &keys) != nil {
		return worker
	}
	switch {
	case keys["proposal"] != nil:
		return verifier
	case keys["previousClaims"] != nil:
		return checkpointer
	case keys["conversation"] != nil:
		return compactor
	}
	return worker
}

// newest joins the messages that came after the model last spoke.
func newest(req *provider.Request) string {
	start := len(req.Messages)
	for start > 0 && req.Messages[start-1].Role != provider.RoleAssistant {
		start--
	}
	var texts []string
	for _, m := range req.Messages[start:] {
		texts = append(texts, m.Text)
	}
	return strings.Join(texts, "\n")
}

func excerpt(text string) string {
	const half = 200
	if len(text) <= 2*half {
		return fmt.Sprintf("%q", text)
	}
	return fmt.Sprintf("%q … %q", strings.ToValidUTF8(text[:half], ""), strings.ToValidUTF8(text[len(text)-half:], ""))
}
