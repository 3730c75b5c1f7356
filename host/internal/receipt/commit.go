package receipt

import (
	"strings"

	"github.com/qed/qed/host/internal/plain"
)

// subjectChars is what git's tools show of a message's first line.
const subjectChars = 72

// CommitMessage is the receipt's summary, checks and objective, under the first line of the objective.
func CommitMessage(f Facts) (string, error) {
	p, err := newPage(f)
	if err != nil {
		return "", err
	}
	subject, _, _ := strings.Cut(strings.TrimLeft(f.Goal.Objective, "# \t\n"), "\n")
	p.add(plain.Line(subject, subjectChars))
	p.summary()
	p.checks()
	p.wholeObjective()
	// Git takes a line that starts with # for a comment, and drops it when the message is edited.
	for i, paragraph := range p.paragraphs {
		p.paragraphs[i] = strings.TrimLeft(paragraph, "# ")
	}
	return strings.Join(p.paragraphs, "\n\n"), p.err
}
