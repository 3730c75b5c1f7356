package receipt

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
)

// item is nil if id names no record. An error is kept for Render to return.
func (p *page) item(id string) *evidence.Item {
	item, err := p.cited.Item(id)
	p.err = cmp.Or(p.err, err)
	return item
}

// cite says what id stands for, in a list item whose text starts after indent.
func (p *page) cite(id, indent string) string {
	for _, c := range p.cited.Claims() {
		if c.ID == id {
			return fmt.Sprintf("%s, a model's summary of earlier evidence%s: %s", id, p.stale(c.Ran), prose(c.Claim, lineChars))
		}
	}
	switch item := p.item(id); {
	case item == nil:
		return code(id) + ": **no such evidence**"
	case item.Proof == journal.UserInput:
		return id + ", from the user: " + prose(item.Content, lineChars)
	case item.Proof == journal.DeliveredOutput:
		return id + ", only a model's words: " + prose(item.Content, lineChars)
	case item.Command != "":
		return id + ", " + p.run(item, indent)
	default:
		return id + ", " + p.call(item)
	}
}

// call leaves the result out: it is mostly a file's contents, which are not for pasting.
func (p *page) call(item *evidence.Item) string {
	var args map[string]any
	_ = json.Unmarshal(item.Args, &args) // The tool's name will do.
	subject, _ := cmp.Or(args["file_path"], args["pattern"], args["command"]).(string)
	text := code(item.Tool + " " + strings.TrimPrefix(subject, p.Workspace+"/"))
	if item.IsError {
		text += ": **failed**"
	}
	return text
}

// run shows a command's result. Its lines appear once, however often it is cited.
func (p *page) run(item *evidence.Item, indent string) string {
	end := ending(item)
	switch {
	case item.InFreshCopy:
		end += ", run by qed in the fresh copy"
	case item.Number == 0:
		end += ", run by qed before any work"
	case item.Pinned:
		end += ", run by qed"
	}
	text := code(item.Command) + ": " + end + p.stale(p.roundEnd(item).Ran)
	if p.shown[item.ID] {
		return text
	}
	p.shown[item.ID] = true
	return text + block(indent, decisive(item.Content, passed(item)))
}

func ending(item *evidence.Item) string {
	switch {
	case passed(item):
		return "exit 0"
	case item.ExitCode != nil:
		return fmt.Sprintf("**exit %d**", *item.ExitCode)
	}
	return "**did not finish**"
}

func passed(item *evidence.Item) bool { return item.ExitCode != nil && *item.ExitCode == 0 }

// stale is as the verifier was told if it accepted, and otherwise as things are now.
func (p *page) stale(ran time.Time) string {
	changed := p.Now.LastChange
	if p.verified() && p.verdict.Fingerprint != "" {
		changed = p.verdict.LastChange
	}
	if ran.IsZero() || !changed.After(ran) {
		return ""
	}
	return ", **stale** (files changed after it ran)"
}

var (
	failure = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\b(fail(ed|ures?)?|errors?|panic|not ok)\b`) })
	success = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\b(pass(ed|ing)?|ok|skipped)\b`) })
)

// decisive picks the last line of output, then the last that speak of failure, then of success, then any. Failure
// outranks success even if the command passed, because it may have hidden one. Gaps are marked.
func decisive(output string, passed bool) (picked []string) {
	lines := slices.DeleteFunc(strings.Split(plain.Safe(output), "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	keep := map[int]bool{len(lines) - 1: true}
	for _, wanted := range []func(string) bool{
		failure().MatchString,
		func(line string) bool { return passed && success().MatchString(line) },
		func(string) bool { return true },
	} {
		for i, line := range slices.Backward(lines) {
			if len(keep) < outputLines && wanted(line) {
				keep[i] = true
			}
		}
	}
	for i, line := range lines {
		switch {
		case keep[i] && len(line) > lineChars:
			picked = append(picked, plain.Head(line, lineChars)+"…")
		case keep[i]:
			picked = append(picked, strings.TrimRight(line, " \t"))
		case keep[i+1]:
			picked = append(picked, "…")
		}
	}
	return picked
}
