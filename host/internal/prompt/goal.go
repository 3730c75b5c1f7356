package prompt

import (
	_ "embed"
	"strings"
	"sync"
	"text/template"

	"github.com/qed/qed/host/internal/goal"
)

//go:embed goal.md
var goalText string

var goalTemplate = sync.OnceValue(func() *template.Template { return template.Must(template.New("goal").Parse(goalText)) })

// Earlier introduces the user's message when it is repeated after a compaction, so that it is not acted on twice.
const Earlier = "The user sent the following message earlier, and you have acted on it already. The notes say how far you got: do only what is left."

// GoalEnded tells the model that the Goal is complete or, if g is nil, cleared.
func GoalEnded(g *goal.Goal) string {
	if g == nil {
		return "(The user has cleared the Goal. Do not work on it any more.)"
	}
	return "(The Goal has been verified complete.)"
}

// Goal is what the model is told of g in the ticket's job: the whole prompt of an automatic turn, or a
// postscript to the user's message. It comes from stored state alone, so no summary can blur it.
// With begun, the model has acted in this turn already, and is being reminded after a compaction.
func Goal(g *goal.Goal, ticket goal.Ticket, begun bool) string {
	if !g.IsUnfinished() {
		return ""
	}
	_, spent := g.Spent()
	var b strings.Builder
	err := goalTemplate().Execute(&b, struct {
		*goal.Goal
		Stopped, Automatic, WindDown, Begun bool
		Spent                               string
	}{g, ticket.Goal == "", ticket.Kind == goal.AutoTurn, ticket.Kind == goal.WindDown, begun, spent})
	if err != nil {
		panic(err)
	}
	return strings.TrimSpace(b.String())
}
