// The tests that drive the program as an editor does are in cmd/qed.
package acp

import (
	"bytes"
	"html"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/yuin/goldmark"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
)

func jumble(random *rand.Rand, most int, parts ...string) (s string) {
	for range random.IntN(most) {
		s += parts[random.IntN(len(parts))]
	}
	return s
}

func TestHunksOfAShortFileAreItsOldAndNewText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	file := func() string { return jumble(random, 4, "a\n", "\n", "@@ b\n", "-- c\r\n", `\ d`, "+") }
	for range 2000 {
		before, after := file(), file()
		if before == after {
			continue
		}
		diff := hunks("/f", udiff.Unified("a/f", "b/f", before, after))[0].Diff
		if diff.NewText != after || (diff.OldText == nil) != (before == "") || before != "" && *diff.OldText != before {
			t.Fatalf("%q to %q gives %s", before, after, plain.JSON(diff))
		}
	}
}

func TestADiffThatWasCutIsShownAsText(t *testing.T) {
	content := hunks("/f", plain.Cut(udiff.Unified("a/f", "b/f", "", strings.Repeat("line\n", 1000)), 500))
	if got := string(plain.JSON(content)); content[0].Diff != nil || !strings.Contains(got, "left out") {
		t.Error(got)
	}
}

func TestNothingInACardIsLostToMarkdown(t *testing.T) {
	random, tag := rand.New(rand.NewPCG(2, 2)), regexp.MustCompile(`<[^>]*>`)
	for range 2000 {
		value := "a" + jumble(random, 9, "`", "```", "*", "_", "<!--", "-->", "![x](y)", "&lt;", `\`, " ", "# ", "\n") + "z"
		for _, label := range []string{"Objective", "Check"} {
			var page bytes.Buffer
			if err := goldmark.Convert([]byte(cardText(goal.Card{Heading: "Goal", Rows: []goal.Row{{Label: label, Value: value}}})), &page); err != nil {
				t.Fatal(err)
			}
			shown := html.UnescapeString(tag.ReplaceAllString(page.String(), ""))
			if !strings.Contains(goal.Fold(shown), goal.Fold(value)) {
				t.Fatalf("%q is shown as %q", value, shown)
			}
		}
	}
}
