package roster

import (
	"context"
	"errors"
	"time"

	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/worktree"
	"github.com/qed/qed/settings"
)

// A Request says which session is wanted, as --worktree, --continue and --resume do.
type Request struct {
	Worktree string
	Continue bool
	Resume   string
	Purpose  Purpose
}

// A Place is where a session works. The session is opened with the settings of that folder.
type Place struct {
	Dir string
	// Resume is the session's id, or empty for a new one.
	Resume  string
	Notices []string
	// Abandon, if not nil, takes back a worktree that was made for a session which then never began.
	Abandon func() (removed bool)
}

// Find returns the place for a request that is made in the workspace of s, and makes its worktree if it names one.
func Find(ctx context.Context, s *settings.Settings, r Request) (place Place, err error) {
	place.Dir = s.Workspace
	var project *worktree.Project
	if r.Worktree != "" {
		if err := worktree.CheckName(r.Worktree); err != nil {
			return place, err
		}
		if project, err = worktree.FindProject(ctx, s.Home, s.Workspace); err != nil {
			return place, err
		}
		place.Dir = project.Dir(r.Worktree)
	}

	var session journal.Listing
	switch {
	case r.Resume != "":
		if session.ID, err = journal.Find(s.Home, r.Resume); err == nil {
			session.Workspace = journal.WorkspaceOf(s.Home, session.ID)
		}
	case r.Continue && project != nil:
		session, err = latest(s.Home, place.Dir, r.Purpose, journal.In(place.Dir))
	case r.Continue:
		session, err = latestOfProject(s, r.Purpose)
	}
	if err != nil {
		return place, refusal.Of(err)
	}
	place.Resume = session.ID

	if project != nil {
		return place, place.prepare(ctx, project, r.Worktree)
	}
	if session.Workspace != place.Dir && OfProject(s)(session.Workspace) && !worktree.IsRemoved(s.Home, session.Workspace) {
		place.Dir = session.Workspace
		place.Notices = []string{"The session " + session.ID + " works in " + place.Dir}
	}
	return place, nil
}

func (p *Place) prepare(ctx context.Context, project *worktree.Project, name string) error {
	prepared, err := project.Prepare(ctx, name, "")
	if err != nil {
		return err
	}
	p.Notices = prepared.Notices
	if prepared.New {
		p.Abandon = func() bool {
			// With nothing agreed, a worktree that holds any work stays. A background session takes a moment to leave.
			for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(20 * time.Millisecond) {
				_, err := project.Remove(context.WithoutCancel(ctx), name, worktree.Loss{})
				if !errors.Is(err, worktree.ErrInUse) || time.Now().After(deadline) {
					return err == nil
				}
			}
		}
	}
	return nil
}
