package goal

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/plain"
)

func number(n int64) string { return strconv.FormatInt(n, 10) }

func span(ms int64) string {
	d := time.Duration(ms) * time.Millisecond
	h, m, s := int(d.Hours()), int(d.Minutes())%60, int(d.Seconds())%60
	switch {
	case h > 0:
		return fmt.Sprintf("%dh%02dm", h, m)
	case m > 0:
		return fmt.Sprintf("%dm%02ds", m, s)
	}
	return fmt.Sprintf("%ds", s)
}

func (m Meter) format(unit func(int64) string) string {
	if m.Limit == 0 {
		return unit(m.Used)
	}
	return unit(m.Used) + "/" + unit(m.Limit)
}

// Spend is the tokens used and their window. It is empty until something has been billed.
func (g *Goal) Spend() string {
	if g.Tokens.Used == 0 {
		return ""
	}
	return g.Tokens.format(plain.Count)
}

// Pill is the Goal in a few words, for a footer.
func (g *Goal) Pill() string {
	status := string(g.Status)
	if g.Status == Active && g.Stalls > 0 {
		status = g.Stalled()
	}
	return dotted("goal "+status, g.Time.format(span), g.Spend(), g.CostWindow())
}

// Stalled is the streak of stalled checkpoints, or empty.
func (g *Goal) Stalled() string {
	if g.Stalls == 0 {
		return ""
	}
	return fmt.Sprintf("checkpoint %d/%d stalled", g.Stalls, maxStalls)
}

// CheckpointLine is what a card says about checkpoints, or empty.
func (g *Goal) CheckpointLine() string {
	switch {
	case g.Status == Complete:
		return ""
	case g.Stalls > 0:
		return dotted(g.Stalled(), g.CheckpointFailure)
	case g.CheckpointFailure != "" && (g.Status == Active || g.LimitKind == CheckpointRequest):
		return dotted("checkpoint failed", g.CheckpointFailure)
	}
	return ""
}

// Windows lists the limits in force.
func (g *Goal) Windows() string {
	var parts []string
	if g.Tokens.Limit > 0 {
		parts = append(parts, plain.Count(g.Tokens.Limit)+" tokens")
	}
	if g.Turns.Limit > 0 {
		parts = append(parts, turns(number(g.Turns.Limit)))
	}
	if g.Time.Limit > 0 {
		parts = append(parts, span(g.Time.Limit)+" active")
	}
	if g.Money.Limit > 0 {
		parts = append(parts, dollars(g.Money.Limit))
	}
	return strings.Join(parts, ", ")
}

// Usage is the turns, time, tokens and money used, each with its window.
func (g *Goal) Usage() string { return dotted(g.Work(), g.CostWindow()) }

// Work is Usage without the money.
func (g *Goal) Work() string {
	spend := g.Spend()
	if spend != "" {
		spend += " tokens"
	}
	return dotted(turns(g.Turns.format(number)), g.Time.format(span), spend)
}

func turns(count string) string {
	if count == "1" {
		return "1 turn"
	}
	return count + " turns"
}

// A Card describes a Goal in full. Its text is raw: a front end must make it safe to show.
type Card struct {
	Heading string
	Rows    []Row
}

// A Row is a labelled value, which may span lines.
type Row struct{ Label, Value string }

// LabelCheckpoint marks the row that holds [Goal.CheckpointLine].
const LabelCheckpoint = "Evidence"

// StatusInFull is the status with the kind of pause or limit, if there is one.
func (g *Goal) StatusInFull() string {
	if kind := string(g.PauseKind) + string(g.LimitKind); kind != "" {
		return string(g.Status) + " (" + kind + ")"
	}
	return string(g.Status)
}

// Card is the Goal's status card.
func (g *Goal) Card() Card {
	c := Card{Heading: dotted("Goal "+g.StatusInFull(), g.Usage())}
	c.Add("Objective", firstLines(g.Objective))
	c.Add("File", g.File)
	if g.Attachment != "" {
		c.Add("Attached", plain.Line(g.Attachment, 80))
	}
	for _, result := range g.CheckResults() {
		c.Add("Check", result.Command)
		c.Add("Result", result.String())
	}
	c.Add("Protect", g.Protect...)
	if g.Fresh {
		c.Add("Fresh", "the checks must pass again in a new copy")
	}
	c.Add("Setup", g.Setup...)
	c.Add("Finding", g.Findings...)
	c.Add("Obstacle", g.Obstacle)
	c.Add("Reason", g.Reason)
	c.Add("Last words", g.LastWords)
	c.Add("Rejected", g.Rejection)
	if g.Proposal != nil {
		c.Add("Proposed", string(g.Proposal.Status)+", not yet judged")
	}
	if g.SideTokens.Used > 0 {
		c.Add("Side calls", plain.Count(g.SideTokens.Used)+" tokens (verifier, checkpointer, subagents)")
	}
	if cost := g.Cost(); cost.Estimated || cost.Incomplete && cost.Nanos > 0 {
		c.Add("Cost", cost.Explained())
	}
	c.Add(LabelCheckpoint, g.CheckpointLine())
	if g.Status != Active && g.Status != Complete {
		c.Add("Next", "/goal resume continues it; /goal clear removes it")
	}
	return c
}

