package session

import (
	"cmp"
	"os"
	"slices"
	"time"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/prompt"
	"github.com/qed/qed/host/internal/sandbox"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/plugins"
	"github.com/qed/qed/settings"
)

// A config is the settings and what follows from them. It is replaced whole, never changed.
type config struct {
	*settings.Settings
	llm    *llm.Client
	model  settings.Model
	policy permit.Policy
	box    sandbox.Box
	system string
	// skillMenu stays as it was at the start, like all that precedes the messages in a request.
	skillMenu string
	// replaced is closed once another config has taken this one's place.
	replaced chan struct{}
}

func newConfig(s *settings.Settings, pool *plugins.Pool) (c *config, notices []string, err error) {
	mode, err := permit.ParseMode(s.ApprovalMode)
	if err != nil {
		return nil, nil, refusal{err}
	}
	userHome, _ := os.UserHomeDir() // Without one, no rule can name it.
	c = &config{Settings: s, llm: llm.New(pool, s), model: s.Model, replaced: make(chan struct{}), policy: permit.Policy{
		Mode: mode, Workspace: s.Workspace, UserHome: tool.Resolve(userHome), QedHome: tool.Resolve(s.Home),
		Allow: slices.Clone(s.Allow), Ask: s.Ask, Deny: s.Deny, Resolve: tool.Resolve,
	}}
	c.system, notices = prompt.System(s.Home, s.Workspace, s.Trusted)
	catalog := Skills(s)
	c.skillMenu = skillMenu(catalog)
	return c, append(notices, catalog.Notices...), nil
}

// reconfigure replaces the config with a changed copy, unless change fails.
func (s *Session) reconfigure(change func(*config) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := *s.config.Load()
	if err := change(&c); err != nil {
		return err
	}
	c.replaced = make(chan struct{})
	close(s.config.Swap(&c).replaced)
	return nil
}

func (c *config) verifier() settings.Model { return cmp.Or(c.VerifierModel, c.model) }

func (c *config) limits() goal.Limits {
	return goal.Limits{Tokens: c.GoalTokenBudget, Turns: c.GoalMaxTurns, Minutes: c.GoalMaxActiveMinutes}
}

func (c *config) needModel() error {
	if c.model.Name != "" {
		return nil
	}
	return refuse("no model is set. Name one with --model, or for any OpenAI-compatible server:\n" +
		"  export OPENAI_API_KEY=your-key OPENAI_MODEL=gpt-5 OPENAI_BASE_URL=https://api.openai.com/v1")
}

// needTrust guards what sets a Goal to work.
func (c *config) needTrust() error {
	if !c.Trusted {
		return refuse("a Goal needs a trusted workspace, and %s is not. Trust it with /trust, or pass --trust for one run", c.Workspace)
	}
	return c.needModel()
}

const maxOutputBytes = 32_000

func (s *Session) maxOutput() int {
	c := s.config.Load()
	return min(maxOutputBytes, c.llm.Room(c.model)/8)
}

// pinned returns the commands that the user has authorised for the Goal at work.
func (s *Session) pinned() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.state.Running() {
		return nil
	}
	return s.state.Goal.Checks
}

func (s *Session) pinnedTimeout(command string) time.Duration {
	if slices.Contains(s.pinned(), command) {
		return s.config.Load().CheckTimeout
	}
	return 0
}

func (s *Session) hidden(name, path string) bool {
	policy := s.config.Load().policy
	return len(policy.Deny) > 0 && policy.Decide(permit.Action{Tool: name, Kind: permit.Read, Path: path, Named: path}).Verdict == permit.Deny
}
