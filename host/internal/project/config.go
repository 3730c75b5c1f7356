package project

import (
	"cmp"
	"os"
	"strings"

	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/prompt"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/plugins"
	"github.com/qed/qed/settings"
)

// MaxOutputBytes is the most in one tool result, however large the model's context is.
const MaxOutputBytes = 32_000

// A Config is the settings and what follows from them. It is replaced whole, never changed.
type Config struct {
	settings.Settings
	LLM *llm.Client
	// Worker and Mode are what the user has chosen for this session, which starts as what the settings say.
	Worker settings.Model
	Mode   permit.Mode
	// System stays as it was at the start, so that every request extends the one before.
	System string
	skillSet
	// Replaced is closed once another Config has taken this one's place.
	Replaced chan struct{}

	// userHome and qedHome have their links resolved.
	userHome, qedHome string
}

func newConfig(s *settings.Settings, pool *plugins.Pool) (c *Config, notices []string, err error) {
	mode, err := permit.ParseMode(s.ApprovalMode)
	if err != nil {
		return nil, nil, refusal.Of(err)
	}
	userHome, _ := os.UserHomeDir() // Without one, no rule can name it.
	c = &Config{
		Settings: *s, LLM: llm.New(pool, s), Worker: s.Model, Mode: mode, Replaced: make(chan struct{}),
		userHome: tool.Resolve(userHome), qedHome: tool.Resolve(s.Home),
	}
	var skillNotices []string
	c.skillSet, skillNotices = readSkills(s)
	denied := func(path string) bool { return c.Policy(s.Workspace).Hides("read_file", path) }
	c.System, notices = prompt.System(prompt.Sources{Home: s.Home, Workspace: s.Workspace, Trusted: s.Trusted, Denied: denied})
	return c, append(notices, skillNotices...), nil
}

// Reserved are the built-in commands whose names no skill may take. Do not add to them: that would break the skills
// that users already have by those names.
var Reserved = strings.Fields("goal model approval-mode stats jobs compact clear skills mcp trust help quit exit")

// Policy applies the project's mode and rules to work in dir.
func (c *Config) Policy(dir string) permit.Policy {
	return permit.Policy{
		Mode: c.Mode, Workspace: dir, UserHome: c.userHome, QedHome: c.qedHome,
		Allow: c.Allow, Ask: c.Ask, Deny: c.Deny, Resolve: tool.Resolve, Readable: c.inSkillFolder, IsSkillCode: c.isSkillCode,
	}
}

// Keys are those of the providers, as far as the environment and the settings hold them.
func (c *Config) Keys() (keys []string) {
	for _, provider := range c.Providers {
		keys = append(keys, os.Getenv(provider.APIKeyEnv), provider.Env[provider.APIKeyEnv])
	}
	return keys
}

// Verifier is the model that judges proposals.
func (c *Config) Verifier() settings.Model { return cmp.Or(c.VerifierModel, c.Worker) }

// Checkpointer is the model that folds evidence into claims.
func (c *Config) Checkpointer() settings.Model { return cmp.Or(c.CheckpointModel, c.Verifier()) }

// Limits are the windows that a Goal gets unless its options say otherwise.
func (c *Config) Limits() goal.Limits {
	return goal.Limits{Tokens: c.GoalTokenBudget, Turns: c.GoalMaxTurns, Minutes: c.GoalMaxActiveMinutes}
}

// MaxOutput is the most bytes in one tool result.
func (c *Config) MaxOutput() int { return min(MaxOutputBytes, c.LLM.Room(c.Worker)/8) }

// EvidenceBytes is how much evidence the verifier can be shown at once.
func (c *Config) EvidenceBytes() int { return evidence.RequestBytes(c.LLM.Room(c.Verifier())) }

// NeedModel guards what calls the working model.
func (c *Config) NeedModel() error {
	if c.Worker.Name != "" {
		return nil
	}
	return refusal.About(refusal.Model, refusal.New("no model is set. Name one with --model, or for any OpenAI-compatible server:\n"+
		"  export OPENAI_API_KEY=your-key OPENAI_MODEL=gpt-5 OPENAI_BASE_URL=https://api.openai.com/v1"))
}

// NeedTrust guards what sets a Goal to work.
func (c *Config) NeedTrust() error {
	if !c.Trusted {
		err := refusal.New("a Goal needs a trusted workspace, and %s is not. Trust it with /trust, or pass --trust for one run", c.Project)
		return refusal.About(refusal.Trust, err)
	}
	return c.NeedModel()
}
