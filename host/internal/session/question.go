package session

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/tool"
)

//go:embed ask_user_question.md
var askDescription string

const (
	maxQuestions = 4
	maxOptions   = 9

	askSchema = `{"type":"object","properties":{"questions":{"type":"array","items":{"type":"object","properties":{` +
		`"question":{"type":"string"},"header":{"type":"string"},"options":{"type":"array","items":{"type":"object","properties":{` +
		`"label":{"type":"string"},"description":{"type":"string"}},"required":["label"]}},"multiSelect":{"type":"boolean"}},` +
		`"required":["question","options"]}}},"required":["questions"]}`
)

// attended reports whether j is the user's own turn, and the user is there.
func (s *Session) attended(j *job) bool {
	present := s.options.UI.Attended
	return j.Kind == goal.UserTurn && (present == nil || present())
}

func checkQuestions(questions []Question) error {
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

var errUnanswered = errors.New("the user did not answer")

// ask returns one answer for each question.
func (s *Session) ask(ctx context.Context, questions ...Question) ([]string, error) {
	answers, err := inDialog(ctx, s, func() ([]string, error) { return s.options.UI.Ask(ctx, questions) })
	if err == nil && len(answers) != len(questions) {
		err = errUnanswered
	}
	return answers, err
}

// transcribe keeps the user's words apart from the asker's, since only the former prove anything.
func transcribe(questions []Question, answers []string) string {
	var lines []string
	for i, q := range questions {
		lines = append(lines, fmt.Sprintf("Asked %s, the user answered %s", plain.JSON(q.Question), plain.JSON(answers[i])))
	}
	return strings.Join(lines, "\n")
}

func (s *Session) askTool() tool.Tool {
	type args struct {
		Questions []Question `json:"questions"`
	}
	return hostTool(askUser, askDescription, askSchema,
		func(a args) (string, error) {
			if err := checkQuestions(a.Questions); err != nil {
				return "", err
			}
			return a.Questions[0].Question, nil
		},
		func(ctx context.Context, a args) (string, error) {
			answers, err := s.ask(ctx, a.Questions...)
			if err != nil {
				return "", err
			}
			return plain.Cut(transcribe(a.Questions, answers), s.maxOutput()), nil
		})
}
