package evidence

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/workspace"
)

// RequestBytes is the most that a side call may send to a model whose context holds room bytes.
func RequestBytes(room int) int { return min(200_000, room*3/4) }

// A Subject is the Goal as a side call is told of it.
type Subject struct {
	Objective string `json:"objective"`
	Revision  int    `json:"revision"`
	// Attachment is the text that the user piped in with the objective.
	Attachment string `json:"attachment,omitempty"`
}

// A Packet is all that the verifier sees.
type Packet struct {
	Goal     Subject       `json:"goal"`
	Proposal goal.Proposal `json:"proposal"`
	Findings []string      `json:"findings,omitempty"`
	// Baseline is how the checks did before any work.
	Baseline []*Item `json:"baseline,omitempty"`
	// Context is the project's context files as they were when the Goal was set.
	Context  []workspace.Document `json:"context,omitempty"`
	Claims   []Claim              `json:"claims"`
	Changes  Changes              `json:"changes"`
	Omitted  int                  `json:"omitted"`
	Evidence []*Item              `json:"evidence"`
}

// Changes are what has become of the workspace since the Goal was set.
type Changes struct {
	workspace.Changes
	// Unknown says why they cannot be told.
	Unknown string `json:"unknown,omitempty"`
	// Running are the commands that could still change it.
	Running []string `json:"running,omitempty"`
}

// Seen is what the host has seen for itself since the proposal.
type Seen struct {
	Findings []string
	// Checks are the ids of the pinned checks that have just run.
	Checks []string
	// LastChange is when a file last changed, or zero.
	LastChange time.Time
	// Changes describes the workspace in about size bytes.
	Changes func(size int) Changes
	// Context, if set, returns the project's context files, the outermost first. It is called after Changes.
	Context func() []workspace.Document
	// Dir is the workspace, where the paths of Changes start.
	Dir string
}

// A Claim is a checkpoint's claim as a model reads it.
type Claim struct {
	ID    string        `json:"id"`
	Proof journal.Proof `json:"proofKind"`
	Claim string        `json:"claim"`
	Stale bool          `json:"stale,omitempty"`
}

// Packet chooses at most size bytes for the verdict on g's proposal, what is hardest to fake first.
// However much evidence there is, it fits.
func (x *Index) Packet(g *goal.Goal, found Seen, size int) (*Packet, error) {
	p := &Packet{
		Goal:     Subject{g.Objective, g.Revision, g.Attachment},
		Proposal: goal.Proposal{Status: g.Proposal.Status, Reason: plain.Cut(g.Proposal.Reason, min(maxRecordBytes, size/10))},
		Findings: FitFindings(found.Findings, size/4),
		Claims:   []Claim{}, Evidence: []*Item{}, Omitted: len(x.entries),
	}
	c := chooser{Index: x, packet: p, room: size - len(plain.JSON(p)), taken: map[int]bool{}, largest: size / 8, changed: found.LastChange, dir: found.Dir}
	cited := x.positions(g.Proposal.Refs)

	c.take(x.positions(found.Checks), c.room)
	// The checks ran as one, so what a later one wrote does not outdate an earlier one.
	for _, check := range p.Evidence {
		check.Stale = p.Evidence[len(p.Evidence)-1].Stale
	}
	c.take(x.newest(func(e entry) bool { return e.proof == journal.UserInput }), c.room-size/4)
	p.Changes = found.Changes(max(min(size/4, c.room)-changesOverhead, changesOverhead))
	c.room -= len(plain.JSON(p.Changes))
	c.take(x.newestRuns(func(command string) bool { return names(g.Objective, command) }), size*2/5)
	c.take(x.newestRuns(x.citedCommands(cited, g.Proposal.Reason)), size/5)
	c.take(cited, size*2/5)
	c.takeClaims()
	c.takeBaseline(g.CheckResults(), size/20)
	if found.Context != nil {
		c.takeContext(found.Context(), min(size/10, maxContextBytes))
	}
	c.take(x.newest(func(entry) bool { return true }), c.room)

	slices.SortFunc(p.Evidence, func(a, b *Item) int { return a.Number - b.Number })
	p.Omitted -= len(p.Evidence)
	return p, c.err
}

