package ledger

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/permit"
)

// format2 is a home with one session that qed wrote, with its paths replaced. In it the model read an image and wrote
// a file, wrote another in a turn that was rewound, and then met a Goal. A hook counted the writes.
const format2 = "testdata/format2"

func openFormat2(t *testing.T) *Ledger {
	t.Helper()
	l, err := Open(Options{Home: format2, Workspace: "/project", Resume: "fixture", ReadOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return l
}

func TestEveryFieldOfFormat2IsStillKnown(t *testing.T) {
	stored, err := os.ReadFile(format2 + "/sessions/fixture.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	_, records, _ := bytes.Cut(stored, []byte("\n"))
	for line := range bytes.Lines(records) {
		strict := json.NewDecoder(bytes.NewReader(line))
		strict.DisallowUnknownFields()
		if err := strict.Decode(new(journal.Record)); err != nil {
			t.Errorf("%v in %s", err, line)
		}
	}
}

func TestFormat2RestoresTheGoalAndTheSkills(t *testing.T) {
	view := openFormat2(t).View()
	g := view.State.Goal
	if g.Status != goal.Complete || g.Tokens.Used != 3153 || view.Baseline == nil || view.Setting != nil {
		t.Errorf("the Goal is %+v", g)
	}
	if results := g.CheckResults(); len(results) != 1 || results[0].Before.Passed() || !results[0].After.Passed() {
		t.Errorf("its checks came to %+v", results)
	}
	if string(view.Skills.States["personal/count"]["writes"]) != "3" || view.Skills.Pinned == nil {
		t.Errorf("the skills have %+v", view.Skills)
	}
}

func TestFormat2RestoresTheConversationWithoutTheRewoundTurn(t *testing.T) {
	l := openFormat2(t)
	turns := l.Turns()
	if len(turns) != 2 || turns[0].Title != "write the first file" || turns[0].Files == nil {
		t.Errorf("the turns are %+v", turns)
	}
	var conversation string
	var image []byte
	for _, m := range l.Messages("replay") {
		conversation += m.Text + "\n"
		if len(m.Images) > 0 {
			image = m.Images[0].Data
		}
	}
	if !strings.Contains(conversation, "From the skill count: Write 1.") || strings.Contains(conversation, "second") {
		t.Errorf("the conversation is:\n%s", conversation)
	}
	if !bytes.HasPrefix(image, []byte("\x89PNG")) {
		t.Errorf("the image is %q", image)
	}
}

func TestFormat2RestoresTheTranscript(t *testing.T) {
	var inputs []string
	kinds := map[string]permit.Kind{}
	earlier := (<-openFormat2(t).Follow(t.Context(), 0)).(event.Earlier)
	for _, shown := range earlier.Events {
		switch e := shown.(type) {
		case event.Said:
			inputs = append(inputs, fmt.Sprint(e.Input, " ", e.Text))
		case event.ToolEnded:
			kinds[e.Name] = e.Kind
		}
	}
	want := []string{"1 write the first file", "2 write a second file", "3 /rewind --yes", "4 /goal --check 'test -f made' make the file"}
	if !slices.Equal(inputs, want) {
		t.Errorf("the inputs are %q", inputs)
	}
	// A call's kind is stored as a number, so the kinds must keep their order.
	if kinds["read_file"] != permit.Read || kinds["write_file"] != permit.Edit || kinds["run_shell_command"] != permit.Command {
		t.Errorf("the kinds are %v", kinds)
	}
}
