package hosttool

import (
	"context"
	"fmt"
	"strings"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/tool"
)

const (
	maxQuestions = 4
	maxOptions   = 9
)

var errNobodyToAsk = tool.Refusal{
	ForModel:  "nobody can be asked in this turn. Decide for yourself and say what you assumed or, if a Goal cannot go on without the user, propose that it is blocked",
	ForPerson: "Questions are not asked while the model works alone.",
}

func canAsk(j *job.Job) bool { return j.Person.CanAsk && j.Attended() }

func checkQuestions(questions []event.Question) error {
	if len(questions) == 0 || len(questions) > maxQuestions {
		return fmt.Errorf("give 1 to %d questions", maxQuestions)
	}
	for i, q := range questions {
		if strings.TrimSpace(q.Question) == "" || len(q.Options) > maxOptions {
			return fmt.Errorf("question %d needs its text, and at most %d options", i+1, maxOptions)
		}
		for _, o := range q.Options {
			if strings.TrimSpace(o.Label) == "" {
				return fmt.Errorf("each option of question %d needs a label", i+1)
			}
		}
	}
	return nil
}

// ask returns the answers, and a record of them that keeps the user's words apart from the asker's,
// since only the former prove anything.
func ask(ctx context.Context, j *job.Job, questions []event.Question) (answers []string, record string, err error) {
	if answers, err = j.Person.Ask(ctx, questions...); err != nil {
		return nil, "", err
	}
	var lines []string
	for i, q := range questions {
		lines = append(lines, fmt.Sprintf("Asked %s, the user answered %s", plain.JSON(q.Question), plain.JSON(answers[i])))
	}
	return answers, strings.Join(lines, "\n"), nil
}

func askTool(j *job.Job) tool.Tool {
	type args struct {
		Questions []event.Question `json:"questions"`
	}
	t := define(j, "ask_user_question",
		func(a args) (string, error) {
			if !canAsk(j) {
				return "", errNobodyToAsk
			}
			if err := checkQuestions(a.Questions); err != nil {
				return "", err
			}
			return a.Questions[0].Question, nil
		},
		func(ctx context.Context, a args) (string, error) {
			_, record, err := ask(ctx, j, a.Questions)
			return record, err
		})
	t.Proves = journal.UserInput
	return t
}
