package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/event"
)

const proposal = "update_goal"

func verb(call event.ToolStarted) string {
	name := call.Name
	switch name {
	case "run_shell_command":
		name = "run"
	case "read_file", "write_file":
		name = strings.TrimSuffix(name, "_file")
	case "grep_search":
		name = "grep"
	case "ask_user_question":
		name = "ask"
	case proposal:
		name = "propose"
	}
	switch call.By {
	case "", event.ByUser:
		return name
	case event.ByCheck:
		return call.By
	}
	return call.By + " " + name
}

// callLine shortens the title rather than the outcome.
func (v *View) callLine(mark Span, call event.ToolStarted, outcome string) Line {
	end := Line{Dim.Of(outcome)}
	line := Line{mark, oneLine(Bold, verb(call))}
	if call.Title != "" {
		line = append(line, spaces(1), oneLine(Normal, call.Title))
	}
	return append(line.Fit(max(v.width-end.Width(), margin+2)), end...).Fit(v.width)
}

func (v *View) ended(e event.ToolEnded) {
	outcome, failed := took(e.Took), e.Failed()
	switch {
	case e.Denied:
		outcome = "denied"
	case e.TimedOut:
		outcome = "timed out · " + outcome
	case e.Diff != "":
		outcome = tally(e.Diff) + separator + outcome
	case e.ExitCode != nil:
		outcome = fmt.Sprintf("exit %d · %s", *e.ExitCode, outcome)
	}
	mark := Green.Of("✓ ")
	if failed {
		mark = Red.Of("✗ ")
	} else if e.Name == proposal {
		mark = Cyan.Of("? ") // a tick would read as a verdict
	}
	v.add(calls, v.callLine(mark, e.ToolStarted, " · "+outcome))

	const diffRows = 24
	var detail []Line
	switch output := strings.TrimRight(e.Output, "\r\n"); {
	case e.By == event.ByUser && output != "":
		detail = indent(Line{Normal.Of(output)}.Chop(v.inner()))
	case e.Denied && e.ID == v.asked.Call.ID: // the reason is written for the model
	case failed && e.ExitCode == nil && !e.TimedOut:
		detail = v.head(v.marked(spaces(margin), Dim.Of(cmp.Or(output, e.Content))), 4)
	case failed:
		detail = v.lastLines(output, 3)
	case e.Diff != v.asked.Diff:
		detail = v.head(indent(diff(e.Diff, v.inner())), diffRows)
	}
	v.finished, v.asked = append(v.finished, detail...), event.Permission{}
}

// lastLines is where a command says why it failed.
func (v *View) lastLines(output string, n int) (rows []Line) {
	for _, line := range slices.Backward(strings.Split(output, "\n")) {
		if len(rows) < n && strings.TrimSpace(line) != "" {
			rows = append(rows, Line{spaces(margin), oneLine(Dim, line)}.Fit(v.width))
		}
	}
	slices.Reverse(rows)
	return rows
}

func took(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return seconds(d)
}

func seconds(d time.Duration) string { return d.Round(time.Second).String() }
