package openai

import (
	"cmp"
	"encoding/json"
	"runtime"
	"slices"
	"strings"

	"github.com/qed/qed/plugins/provider"
)

// calls assembles tool calls from their pieces. An index is only a label, which may be missing or
// reused, and an empty field is an absent one.
type calls struct {
	list []*call
	// byIndex and byID hold the newest call with each label.
	byIndex, byID map[string]*call
}

type call struct {
	index, id, name string
	arguments       arguments
	extra           json.RawMessage
	// echoes is the call just before, if this one may turn out to be only a repeat of it.
	echoes *call
}

// hugePiece is the size from which the copies that reading a piece leaves behind are worth a collection.
const hugePiece = 4 << 20

func (cs *calls) add(p callPiece) {
	if len(p.Function.Arguments) > hugePiece {
		runtime.GC()
		defer runtime.GC()
	}
	index, id, name, args := text(p.Index), text(p.ID), p.Function.Name, text(p.Function.Arguments)
	if id == "" && name == "" && args == "" && !present(p.ExtraContent) {
		return
	}
	c := cs.find(index, id, name)
	switch {
	case c == nil || c.endsAt(id, name, args):
		next := &call{index: index}
		if c != nil && name == c.name && (id == "" || id == c.id) {
			next.echoes = c
		}
		c = next
		cs.list = append(cs.list, c)
	case c.arguments.String() == "{}" && strings.HasPrefix(args, "{"):
		// The first piece held a placeholder.
		c.arguments = arguments{}
	}
	if cs.byID == nil {
		cs.byIndex, cs.byID = map[string]*call{}, map[string]*call{}
	}
	c.id = cmp.Or(c.id, id)
	cs.byIndex[index], cs.byID[c.id] = c, c
	if name != c.name {
		c.name += name
	}
	c.arguments.write(args)
	if present(p.ExtraContent) {
		c.extra = p.ExtraContent
	}
}

// find returns the call that a piece with these labels would continue, if any.
func (cs *calls) find(index, id, name string) *call {
	if c := cs.byID[id]; id != "" && c != nil && (index == "" || index == c.index) {
		return c
	}
	if c := cs.byIndex[index]; index != "" && c != nil {
		return c
	}
	if len(cs.list) == 0 {
		return nil
	}
	// A new index is a new call, unless the piece could not begin one and the last call lacks its end.
	last := cs.list[len(cs.list)-1]
	if index == "" || name == "" && (id == "" || id == last.id) && !last.arguments.closed() {
		return last
	}
	return nil
}

// endsAt reports whether a piece with these fields begins another call.
func (c *call) endsAt(id, name, args string) bool {
	switch {
	case id != "" && c.id != "" && id != c.id:
		// A few servers put a fresh id on every piece, but then give no name.
		return name != "" || args == "" || c.arguments.closed()
	case name == "" || c.name == "":
		return false
	case name == c.name:
		return c.arguments.closed() && (c.id == "" || c.arguments.String() != "{}" || args == "{}")
	default:
		// Before any arguments, a different name under the same id is the rest of the name.
		return c.id == "" || c.arguments.Len() > 0
	}
}

func (cs *calls) anyOpen() bool {
	return slices.ContainsFunc(cs.list, func(c *call) bool { return !c.isEcho() && !c.arguments.closed() })
}

func (c *call) isEcho() bool {
	return c.echoes != nil && (c.arguments.Len() == 0 || c.id != "" && c.arguments.String() == c.echoes.arguments.String())
}

// whole returns the calls in order of arrival. No arguments mean {}, unless the answer was truncated.
func (cs *calls) whole(truncated bool) []provider.Call {
	var out []provider.Call
	for _, c := range cs.list {
		if c.isEcho() || c.name == "" && c.arguments.Len() == 0 {
			continue
		}
		args := c.arguments.String()
		if strings.TrimSpace(args) == "" && !truncated {
			args = "{}"
		}
		kept := opaque{ExtraContent: c.extra}
		if !isStrictID(c.id) {
			kept.CallID = c.id
		}
		out = append(out, provider.Call{ID: c.id, Name: c.name, Arguments: args, Opaque: kept.encode()})
	}
	return out
}

// validName is what a model called a tool, in a form that every server takes back. The call's result
// has already said that there is no such tool.
func validName(name string) string {
	const most = 64
	name = strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
	return cmp.Or(name[:min(len(name), most)], "unnamed")
}

// arguments is JSON text that knows whether its outer object has closed, without being parsed again for each piece.
type arguments struct {
	strings.Builder
	depth                   int
	opened, quoted, escaped bool
}

func (a *arguments) write(piece string) {
	a.Grow(len(piece)) // This doubles the room. Appending adds a quarter, and leaves five times a large file as garbage.
	a.WriteString(piece)
	for _, r := range piece {
		switch {
		case a.escaped:
			a.escaped = false
		case r == '"':
			a.quoted = !a.quoted
		case a.quoted:
			a.escaped = r == '\\'
		case r == '{':
			a.depth++
			a.opened = true
		case r == '}':
			a.depth--
		}
	}
}

func (a *arguments) closed() bool { return a.opened && a.depth <= 0 }
