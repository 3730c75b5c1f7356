package command

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/goalfile"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/terms"
)

//go:embed goal_help.md
var goalHelp string

func goalCommand(ctx context.Context, r request) (result Result, err error) {
	line, err := readLine(r)
	if err != nil {
		return result, refusal.Of(err)
	}
	switch line.Verb {
	case goal.VerbStatus:
		showStatus(r)
	case goal.VerbHelp:
		r.Ledger.Print("%s", strings.TrimSpace(goalHelp))
	case goal.VerbReport:
		err = showReport(ctx, r, line.Number)
	case goal.VerbDiff:
		err = showDiff(ctx, r, line.Number)
	case goal.VerbUndo:
		result.Task, err = undoTask(r, line)
	case goal.VerbStop:
		err = refusal.New("pause or clear? /goal pause stops the Goal and keeps it; /goal clear removes it. Nothing has changed")
	case goal.VerbPause:
		return Result{Change: terms.Of(goal.Pause{Kind: goal.ByUser, Reason: "You paused it."})}, nil
	case goal.VerbClear:
		return Result{Change: clearGoal(r)}, nil
	case goal.VerbResume:
		result, err = resumeGoal(ctx, r, line)
	case goal.VerbCommit:
		result.Task, err = commitTask, needVerified(r.Ledger.Goal())
	case goal.VerbHistory:
		showHistory(r)
	case goal.VerbSet, goal.VerbEdit:
		result.Change, err = setGoal(ctx, r, line)
	}
	if result.Change != nil {
		result.Change.Attachment = line.Attachment
		result.Change.Images = r.input.Images
	}
	return result, err
}

// readLine parses the command, and reads the Goal file that it names or that was piped to it.
func readLine(r request) (goal.Line, error) {
	parse, piped := goal.ParsePiped, r.input.Attachment
	if strings.TrimSpace(piped) == "" {
		parse, piped = goal.Parse, ""
	}
	line, err := parse(r.args)
	if err != nil {
		return line, err
	}
	return goalfile.Load(line, folderOfFile(r, line.File), piped)
}

// folderOfFile is where a Goal file's name starts from. A user who starts a worktree from their checkout means the
// file that they see there, which may not be committed.
func folderOfFile(r request, name string) string {
	if r.Project.Worktree != nil && name != "" {
		if _, err := os.Stat(name); err == nil {
			return "."
		}
	}
	return r.Dir.Path
}

func setGoal(ctx context.Context, r request, line goal.Line) (*terms.Change, error) {
	if agreed, err := terms.ConfirmReplacing(ctx, r.Parts, line); !agreed {
		return nil, err
	}
	return terms.Set(ctx, r.Parts, line)
}

// resumeGoal carries on from wherever the last process stopped, which may be before the Goal was set or after it was verified.
func resumeGoal(ctx context.Context, r request, line goal.Line) (result Result, err error) {
	switch setting := r.Ledger.View().Setting; {
	case setting != nil:
		r.Ledger.Notify("The last Goal was never set, so it is set now.")
		result.Change, err = terms.Set(ctx, r.Parts, *setting)
	case awaitsCommit(ctx, r.Parts):
		result.Task = commitTask
	default:
		result.Change, err = terms.Resume(r.Parts, line)
	}
	return result, err
}

func showStatus(r request) {
	r.Ledger.NotifyOfSetting()
	if g := r.Ledger.Goal(); g != nil {
		r.Ledger.Show(event.CardOutput(g.Card()))
	} else {
		r.Ledger.Print("No Goal is set. Set one with /goal TEXT; -c opens the latest session.")
	}
}

func clearGoal(r request) *terms.Change {
	change := terms.Of(goal.Clear{})
	change.Then = func(err error) error {
		if err == nil {
			r.Ledger.Print("The Goal is cleared.")
		}
		return err
	}
	return change
}

// VerbOf returns the verb of a well-formed /goal line, and otherwise nothing.
func VerbOf(text string) goal.Verb {
	name, args, isSlash := split(text)
	if !isSlash || name != "goal" {
		return ""
	}
	line, err := goal.Parse(args)
	if err != nil {
		return ""
	}
	return line.Verb
}

// ReadsOnly reports whether text is a command that needs no right to write the session.
func ReadsOnly(text string) bool {
	name, _, isSlash := split(text)
	readers := []goal.Verb{goal.VerbStatus, goal.VerbReport, goal.VerbDiff, goal.VerbHistory, goal.VerbHelp}
	return isSlash && (name == "help" || name == "diff") || slices.Contains(readers, VerbOf(text))
}

// TakesWords is false where one more word would change what text does, as it makes an objective of `/goal status`.
func TakesWords(text string) bool {
	takers := []goal.Verb{"", goal.VerbSet, goal.VerbEdit}
	return slices.Contains(takers, VerbOf(text)) && !strings.HasPrefix(strings.TrimSpace(text), "!")
}

// Compose returns the text that the user would type for line, or why it would not be read as meant.
func Compose(line goal.Line) (string, error) {
	text := line.String()
	_, args, _ := split(text)
	parsed, err := goal.Parse(args)
	if err == nil && parsed.Verb != line.Verb {
		// Followed by text, the verb would be the first word of a new objective.
		err = fmt.Errorf("%s takes no objective", line.Verb)
	}
	return text, err
}
