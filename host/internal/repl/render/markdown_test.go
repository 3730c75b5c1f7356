package render

import (
	"strings"
	"testing"
	"time"

	"github.com/qed/qed/host/internal/event"
)

// joined writes a style as <1>text</>.
func joined(rows []Line, styled bool) string {
	var b strings.Builder
	for _, row := range rows {
		for _, s := range row {
			if styled && s.style != Normal && s.text != "" {
				s.text = "<" + string(s.style) + ">" + s.text + "</>"
			}
			b.WriteString(s.text)
		}
		b.WriteString("\n")
	}
	return b.String()
}

// answered draws a frame after each piece, which must leave no trace.
func answered(columns int, pieces ...string) string {
	var v View
	v.Resize(columns)
	for _, piece := range pieces {
		v.Show(event.Text{Text: piece}, time.Time{})
		v.Live(State{})
	}
	v.Show(event.Step{}, time.Time{})
	rows, _ := v.Take()
	return joined(rows, true)
}

func TestMarkdown(t *testing.T) {
	for source, want := range map[string]string{
		"## Plan\r\n\r\n\r\n**a** *b* `c*d*`":        "<1>Plan</>\n\n  <1>a</> <3>b</> <36>c*d*</>",
		"__init__.py, 2 * 3, <T>":                    "__init__.py, 2 * 3, <T>",
		"f[i](x) and **open":                         "f[i](x) and **open",
		"[docs](a.md)":                               "<4>docs</><2> (a.md)</>",
		"- one two three four five six\n  1. in":     "<2>• </>one two three four five\n    six\n    1. in",
		"Run:\n```sh\n# **a**\n\n\n  b\n```\n# Next": "Run:\n\n  <36># **a**</>\n  \n  \n  <36>  b</>\n\n  <1>Next</>",
		"| a | b |\n|---|:-:|\n| 語語 | c\\|d |\nend":  "<1;4>a</>     <1;4>b</>\n  語語  c|d\n  end",
	} {
		if got := answered(30, strings.Split(source, "")...); got != "\n● "+want+"\n" {
			t.Errorf("%q gave %q, want %q", source, got, want)
		}
	}
}

func TestADiffIsNumberedAndMarksWhatChanged(t *testing.T) {
	const patch = "--- a/f\n+++ b/f\n@@ -9,2 +9,2 @@\n same\n-a cat b\n+a car b\n@@ -20 +20,0 @@\n--- gone\n"
	const want = "<2> 9 </> same\n<2>10 </><31>-</><31>a </><31;7>cat</><31> b</>\n<2>10 </><32>+</><32>a </><32;7>car</><32> b</>\n" +
		" <2>⋮</>\n<2>20 </><31>-</><31>-- gone</>\n"
	if got := joined(diff(patch, 40), true); got != want || tally(patch) != "+1 -2" {
		t.Errorf("got %s and\n%s", tally(patch), got)
	}
}
