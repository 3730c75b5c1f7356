package headless

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/session"
)

const (
	titleWidth  = 160
	detailBytes = 1000
)

// A textPrinter keeps answers and the final card apart from progress. It prints whole steps,
// because streamed text may be withdrawn by a retry.
type textPrinter struct {
	out, progress io.Writer
	piped         bool

	verifying bool
	// lastStarted is the id of the call whose line was printed last.
	lastStarted string
	// card is that of a stopped Goal. It is held back, to come last.
	card *goal.Card
}

func (*textPrinter) begin(*session.Session) {}

func (p *textPrinter) show(e event.Event) {
	switch e := e.(type) {
	case event.Step:
		write(p.out, e.Text)
	case event.Output:
		if e.Format == event.Patch && p.piped {
			// A patch applies only if every byte is kept.
			fmt.Fprint(p.out, e.Text)
		} else {
			write(p.out, e.Text)
		}
	case event.ToolStarted:
		p.started(e)
	case event.ToolEnded:
		p.ended(e)
	case event.GoalChanged:
		p.changed(e)
	}
}

func (p *textPrinter) started(e event.ToolStarted) {
	p.lastStarted = e.ID
	write(p.progress, "→ "+callLine(e))
}

func callLine(e event.ToolStarted) string {
	name := e.Name
	switch e.By {
	case "":
	case event.ByCheck:
		name = "pinned check:"
	default:
		name = e.By + ": " + name
	}
	return plain.Line(name+" "+e.Title, titleWidth)
}

func (p *textPrinter) ended(e event.ToolEnded) {
	if e.By == event.ByUser && !e.IsError {
		write(p.out, e.Output)
	}
	// Of calls that ran side by side, one that failed must be named again.
	if e.Failed() && e.ID != p.lastStarted {
		p.lastStarted = e.ID
		write(p.progress, "← "+callLine(e.ToolStarted))
	}
	switch {
	case e.Denied, e.IsError:
		p.detail("✗ ", cmp.Or(e.Output, e.Content))
	case e.TimedOut:
		p.detail("✗ ", "timed out")
	case e.ExitCode != nil && *e.ExitCode != 0:
		p.detail("✗ ", fmt.Sprintf("exit %d", *e.ExitCode))
	case e.By == event.ByCheck:
		p.detail("✓ ", "passed")
	}
}

// detail indents every line, so that none can pass for a line of qed's own.
func (p *textPrinter) detail(mark, text string) {
	write(p.progress, "  "+mark+strings.ReplaceAll(plain.Cut(strings.TrimSpace(text), detailBytes), "\n", "\n    "))
}

func (p *textPrinter) changed(e event.GoalChanged) {
	judged := p.verifying
	p.verifying = e.Activity == event.Verifying
	switch {
	case e.Card == nil:
	case e.Goal != nil && e.Goal.Status != goal.Active:
		p.card = e.Card
	case judged && e.Goal != nil && e.Goal.Rejection != "":
		write(p.progress, "Rejected, so the work goes on:")
		p.detail("  ", e.Goal.Rejection)
	default:
		p.card = nil
		write(p.progress, e.Card.String())
	}
	if p.verifying && !judged && e.Goal != nil && e.Goal.Proposal != nil {
		write(p.progress, fmt.Sprintf("The model proposes %q. Verifying.", e.Goal.Proposal.Status))
	}
}

func (p *textPrinter) end(o *outcome) {
	if o.goalDecides() {
		p.card = new(o.goal.Card())
	}
	if p.card != nil {
		write(p.out, p.card.String())
	}
}

func write(w io.Writer, text string) {
	if strings.TrimSpace(text) != "" {
		fmt.Fprintln(w, strings.TrimRight(plain.Safe(text), "\n"))
	}
}
