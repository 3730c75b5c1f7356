package permit

import (
	"errors"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// misread finds where the parser and bash disagree about which text is a command.
func (l *line) misread(node syntax.Node, src string) error {
	switch n := node.(type) {
	case *syntax.Comment:
		// The parser joins the next line to this command, and bash does not.
		if strings.HasSuffix(strings.TrimSuffix(n.Text, "\n"), `\`) {
			return errors.New("a comment ends in a backslash")
		}
	case *syntax.Redirect:
		if n.Hdoc != nil && l.endsEarly(n, src) {
			return errors.New("it is unclear where a here-document ends")
		}
	}
	return nil
}

// endsEarly reports whether bash may stop before the parser did. Bash looks for the last line first, joining continued
// lines, while the parser passes over any that lies in an expansion.
func (l *line) endsEarly(r *syntax.Redirect, src string) bool {
	body, stop := src[r.Hdoc.Pos().Offset():r.Hdoc.End().Offset()], unquote(r.Word).text+"\n"
	// A body holds those nested in it, which are each read again.
	if !l.spend(len(body)) {
		return true
	}
	for _, text := range []string{body, strings.ReplaceAll(body, "\\\n", "")} {
		for line := range strings.Lines(text) {
			if line == stop || r.Op == syntax.DashHdoc && strings.TrimLeft(line, "\t") == stop {
				return true
			}
		}
	}
	return false
}