type chooser struct {
	*Index
	packet *Packet
	room   int
	// largest bounds one record's content, so that a small context still holds several.
	largest int
	changed time.Time
	dir     string
	taken   map[int]bool
	err     error
}

const changesOverhead = 100

func (c *chooser) stale(ran time.Time) bool { return !ran.IsZero() && c.changed.After(ran) }

// take adds the entries at the given positions until one does not fit in share bytes.
func (c *chooser) take(positions []int, share int) {
	for _, i := range positions {
		if c.taken[i] {
			continue
		}
		item, err := c.item(i)
		if err != nil {
			c.err = err
			return
		}
		c.dropRepeated(item)
		item.Content, item.Stale = plain.Cut(item.Content, c.largest), c.stale(item.Ran)
		size := len(plain.JSON(item)) + 1
		if size > min(share, c.room) {
			return
		}
		share -= size
		c.room -= size
		c.taken[i] = true
		c.packet.Evidence = append(c.packet.Evidence, item)
	}
}

func (c *chooser) takeClaims() {
	for _, stored := range c.fold.Claims {
		claim := Claim{ID: stored.ID, Proof: stored.Proof, Claim: stored.Claim, Stale: c.stale(stored.Ran)}
		if size := len(plain.JSON(claim)) + 1; size <= c.room {
			c.room -= size
			c.packet.Claims = append(c.packet.Claims, claim)
		}
	}
}

func (x *Index) positions(ids []string) (positions []int) {
	for _, id := range ids {
		if i, found := x.find(id); found {
			positions = append(positions, i)
		}
	}
	return positions
}

// newest lists the positions of the entries that match, newest first.
func (x *Index) newest(match func(entry) bool) (positions []int) {
	for i, e := range slices.Backward(x.entries) {
		if match(e) {
			positions = append(positions, i)
		}
	}
	return positions
}

// newestRuns lists the last run of each distinct line that holds a wanted command. Short lines come first: a line
// that is little more than the command says most about it, and cannot be crowded out by variations.
func (x *Index) newestRuns(wanted func(command string) bool) []int {
	seen := map[string]bool{"": true}
	runs := x.newest(func(e entry) bool {
		if seen[e.command] {
			return false
		}
		seen[e.command] = true
		return slices.ContainsFunc(commandsIn(e.command), wanted)
	})
	if len(runs) > 1 {
		slices.SortStableFunc(runs[1:], func(a, b int) int { return len(x.entries[a].command) - len(x.entries[b].command) })
	}
	return runs
}

func (x *Index) citedCommands(cited []int, reason string) func(string) bool {
	commands := map[string]bool{}
	for _, i := range cited {
		for _, command := range commandsIn(x.entries[i].command) {
			commands[command] = true
		}
	}
	return func(command string) bool { return commands[command] || names(reason, command) }
}

var separators = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d?>&\d|[;&|\n()]`) })

// commandsIn splits a shell line roughly. It only ranks evidence, so a wrong split costs no safety.
func commandsIn(line string) (commands []string) {
	for _, part := range separators().Split(line, -1) {
		if words := strings.Fields(part); len(words) > 0 && words[0] != "cd" {
			commands = append(commands, strings.Join(words, " "))
		}
	}
	return commands
}

// names reports whether text holds command, or its first two words, other than inside a longer word.
func names(text, command string) bool {
	if words := strings.SplitN(command, " ", 3); len(words) == 3 {
		command = words[0] + " " + words[1]
	}
	for from := 0; ; {
		i := strings.Index(text[from:], command)
		if i < 0 {
			return false
		}
		start, end := from+i, from+i+len(command)
		if !wordAt(text, start-1) && !wordAt(text, end) {
			return true
		}
		from = start + 1
	}
}

func wordAt(text string, i int) bool {
	return i >= 0 && i < len(text) && text[i]|0x20 >= 'a' && text[i]|0x20 <= 'z'
}
