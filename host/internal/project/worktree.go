package project

import (
	"context"
	"strconv"

	"github.com/qed/qed/host/internal/worktree"
)

// LeaseWorktree sets p.Worktree, if the workspace is in one of qed's. It comes before any other use of p.
func (p *Project) LeaseWorktree() (err error) {
	c := p.Config()
	if c.Workspace == c.Project {
		return nil
	}
	if w := worktree.Locate(c.Home, c.Workspace).Worktree; w != nil {
		p.Worktree, err = w.Lease(context.Background())
	}
	return err
}

// ReleaseWorktree comes after the last command has ended.
func (p *Project) ReleaseWorktree() error {
	if p.Worktree == nil {
		return nil
	}
	return p.Worktree.End(context.Background())
}

// WorktreeEnv is what every command of a session in a worktree is told.
func (p *Project) WorktreeEnv() []string {
	if p.Worktree == nil {
		return nil
	}
	return []string{"QED_PORT=" + strconv.Itoa(p.Worktree.Port)}
}

// SandboxGit returns the further folders that git must write to for sandboxed commands in dir.
func (p *Project) SandboxGit(dir string) ([]string, error) {
	if p.Worktree == nil || dir != p.Config().Workspace {
		return nil, nil
	}
	folder, err := p.Worktree.EnterSandbox(context.Background())
	return []string{folder}, err
}
