package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/workspace"
)

// protecting returns b with the given globs protected. What b protects already keeps its hashes.
func (s *Session) protecting(ctx context.Context, b baseline, globs []string) (*baseline, error) {
	c, earlier := s.config.Load(), b.Protected
	b.Protected = workspace.Protected{}
	if len(globs) > 0 {
		var err error
		if b.Protected, err = workspace.Protect(ctx, c.Home, c.Workspace, globs, earlier); err != nil {
			return nil, refusal{err}
		}
	}
	return &b, nil
}

// guardProtected holds while the Goal is stopped too, since a change made then would count once it resumed.
func (s *Session) guardProtected(a permit.Action) error {
	if a.Kind != permit.Edit {
		return nil
	}
	g, dir := s.Goal(), s.config.Load().Workspace
	if g.Unfinished() == nil && (workspace.Covers(g.Protect, dir, a.Named) || workspace.Covers(g.Protect, dir, a.Path)) {
		return denial("Denied: the Goal protects this path (" + strings.Join(g.Protect, ", ") + "). Meet the objective without changing it.")
	}
	return nil
}

// commandEnv is added to the environment of commands. Python's bytecode would count as a change
// to a protected folder, so it is not written unless the user has said what to do with it.
func (s *Session) commandEnv() []string {
	_, decided := os.LookupEnv("PYTHONDONTWRITEBYTECODE")
	if g := s.Goal(); g.Unfinished() != nil || len(g.Protect) == 0 || decided || os.Getenv("PYTHONPYCACHEPREFIX") != "" {
		return nil
	}
	return []string{"PYTHONDONTWRITEBYTECODE=1"}
}

// An inspection is the workspace as one verdict sees it.
type inspection struct {
	s    *Session
	job  *job
	last workspace.Comparison
}

func (i *inspection) Violations(ctx context.Context) (violations []string, err error) {
	if len(i.job.goal.Protect) == 0 {
		return nil, nil
	}
	b := i.job.baseline
	if b == nil || len(b.Protected.Globs) == 0 {
		return nil, errors.New("the hashes of the protected paths are missing from the session; set the Goal again")
	}
	if i.last, err = b.Protected.Compare(ctx, i.s.config.Load().Workspace, i.last); err != nil {
		return nil, fmt.Errorf("the protected paths could not be compared: %w", err)
	}
	for _, v := range i.last.Violations {
		violations = append(violations, v.String())
	}
	return violations, nil
}

func (i *inspection) State(ctx context.Context) workspace.State {
	state, _ := i.s.look(ctx, i.job)
	return state
}

func (i *inspection) Busy() bool { return len(i.s.shell.Alive()) > 0 }

// abridge keeps the commands that fit in about size bytes of JSON, and counts the rest.
func abridge(commands []string, size int) (kept []string) {
	const longest = 500
	for n, command := range commands {
		command = plain.Cut(command, longest)
		if size -= len(plain.JSON(command)); size < 0 {
			return append(kept, fmt.Sprintf("[%d not shown]", len(commands)-n))
		}
		kept = append(kept, command)
	}
	return kept
}

// Changes says so when they cannot be told, which the verifier must not take for none.
func (i *inspection) Changes(ctx context.Context, size int) evidence.Changes {
	c := evidence.Changes{Running: abridge(i.s.shell.Alive(), size/4)}
	snapshot, err := i.job.baseline.open()
	if err == nil {
		c.Changes, err = snapshot.Changes(ctx, size-len(plain.JSON(c.Running)))
	}
	if err != nil {
		c.Unknown = err.Error()
	}
	return c
}
