package receipt

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/workspace"
)

// A history is a real journal, and the facts that follow from it.
type history struct {
	Facts
	t       *testing.T
	journal *journal.Journal
}

var noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

func begin(t *testing.T, g goal.Goal) *history {
	g.ID, g.Revision = "g", 1
	h := &history{Facts: Facts{Goal: &g, Workspace: "/project"}, t: t, journal: journal.New(t.TempDir(), "/project")}
	t.Cleanup(func() { h.journal.Close() })
	h.Evidence.Read = h.journal.Read
	h.add(journal.Record{Kind: journal.GoalState, Goal: &g})
	return h
}

func (h *history) add(r journal.Record) string {
	if r.At = noon; r.Proof != "" {
		r.Evidence = h.Evidence.Last() + 1
	}
	if err := h.journal.Append(&r); err != nil {
		h.t.Fatal(err)
	}
	h.Evidence.Apply(&r)
	return fmt.Sprint("e", r.Evidence)
}

func (h *history) run(command, output string, exit int) string {
	return h.add(journal.Record{Kind: journal.Result, Proof: journal.ExternalFact, Text: output, Outcome: &journal.Outcome{Command: command, ExitCode: &exit}})
}

func (h *history) claim(text string) {
	h.add(journal.Record{Kind: journal.Checkpoint, Fold: &journal.Fold{Goal: "g", Claims: []journal.Claim{{ID: "c1", Claim: text, Ran: noon}}}})
}

func (h *history) judge(v journal.Judgement) {
	v.Goal, v.Revision = "g", 1
	h.add(journal.Record{Kind: journal.Verdict, Judgement: &v})
}

func (h *history) render(wanted ...string) string {
	h.t.Helper()
	got, err := Render(h.Facts)
	if err != nil {
		h.t.Fatal(err)
	}
	for _, want := range wanted {
		if part, absent := strings.CutPrefix(want, "!"); strings.Contains(got, part) == absent {
			h.t.Errorf("want %q in:\n%s", want, got)
		}
	}
	return got
}

func accepting(ids ...string) journal.Judgement {
	return journal.Judgement{Decision: goal.Accept, Verifier: "judge", Requirements: []journal.Requirement{{Requirement: "it works", Met: true, Evidence: ids}}}
}

func TestIdsMeanWhatTheyDidAtTheVerdict(t *testing.T) {
	h := begin(t, goal.Goal{Status: goal.Complete})
	h.claim("the old claim")
	v := accepting(h.run("make", "built", 0), "c1", "e2")
	v.Fingerprint, v.LastChange = "then", noon.Add(time.Second)
	h.judge(v)
	h.claim("the new claim")
	h.run("later", "", 0)
	h.render("e1, `make`: exit 0, **stale**", "c1, a model's summary of earlier evidence, **stale**", "the old claim", "!new claim", "`e2`: **no such evidence**")
}

func TestOnlyACompleteGoalIsVerified(t *testing.T) {
	for _, status := range []goal.Status{goal.Active, goal.Paused, goal.UsageLimited} {
		h := begin(t, goal.Goal{Status: status})
		h.judge(accepting(h.run("make", "built", 0)))
		h.render("## Goal not complete", "!verified", "!✓", "!judge")
	}
}

func TestAnEditVoidsEarlierResults(t *testing.T) {
	h := begin(t, goal.Goal{Status: goal.Paused, Checks: []string{"new"}})
	h.judge(journal.Judgement{Decision: goal.Reject, Reason: "not yet", Checks: []string{h.run("old", "", 0)}})
	h.Goal.Revision++
	h.render("`new`: no current result", "!`old`", "edited the Goal", "1. By qed: not yet")
}

