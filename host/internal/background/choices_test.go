package background

import (
	"slices"
	"testing"
)

func TestChoicesOfFormat1AreStillRead(t *testing.T) {
	got := StoredChoices("testdata", "format1").Args()
	slices.Sort(got)
	want := []string{"--approval-mode=sandbox", "--effort=low", "--model=openai:small", "--trust"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestChoicesOfANewerFormatGrantNothing(t *testing.T) {
	if got := StoredChoices("testdata", "newer").Args(); got != nil {
		t.Errorf("got %q", got)
	}
}
