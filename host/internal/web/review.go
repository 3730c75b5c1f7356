package web

import (
	"net/http"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/receipt"
)

// A review is what a person needs in order to accept or undo a Goal's work.
type review struct {
	// Outdated means that files have changed since the verdict.
	Outdated bool     `json:"outdated,omitempty"`
	Findings []string `json:"findings"`
	Checks   []check  `json:"checks,omitempty"`
	Files    []file   `json:"files,omitempty"`
	// NoFiles says why the files are unknown, if they are.
	NoFiles string `json:"noFiles,omitempty"`
}

type check struct {
	Command string `json:"command"`
	Before  *run   `json:"before,omitempty"`
	After   *run   `json:"after,omitempty"`
	Fresh   *run   `json:"fresh,omitempty"`
	Flaky   bool   `json:"flaky,omitempty"`
}

type run struct {
	Passed bool   `json:"passed"`
	Words  string `json:"words"`
	Output string `json:"output,omitempty"`
}

func (s *server) review(v *view, r *http.Request) (any, error) {
	answer := review{Findings: []string{}}
	if g := v.session.Goal(); g != nil {
		answer.Findings = safeAll(g.Findings)
		if g.Status == goal.Complete {
			// Without a receipt the files cannot be read either, and the review says that.
			text, _ := v.session.Report(r.Context())
			answer.Outdated = strings.Contains(text, "\n"+receipt.Outdated+"\n")
		}
		for _, result := range g.CheckResults() {
			answer.Checks = append(answer.Checks, check{
				Command: plain.Safe(result.Command), Flaky: result.Flaky,
				Before: v.board.runOf(result.Before), After: v.board.runOf(result.After), Fresh: v.board.runOf(result.Fresh),
			})
		}
	}
	patch, err := v.session.Diff(r.Context())
	if err != nil {
		answer.NoFiles = shown(plain.Sentence(err))
	} else {
		answer.Files = filesOf(patch, reviewBytes)
	}
	return answer, nil
}

// A checkOutput is what one run of a check printed.
type checkOutput struct{ id, text string }

// keepOutput needs b.mu. A baseline's output is kept however many proposals follow it.
func (b *board) keepOutput(id, text string) {
	const mostKept = 200
	b.outputs = slices.DeleteFunc(b.outputs, func(o checkOutput) bool { return o.id == id })
	b.outputs = append(b.outputs, checkOutput{id, text})
	if len(b.outputs) > mostKept {
		oldest := max(slices.IndexFunc(b.outputs, func(o checkOutput) bool { return o.id[0] != 'b' }), 0)
		b.outputs = slices.Delete(b.outputs, oldest, oldest+1)
	}
}

func (b *board) runOf(r *goal.Run) *run {
	if r == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	described := &run{Passed: r.Passed(), Words: r.String()}
	if i := slices.IndexFunc(b.outputs, func(o checkOutput) bool { return o.id == r.ID }); i >= 0 {
		described.Output = b.outputs[i].text
	}
	return described
}
