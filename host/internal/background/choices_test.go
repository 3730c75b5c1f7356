package background

import (
	"slices"
	"testing"
)

func TestChoicesOfFormat1AreStillRead(t *testing.T) {
	got := storedChoices("testdata", "format1").Args()
	slices.Sort(got)
	want := []string{"--approval-mode=sandbox", "--effort=low", "--max-wall-time=45m0s", "--model=openai:small", "--report=/app/receipt.md", "--trust"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestChoicesOfANewerFormatGrantNothing(t *testing.T) {
	if got := storedChoices("testdata", "newer").Args(); got != nil {
		t.Errorf("got %q", got)
	}
}