func TestTheReceiptQuotesTheDecisiveLines(t *testing.T) {
	got := decisive("a\n--- FAIL: TestX\nb\n\nok pkg\r\nc\nd\nend\n", true)
	if want := []string{"…", "--- FAIL: TestX", "…", "ok pkg", "…", "d", "end"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// filled has s wherever a user, a model or a tool can put text, and n of whatever there can be many of.
func filled(t *testing.T, status goal.Status, s string, n int) *history {
	many := slices.Repeat([]string{s}, n)
	h := begin(t, goal.Goal{Status: status, Objective: s + "\n" + s, File: s, Attachment: s, Reason: s, Obstacle: s, Checks: many, Protect: many})
	h.claim(s)
	said := h.add(journal.Record{Kind: journal.User, Proof: journal.UserInput, Text: s})
	read := h.add(journal.Record{Kind: journal.Result, Proof: journal.ExternalFact, Outcome: &journal.Outcome{Tool: s, Args: plain.JSON(map[string]string{"file_path": s})}})
	v := journal.Judgement{Decision: goal.Reject, Reason: s, Verifier: s}
	for range n {
		h.judge(v)
	}
	for range n {
		v.Checks = append(v.Checks, h.run(s, s, 1))
		v.Requirements = append(v.Requirements, journal.Requirement{Requirement: s, Evidence: []string{h.run(s, s, 0), said, "c1", s}},
			journal.Requirement{Requirement: s, Met: true, Evidence: []string{read}})
		h.Changes.Files = append(h.Changes.Files, workspace.File{Path: s, Status: workspace.Added, Note: s})
		h.Violations = append(h.Violations, workspace.Violation{Path: s, Status: workspace.Deleted})
	}
	h.judge(v)
	return h
}

var live = regexp.MustCompile(`[@#&$]|:\w+:|://|GH-\d`)

// shape lists a document's elements other than text and inline code, and the text that a code host would act on.
func shape(markdown string) (elements []string) {
	source := []byte(markdown)
	document := goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		switch n := n.(type) {
		case *ast.CodeSpan:
			return ast.WalkSkipChildren, nil
		case *ast.Text:
			elements = append(elements, live.FindAllString(string(n.Value(source)), -1)...)
		default:
			elements = append(elements, fmt.Sprint(n.Kind(), entering))
		}
		return ast.WalkContinue, nil
	})
	return elements
}

func TestTextStaysText(t *testing.T) {
	pieces := []string{"`", "``", "```", "\n```\n", "\n~~~\n", "\n", "\r", "\n\n", " ", "\t", "\\", "(", ")", ".", ":", "x", "**", "_a_", "~~a~~", "\n# h\n", "\n---\n", "\n> q", "\n1. a",
		"[ ] ", "<img src=x>", "<!--", "</details>", "\n| a | b |\n|---|---|\n", "[a](b)", "![a](b)", "\n[a]: b\n", "[^1]", "https://example.com", "www.example.com",
		"a@example.com", "@someone", "#12", "GH-3", ":tada:", "&amp;", "$x$", "\x1b[2J", "\u202e", "\u00a0", "\xff"}
	random := rand.New(rand.NewPCG(5, 5))
	for _, status := range []goal.Status{goal.Complete, goal.Blocked} {
		want := shape(filled(t, status, "x", 1).render())
		for range 150 {
			s := ""
			for range 1 + random.IntN(6) {
				s += pieces[random.IntN(len(pieces))]
			}
			if strings.TrimSpace(s) == "" {
				continue
			}
			if got := filled(t, status, s, 1).render(); !slices.Equal(shape(got), want) || got != plain.Safe(got) {
				t.Fatalf("%q did not stay text:\n%s", s, got)
			}
		}
	}
}

func TestTheReceiptFitsAPullRequest(t *testing.T) {
	for _, piece := range []string{"word ", "😀", "`", "` ", strings.Repeat("`", 300) + "\n", "\u202e"} {
		got := filled(t, goal.Blocked, strings.Repeat(piece, 3000/len(piece)), 100).render("(the last 5 of 101)", "**Not met:**", " more\n")
		if len(got) > 65_536 {
			t.Errorf("with %q the receipt is %d bytes", piece, len(got))
		}
	}
}