// firstLines keeps a long Goal file from filling the screen at each card.
func firstLines(text string) string {
	const shown = 12
	lines := strings.Split(text, "\n")
	if len(lines) <= shown+1 {
		return text
	}
	return fmt.Sprintf("%s\n[%d more lines; /goal report has them]", strings.Join(lines[:shown], "\n"), len(lines)-shown)
}

// Add appends a row for each value that is not empty.
func (c *Card) Add(label string, values ...string) {
	for _, value := range values {
		if value != "" {
			c.Rows = append(c.Rows, Row{label, value})
		}
	}
}

// String indents every line of a value, so that none can pass for a heading or a row.
func (c Card) String() string {
	const row = "\n  %-11s %s"
	var b strings.Builder
	b.WriteString(c.Heading)
	for _, r := range c.Rows {
		label := r.Label + ":"
		for line := range strings.SplitSeq(strings.TrimRight(r.Value, "\n"), "\n") {
			fmt.Fprintf(&b, row, label, line)
			label = ""
		}
	}
	return b.String()
}

// dotted joins those of parts that are not empty.
func dotted(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

// A Summary is the Goal as programs and the model see it. Its JSON form is a promise.
type Summary struct {
	ID                    string    `json:"goalId"`
	Revision              int       `json:"revision"`
	Objective             string    `json:"objective"`
	Status                Status    `json:"status"`
	TurnCount             int64     `json:"turnCount"`
	TokensUsed            int64     `json:"tokensUsed"`
	ActiveTimeMs          int64     `json:"activeTimeMs"`
	SideTokensUsed        int64     `json:"sideTokensUsed,omitempty"`
	TokenBudget           int64     `json:"tokenBudget,omitempty"`
	TurnBudget            int64     `json:"turnBudget,omitempty"`
	ActiveTimeBudgetMs    int64     `json:"activeTimeBudgetMs,omitempty"`
	CostUSD               *float64  `json:"costUsd,omitempty"`
	CostEstimated         bool      `json:"costEstimated,omitempty"`
	CostBudgetUSD         float64   `json:"costBudgetUsd,omitempty"`
	LastReason            string    `json:"lastReason,omitempty"`
	Obstacle              string    `json:"obstacle,omitempty"`
	LastWords             string    `json:"lastWords,omitempty"`
	LimitKind             LimitKind `json:"limitKind,omitempty"`
	PauseKind             PauseKind `json:"pauseKind,omitempty"`
	CheckpointStalls      int       `json:"checkpointStalls,omitempty"`
	LastCheckpointFailure string    `json:"lastCheckpointFailure,omitempty"`
	Checks                []string  `json:"checks,omitempty"`
	Protect               []string  `json:"protect,omitempty"`
	Fresh                 bool      `json:"fresh,omitempty"`
	Setup                 []string  `json:"setup,omitempty"`
	File                  string    `json:"file,omitempty"`

	CheckResults []CheckResult `json:"checkResults,omitempty"`
	Findings     []string      `json:"findings,omitempty"`
}

// Summary returns nil for a nil Goal.
func (g *Goal) Summary() *Summary {
	if g == nil {
		return nil
	}
	var cost *float64
	if g.PricedTokens > 0 {
		cost = g.Cost().USD()
	}
	return &Summary{
		ID: g.ID, Revision: g.Revision, Objective: g.Objective, Status: g.Status,
		TurnCount: g.Turns.Used, TokensUsed: g.Tokens.Used, ActiveTimeMs: g.Time.Used, SideTokensUsed: g.SideTokens.Used,
		TokenBudget: g.Tokens.Limit, TurnBudget: g.Turns.Limit, ActiveTimeBudgetMs: g.Time.Limit,
		CostUSD: cost, CostEstimated: cost != nil && g.CostEstimated, CostBudgetUSD: float64(g.Money.Limit) / nanosPerDollar,
		LastReason: cmp.Or(g.Reason, g.Rejection), Obstacle: g.Obstacle, LastWords: g.LastWords, LimitKind: g.LimitKind, PauseKind: g.PauseKind,
		CheckpointStalls: g.Stalls, LastCheckpointFailure: g.CheckpointFailure, Checks: g.Checks, Protect: g.Protect,
		Fresh: g.Fresh, Setup: g.Setup, File: g.File, CheckResults: g.CheckResults(), Findings: g.Findings,
	}
}
