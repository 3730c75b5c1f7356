package command

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/gate"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/hosttool"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/terms"
	"github.com/qed/qed/host/internal/turn"
	"github.com/qed/qed/lua"
)

// The commands in this file change the conversation, so each is a task.

func compact(_ context.Context, r request) (Result, error) {
	return Result{Task: func(ctx context.Context, j *job.Job) error {
		if j.Ledger.History().Len() == 0 {
			j.Ledger.Print("There is nothing to compact.")
			return nil
		}
		return turn.Compact(ctx, j)
	}}, r.Config().NeedModel()
}

// pauseIfActive returns nil unless there is an active Goal.
func pauseIfActive(r request, reason string) *terms.Change {
	if g := r.Ledger.Goal(); g == nil || g.Status != goal.Active {
		return nil
	}
	change := terms.Of(goal.Pause{Kind: goal.ByUser, Reason: reason})
	change.Then = func(err error) error {
		// A refusal means that the Goal has stopped by itself since, which is as good.
		if refusal.Is(err) {
			return nil
		}
		return err
	}
	return change
}

func clearConversation(_ context.Context, r request) (result Result, _ error) {
	result.Change = pauseIfActive(r, "The conversation was cleared.")
	result.Task = func(_ context.Context, j *job.Job) error {
		if j.Ledger.History().Len() > 0 {
			if err := j.Save(&journal.Record{Kind: journal.Reset}); err != nil {
				return err
			}
		}
		if j.Goal.IsUnfinished() {
			j.Ledger.Print("The conversation is cleared. The Goal and its evidence are kept.")
		} else {
			j.Ledger.Print("The conversation is cleared.")
		}
		return nil
	}
	return result, nil
}

// shellCommand runs the user's !CMD, and lets the model see how it went.
func shellCommand(command string) (Result, error) {
	if command == "" {
		return Result{}, refusal.New("a command must follow the !")
	}
	return Result{Task: func(ctx context.Context, j *job.Job) error {
		result, err := gate.RunCommand(ctx, j, event.ByUser, j.Dir.UserTool(), command)
		if err != nil {
			return err
		}
		return j.TellModel(fmt.Sprintf("The user ran `%s`:\n%s", command, result.Content))
	}}, nil
}

func skillCommand(r request, name string) (Result, error) {
	skill, err := r.Config().Skills().Find(name)
	if errors.Is(err, lua.ErrUnknown) {
		return Result{}, refusal.New("unknown command /%.80s; /help lists them", name)
	}
	return Result{Task: func(ctx context.Context, j *job.Job) error {
		text, err := hosttool.RunSkill(ctx, j, skill, strings.TrimSpace(r.args+"\n\n"+turn.Attached(r.input.Attachment)))
		if err != nil || text == "" {
			return err
		}
		if err := j.Config().NeedModel(); err != nil {
			return err
		}
		images, err := turn.AttachImages(j, r.input.Images)
		if err != nil {
			return err
		}
		return turn.ForUser(ctx, j, r.input.Text, text+"\n\n"+images)
	}}, refusal.Of(err)
}
