package render

import (
	"fmt"
	"strings"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/permit"
)

func barred(rows []Line) []Line {
	bar := Yellow.Of("┃ ")
	return hang(bar, bar, rows)
}

// dialog puts the whole question in the scrollback, where no length is too much. Text from elsewhere
// belongs in the body, which is indented so that it cannot pass for a title or for the keys.
func (v *View) dialog(title string, body []Line) {
	v.endAnswer()
	v.add(prose, barred(append(Line{Bold.Of(title)}.Wrap(v.inner()), indent(body)...))...)
	v.bell = true
}

func (v *View) body() int { return v.inner() - margin }

// Trust asks whether to trust the workspace.
func (v *View) Trust(workspace string) {
	const why = "Trust lets Goals run here, and lets this folder's settings, skills and AGENTS.md steer the model."
	v.dialog("Trust this folder?", append(Line{Cyan.Of(workspace)}.Chop(v.body()), Line{Dim.Of(why)}.Wrap(v.body())...))
	v.Hush()
}

// Permission asks whether a call may run.
func (v *View) Permission(p event.Permission) {
	title, subject := "Allow this call?", p.Call.Name+" "+p.Call.Title
	switch p.Call.Kind {
	case permit.Command:
		title, subject = "Run this command?", p.Call.Title
	case permit.Edit:
		title, subject = "Change this file?", p.Call.Title
	case permit.Read:
		title = "Allow this read?"
	case permit.Remote:
		subject = p.Call.Name + " " + string(p.Call.Args)
	}
	body := append(Line{Cyan.Of(subject)}.Chop(v.body()), diff(p.Diff, v.body())...)
	v.asked = p
	var notes goal.Card
	notes.Add("Asked by", p.Call.By)
	notes.Add("Why ask", p.Reason)
	notes.Add("Always", strings.Join(p.Always, "\n"))
	v.dialog(title, append(body, table(notes.Rows, v.body())...))
}

// Proposal asks whether to set a Goal.
func (v *View) Proposal(c goal.Card) {
	v.dialog("Set this Goal?", append(Line{Cyan.Of(c.Heading)}.Wrap(v.body()), table(c.Rows, v.body())...))
}

// Listed is the most options that a question shows at once. The rest are found by typing.
const Listed = 12

// Question asks the nth of total questions, counting from 1.
func (v *View) Question(q event.Question, n, total int) {
	title := "Question"
	if total > 1 {
		title = fmt.Sprintf("Question %d of %d", n, total)
	}
	text := Line{Normal.Of(q.Question)}
	if q.Header != "" {
		text = append(Line{Cyan.Of(q.Header + ": ")}, text...)
	}
	body := text.Wrap(v.body())
	for i, option := range q.Options[:min(len(q.Options), Listed)] {
		number := fmt.Sprintf("%d. ", i+1)
		line := Line{Bold.Of(option.Label)}
		if option.Description != "" {
			line = append(line, Dim.Of(" · "+option.Description))
		}
		body = append(body, hang(Cyan.Of(number), spaces(len(number)), line.Wrap(v.body()-len(number)))...)
	}
	hint := "Type a number or your own words. Esc declines."
	switch more := len(q.Options) - Listed; {
	case len(q.Options) == 0:
		hint = "Type your answer. Esc declines."
	case more > 0:
		hint = fmt.Sprintf("… and %d more. Type a number, or part of a name and Tab. Esc declines.", more)
	case q.MultiSelect:
		hint = "Type numbers, such as 1,2, or your own words. Esc declines."
	}
	v.dialog(title, append(body, Line{Dim.Of(hint)}.Wrap(v.body())...))
}

// Hush takes back the bell, for a user who is known to be there.
func (v *View) Hush() { v.bell = false }

// Answered closes a dialog with what became of it.
func (v *View) Answered(answer string) {
	v.finished = append(v.finished, barred([]Line{Line{Dim.Of("→ "), oneLine(Bold, answer)}.Fit(v.inner())})...)
}
