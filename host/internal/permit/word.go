package permit

import (
	"errors"
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Neither marker can occur in a line that parses, nor in a rule.
const (
	// unknown stands for an expansion, so only a rule's * can match one.
	unknown = "\x00"
	// gap separates words, so a quoted space is never taken for the end of one.
	gap = "\x01"
)

// A word is a shell word without its quotes.
type word struct {
	text string
	// wild means that the shell will expand a glob or braces in it.
	wild bool
}

// A command is a simple command, or a rule's pattern for one.
type command struct {
	assigns, words []word
}

func parse(src string) (*syntax.File, error) {
	// The parser reads a carriage return as a space, and bash as part of a word.
	if strings.ContainsAny(src, unknown+gap+"\r") {
		return nil, errors.New("it holds a control character")
	}
	return syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(src), "")
}

// SyntaxError says why a shell line does not parse, if it does not. Bash has the last word.
func SyntaxError(line string) error {
	_, err := parse(line)
	return err
}

// parsePattern reads the spec of a Bash rule.
func parsePattern(spec string) (command, error) {
	if prefix, ok := strings.CutSuffix(spec, ":*"); ok {
		spec = prefix + " *"
	}
	if file, err := parse(spec); err == nil && len(file.Stmts) == 1 {
		stmt := file.Stmts[0]
		c, ok := simple(stmt.Cmd)
		if _, timed := stmt.Cmd.(*syntax.TimeClause); timed {
			return c, errors.New(`leave out "time": the command after it is judged alone`)
		}
		if ok && len(stmt.Redirs) == 0 && !stmt.Negated && !stmt.Background && !strings.Contains(join(c.assigns)+join(c.words), unknown) {
			return c, nil
		}
	}
	return command{}, errors.New("a Bash rule is one command, with * for any text: no &&, |, ;, redirection, $ or open quote")
}

// simple reads a node that is a simple command.
func simple(node syntax.Node) (c command, ok bool) {
	switch n := node.(type) {
	case *syntax.CallExpr:
		for _, a := range n.Assigns {
			c.assigns = append(c.assigns, assignment(a))
		}
		for _, w := range n.Args {
			c.words = append(c.words, unquote(w))
		}
	case *syntax.DeclClause:
		for _, a := range n.Assigns {
			c.assigns = append(c.assigns, assignment(a))
		}
		c.words = []word{{text: n.Variant.Value}}
		for _, a := range n.Args {
			c.words = append(c.words, assignment(a))
		}
	default:
		return c, false
	}
	return c, true
}

func assignment(a *syntax.Assign) word {
	switch {
	case a.Name == nil:
		return unquote(a.Value)
	case a.Index != nil || a.Array != nil:
		return word{text: a.Name.Value + "=" + unknown}
	case a.Naked:
		return word{text: a.Name.Value}
	case a.Append:
		return word{text: a.Name.Value + "+=" + unquote(a.Value).text}
	}
	return word{text: a.Name.Value + "=" + unquote(a.Value).text}
}

func unquote(w *syntax.Word) word {
	if w == nil {
		return word{}
	}
	var text, bare strings.Builder
	for _, part := range w.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(unescape(part.Value, ""))
			bare.WriteString(part.Value)
		case *syntax.SglQuoted:
			if part.Dollar && strings.Contains(part.Value, `\`) {
				text.WriteString(unknown)
			} else {
				text.WriteString(part.Value)
			}
		case *syntax.DblQuoted:
			text.WriteString(quoted(part.Parts, "$`\"\\"))
		default:
			text.WriteString(unknown)
		}
	}
	s := bare.String()
	braces := wildcard("*{*,*}*", s) || wildcard("*{*..*}*", s)
	return word{text: text.String(), wild: braces || strings.ContainsAny(s, "*?") || wildcard("*[*]*", s)}
}

// quoted reads the inside of double quotes or of a here-document.
func quoted(parts []syntax.WordPart, escapable string) string {
	var text strings.Builder
	for _, part := range parts {
		if lit, ok := part.(*syntax.Lit); ok {
			text.WriteString(unescape(lit.Value, escapable))
		} else {
			text.WriteString(unknown)
		}
	}
	return text.String()
}

// unescape drops the backslash before each of the given characters or, if none are given, before any.
func unescape(s, only string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var b strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' && i+1 < len(s) && (only == "" || strings.IndexByte(only, s[i+1]) >= 0) {
			i++
		}
		b.WriteByte(s[i])
	}
	return b.String()
}

func (w word) literal() bool { return !w.wild && !strings.Contains(w.text, unknown) }
func (w word) option() bool  { return strings.HasPrefix(w.text, "-") }

// known returns the start of the word that no expansion can change.
func (w word) known() string {
	stops := unknown
	if w.wild {
		stops += "*?[{"
	}
	if i := strings.IndexAny(w.text, stops); i >= 0 {
		return w.text[:i]
	}
	return w.text
}

// program is the word as a program's name, wherever that is installed. A macOS disk ignores case.
func (w word) program() string { return strings.ToLower(path.Base(w.text)) }

func join(words []word) string { return joinWith(words, gap) }

func joinWith(words []word, sep string) string {
	var b strings.Builder
	for i, w := range words {
		if i > 0 {
			b.WriteString(sep)
		}
		b.WriteString(w.text)
	}
	return b.String()
}
