// Package settings layers qed's configuration and remembers what the user has trusted and approved.
// It is the only importer of koanf, and knows nothing of the host.
package settings

import (
	"encoding/json"
	"time"
)

// Settings are the effective values. A limit that is off is -1. The methods that store something also
// update the fields, so they must not run beside any other use of the same Settings.
type Settings struct {
	// Home is $QED_HOME, absolute.
	Home string
	// Workspace is absolute, with links resolved.
	Workspace string
	// Project is the folder that trust and rules belong to: the Workspace or, if that is in a git worktree,
	// the same folder of the main checkout.
	Project string
	Trusted bool

	Model           Model
	VerifierModel   Model
	CheckpointModel Model

	// ReasoningEffort is one of [Efforts], or empty to leave it to the server.
	ReasoningEffort string
	// ContextWindow is only the guess for an unknown model, unless ContextWindowSet says that the user gave it.
	ContextWindow    int
	ContextWindowSet bool
	// Silence is how long the working model's server may send nothing.
	Silence time.Duration

	GoalTokenBudget      int64
	GoalMaxTurns         int64
	GoalMaxActiveMinutes int64
	SessionTokenLimit    int
	MaxToolCallsPerTurn  int

	MaxRetry          time.Duration
	CheckpointTimeout time.Duration
	VerifierTimeout   time.Duration
	CheckTimeout      time.Duration
	// BaselineTime bounds the run of a Goal's checks before any work. Zero turns that run off.
	BaselineTime time.Duration

	// QuotaWait is how long, beyond MaxRetry, to wait for a quota whose reset the server states. No file sets it.
	QuotaWait time.Duration

	// Notify is the command that tells the user of a stop or a question, or empty.
	Notify        string
	NotifyTimeout time.Duration

	// ModelProposed is false when goals.modelProposed is "disabled".
	ModelProposed bool
	// DisabledSkills maps each lower-cased name to the highest-ranking list that holds it, where
	// user and system scope outrank the workspace.
	DisabledSkills map[string]Source

	ApprovalMode    string
	SandboxWritable []string
	SandboxNetwork  bool
	Allow           []string
	Ask             []string
	Deny            []string

	Providers  map[string]Provider
	MCPServers map[string]MCPServer

	// Warnings are for the user: unknown keys, and values that were ignored.
	Warnings []string

	// layers are checked, and run from lowest to highest.
	layers    []layer
	merged    merged
	projects  projects
	checkRule func(string) error
	installed func(*Settings, string) bool
}

// A Model is a model of one provider. The zero value means that none is set; for the verifier and the
// checkpointer that means "follow the main model" and "follow the verifier".
type Model struct{ Provider, Name string }

func (m Model) String() string { return m.Provider + ":" + m.Name }

// A Provider is a `providers.NAME` entry, laid over the preset of that name.
type Provider struct {
	// Plugin is a name, or an absolute path.
	Plugin    string
	BaseURL   string
	APIKeyEnv string
	// APIKeyCommand is a shell line that prints the key. It takes the place of APIKeyEnv.
	APIKeyCommand string
	// Prices holds the price of each model that the user has listed, by name.
	Prices  map[string]Price
	Headers map[string]string
	Env     map[string]string
	// ContextWindow is 0 unless the entry sets it.
	ContextWindow int
	Options       json.RawMessage
}

// A Source is where a value came from.
type Source struct {
	// Scope is "default", "user", "workspace", "system", "environment" or "flag".
	Scope string
	// Name is the file, variable or flag.
	Name string
}

const (
	scopeDefault     = "default"
	scopeUser        = "user"
	scopeWorkspace   = "workspace"
	scopeSystem      = "system"
	scopeEnvironment = "environment"
	scopeFlag        = "flag"
)
