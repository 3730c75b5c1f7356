package event

import (
	"strings"
	"testing"
)

func TestAnAnswerThatIsCutShortKeepsItsEnd(t *testing.T) {
	var transcript Transcript
	var whole strings.Builder
	for i := range 40_000 {
		piece := strings.Repeat("x", i%7) + "."
		whole.WriteString(piece)
		transcript.Apply(Text{Text: piece})
	}
	entries := transcript.Apply(Idle{})
	if want := whole.String()[whole.Len()-AnswerBytes:]; len(entries) != 1 || entries[0].(Step).Text != want {
		t.Errorf("the %d entries are not the end of the answer", len(entries))
	}
}

func TestASnapshotDoesNotSeeWhatIsWrittenLater(t *testing.T) {
	var transcript Transcript
	transcript.Apply(Text{Text: "one"})
	snapshot := transcript
	transcript.Apply(Text{Text: " two"})
	if then, now := snapshot.answerSoFar(), transcript.answerSoFar(); then != "one" || now != "one two" {
		t.Errorf("the snapshot has %q, and the transcript %q", then, now)
	}
}
