package host

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/qed/qed/host/internal/command"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/headless"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/roster"
	"github.com/qed/qed/host/internal/session"
)

func (f *flags) addWorktree(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.worktree, "worktree", "w", "", "work in the git worktree `NAME`, on the branch qed/NAME")
}

// wireAt is wire for the session at a place.
func (f *flags) wireAt(place roster.Place) (session.Options, error) {
	o, err := f.wire(place.Dir)
	o.Resume, o.Notices = place.Resume, place.Notices
	return o, err
}

// abandonIfRefused removes a worktree that was made for a run which was then refused.
// The next attempt would otherwise return to it, and miss what the user has committed meanwhile.
func (f *flags) abandonIfRefused(place roster.Place, err error) {
	refused := refusal.Is(err) || errors.Is(err, exitCode(headless.ExitUsage))
	if refused && place.Abandon != nil && place.Abandon() {
		fmt.Fprintf(os.Stderr, "qed: Nothing ran in the new worktree %s, so it is removed again.\n", f.worktree)
	}
}

// findPlace finds the session that --worktree, --continue and --resume choose, and the folder where it works.
func (f *flags) findPlace(cmd *cobra.Command) (roster.Place, error) {
	if cmd.Flags().Changed("worktree") && f.worktree == "" {
		return roster.Place{}, usagef("--worktree needs a name, such as fix-login")
	}
	request := roster.Request{Worktree: f.worktree, Continue: f.latest, Resume: f.resume}
	if request == (roster.Request{}) {
		return roster.Place{}, nil
	}
	s, err := f.load("")
	if err != nil {
		return roster.Place{}, err
	}
	switch verb := command.VerbOf(f.prompt); {
	case f.prompt == "":
		request.Purpose = roster.ToReturn
	case verb == "" || verb == goal.VerbSet:
		request.Purpose = roster.ToTalk
	case command.ReadsOnly(f.prompt):
		request.Purpose = roster.ToLookAtGoal
	default:
		request.Purpose = roster.ToChangeGoal
	}
	return roster.Find(cmd.Context(), s, request)
}
