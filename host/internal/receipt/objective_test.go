package receipt

import (
	"strings"
	"testing"

	"github.com/qed/qed/host/internal/goal"
)

func TestAGoalFileAndAnAttachmentKeepTheirLines(t *testing.T) {
	const objective = "# Move the store\n\n- Keep the API:\n    ```go\n    Get(key)\n    ```"
	h := begin(t, goal.Goal{Status: goal.Active, Objective: objective, File: "goals/store.md", Attachment: "ping @octocat\n  again"})
	got := h.render()
	for _, want := range []string{
		"**Objective:** Move the store (in full at the end), from `goals/store.md`",
		"````text\n" + objective + "\n````",
		"```text\nping @octocat\n  again\n```",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}

func TestALongObjectiveStillFitsInAPullRequest(t *testing.T) {
	long := strings.Repeat("line\x1b\n", 20_000) + strings.Repeat("`", 9000)
	h := begin(t, goal.Goal{Status: goal.Active, Objective: long, Attachment: long})
	if got := h.render(); len(got) > 65_536 || len(got) < 60_000 {
		t.Errorf("the receipt has %d bytes", len(got))
	}
}
