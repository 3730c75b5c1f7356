// Package background runs a session in a process of its own, which outlives the terminal that started it.
// There is no daemon: the process is qed again, serves its one session on a socket, and ends when it has
// nothing to do and nobody is connected.
package background

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/remote"
)

const choicesVersion = 1

// Choices are what the user chose for a background session that its journal does not hold. They are stored,
// so that a session which is started again after a crash goes on as it was.
type Choices struct {
	Version int    `json:"version"`
	Model   string `json:"model,omitempty"`
	Mode    string `json:"mode,omitempty"`
	Effort  string `json:"effort,omitempty"`
	// Trust stands for --trust, which lasts as long as the session that it was given to.
	Trust bool `json:"trust,omitempty"`
	// MaxWallTime is 0 for no limit.
	MaxWallTime time.Duration `json:"maxWallTime,omitempty"`
	// Report is the absolute path of --report, and Reported names the state of the Goal that was last written there.
	Report   string `json:"report,omitempty"`
	Reported string `json:"reported,omitempty"`
}

func choicesPath(home, id string) string { return filepath.Join(remote.Folder(home), id+".json") }

// storedChoices returns none for a session that never ran in the background, and for a file that it cannot read:
// the settings then decide, and they grant no more than the user has stored.
func storedChoices(home, id string) (c Choices) {
	data, err := os.ReadFile(choicesPath(home, id))
	if err != nil || json.Unmarshal(data, &c) != nil || c.Version != choicesVersion {
		return Choices{}
	}
	return c
}

func (c Choices) store(home, id string) error {
	c.Version = choicesVersion
	return renameio.WriteFile(choicesPath(home, id), plain.JSON(c), 0o600)
}

// Args are the flags that make these choices.
func (c Choices) Args() (args []string) {
	for flag, value := range map[string]string{"--model": c.Model, "--approval-mode": c.Mode, "--effort": c.Effort, "--report": c.Report} {
		if value != "" {
			args = append(args, flag+"="+value)
		}
	}
	if c.Trust {
		args = append(args, "--trust")
	}
	if c.MaxWallTime > 0 {
		args = append(args, "--max-wall-time="+c.MaxWallTime.String())
	}
	return args
}
