package session

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/sandbox"
	"github.com/qed/qed/host/internal/tool"
)

// enter sets the approval mode, unless that is a sandbox which cannot be enforced here.
func (c *config) enter(mode permit.Mode) error {
	if mode == permit.Sandbox {
		temp, err := filepath.Abs(os.TempDir())
		if err != nil {
			return err
		}
		c.box, err = sandbox.New(sandbox.Options{
			Workspace: c.Workspace, Temp: temp, Writable: c.SandboxWritable, Network: c.SandboxNetwork,
			Home: c.Home, Resolve: tool.Resolve,
		})
		if err != nil {
			return refusal{err}
		}
	}
	c.policy.Mode = mode
	return nil
}

// confine is asked at each launch, so a change of mode holds from the next command on.
func (s *Session) confine(argv []string) []string {
	if c := s.config.Load(); c.policy.Mode == permit.Sandbox {
		return c.box.Wrap(argv)
	}
	return argv
}

// explainSandbox tells the model and the user of a command that the sandbox seems to have stopped.
func (s *Session) explainSandbox(r *tool.Result) {
	c := s.config.Load()
	if c.policy.Mode != permit.Sandbox || r.ExitCode == nil {
		return
	}
	if note := c.box.Explain(r.Output, *r.ExitCode != 0); note != "" {
		s.notify(note)
		note = "\n[" + note + "]"
		r.Output = plain.Cut(strings.TrimSuffix(r.Output, "\n"), max(s.maxOutput()-len(note), len(note))) + note
	}
}
