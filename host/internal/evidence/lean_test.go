package evidence

import (
	"strings"
	"testing"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/workspace"
)

func (l *log) request(size int, changed []workspace.File, context ...workspace.Document) string {
	l.goal.Proposal = &goal.Proposal{Status: goal.Complete, Reason: "done"}
	p, err := l.Packet(l.goal, Seen{
		Dir:     "/w",
		Changes: func(int) Changes { return Changes{Changes: workspace.Changes{Files: changed}} },
		Context: func() []workspace.Document { return context },
	}, size)
	text := string(plain.JSON(p))
	if err != nil || len(text) > size {
		l.t.Fatalf("the packet has %d bytes of %d: %v", len(text), size, err)
	}
	return text
}

func TestAnEditIsRepeatedOnlyWhereTheDiffDoesNotShowIt(t *testing.T) {
	changed := []workspace.File{{Path: "src/whole.go", Whole: true}, {Path: "src/cut.go"}}
	for path, kept := range map[string]bool{
		"src/whole.go": false, "./src/whole.go": false, "/w/src/whole.go": false,
		"src/cut.go": true, "node_modules/ignored.js": true, "/elsewhere/src/whole.go": true,
	} {
		l := newLog(t, "fix it")
		args := plain.JSON(map[string]string{"file_path": path, "old_string": "before", "new_string": "the new text"})
		l.add(&journal.Record{Kind: journal.Result, Proof: journal.ExternalFact, Text: "the new text", Outcome: &journal.Outcome{Tool: "edit", Args: args}})
		if got := l.request(10_000, changed); strings.Contains(got, "the new text") != kept || !strings.Contains(got, `"file_path":"`+path) {
			t.Errorf("%s: %s", path, got)
		}
	}
}

func TestALongContextFileIsCutAndLeavesRoomForAShortOne(t *testing.T) {
	l := newLog(t, "fix it")
	l.noise(40)
	long := workspace.Document{Path: "AGENTS.md", Text: "First rule.\n" + strings.Repeat("\"quoted\"\n", 10_000)}
	short := workspace.Document{Path: "web/AGENTS.md", Text: "Never edit dist."}
	for _, size := range []int{8000, 200_000} {
		if got := l.request(size, nil, long, short); !strings.Contains(got, "First rule.") || !strings.Contains(got, short.Text) {
			t.Errorf("%d bytes: %.900s", size, got)
		}
	}
}

func TestAnAttachmentIsSentWholeAndOnce(t *testing.T) {
	l := newLog(t, "implement this")
	l.goal.Attachment = "the start" + strings.Repeat(" and so on", 1000) + "the middle" + strings.Repeat(" and so on", 1000)
	l.add(&journal.Record{Kind: journal.User, Proof: journal.UserInput, Text: "Attached:\n" + l.goal.Attachment})
	if got := l.request(200_000, nil); strings.Count(got, "the start") != 1 || !strings.Contains(got, "the middle") {
		t.Errorf("got %.300s", got)
	}
}
