package permit

import (
	"path"
	"slices"
	"strings"
)

// A match is how surely a deny or ask rule applies.
type match int

const (
	no match = iota
	perhaps
	yes
)

func (p Policy) catchesLine(r rule, l line) match {
	m := no
	switch {
	case r.kind == Command:
		if l.hidden {
			m = perhaps
		}
		if len(r.pattern.assigns) > 0 && slices.ContainsFunc(l.parts, r.pattern.covers) {
			return yes
		}
		for _, words := range l.runs {
			m = max(m, catchesCommand(r.pattern.words, words))
		}
	case r.tool == "":
		if l.err != nil {
			m = perhaps
		}
		for _, t := range l.touches {
			if t.kind == r.kind && (r.spec == "" || p.catchesAccess(r, l, t)) {
				return yes
			}
		}
	}
	return m
}

func (p Policy) catchesAccess(r rule, l line, t access) bool {
	return slices.ContainsFunc(l.dirs, func(dir string) bool {
		a := p.fileAction(t.kind, l.locate(dir, t.file.text))
		if p.catchesFile(r, a) {
			return true
		}
		if !t.file.wild {
			return false
		}
		// The command's own glob may take in the file that the rule names. A * skips names that start with a dot.
		root, glob := p.anchor(r.spec)
		dotted := strings.HasPrefix(path.Base(glob), ".")
		return dotted == strings.HasPrefix(path.Base(a.Named), ".") && matches(a.Named, path.Join(root, glob))
	})
}

func (p Policy) fileAction(kind Kind, file string) Action {
	a := Action{Kind: kind, Path: path.Clean(file), Named: path.Clean(file)}
	if p.Resolve != nil && !strings.Contains(file, unknown) {
		a.Path = p.Resolve(file)
	}
	return a
}

func catchesCommand(pattern, words []word) match {
	if len(pattern) == 0 {
		return no
	}
	pattern = slices.Concat([]word{{text: pattern[0].program()}}, pattern[1:])
	name := word{text: words[0].program(), wild: words[0].wild}
	if !strings.Contains(pattern[0].text, "*") && pattern[0].text != name.text && name.literal() {
		return no
	}
	words = slices.Concat([]word{name}, words[1:])
	if spells(pattern, words) || wildcard(pattern[0].text, name.text) && rearranges(pattern[1:], words[1:]) {
		return yes
	}
	// An expansion may yet supply one of the words with which the pattern starts.
	for i, w := range words[:min(len(words), len(pattern))] {
		want := pattern[i].text
		if !w.literal() && want != "*" && !pattern[i].option() && strings.HasPrefix(want, w.known()) {
			return perhaps
		}
		if w.text != want {
			break
		}
	}
	return no
}

// rearranges reports whether args hold the pattern's options in any place, and its operands in order:
// `git push --force *` is also about `git -C sub push origin --force`.
func rearranges(pattern, args []word) bool {
	open := len(pattern) > 0 && pattern[len(pattern)-1].text == "*"
	if open {
		pattern = pattern[:len(pattern)-1]
	}
	next := 0
	// seek passes options and their possible values, up to an operand that want accepts. It fails at any other.
	seek := func(want func(string) bool) (found bool) {
		for ; next < len(args); next++ {
			switch w := args[next]; {
			case w.option():
			case want(w.text):
				next++
				return true
			case next == 0 || !args[next-1].option():
				return false
			}
		}
		return false
	}
	for _, want := range pattern {
		if want.option() {
			if !hasOption(args, want.text) {
				return false
			}
		} else if !seek(func(text string) bool { return wildcard(want.text, text) }) {
			return false
		}
	}
	return open || len(args) == len(pattern)
}

// hasOption also finds a short cluster such as -rf in another order, or split up.
func hasOption(args []word, option string) bool {
	var letters []byte
	for _, w := range args {
		if wildcard(option, w.text) || strings.HasPrefix(w.text, option+"=") {
			return true
		}
		if isCluster(w.text) {
			letters = append(letters, w.text[1:]...)
		}
	}
	return isCluster(option) && strings.Trim(option[1:], string(letters)) == ""
}

// isCluster goes by length, to leave out the long options that go and find spell with one dash.
func isCluster(s string) bool { return len(s) >= 2 && len(s) <= 4 && s[0] == '-' && s[1] != '-' }
