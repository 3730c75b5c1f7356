package render

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// A paragraph is one line of Markdown on its way to becoming rows.
type paragraph struct {
	// first stands before the next row, and rest before those after it.
	first, rest Span
	style       Style
	code        bool
	// row is the last one, which is not full yet.
	row Line
}

// extend adds text, and returns the rows that no later text can change.
func (p *paragraph) extend(source string, width int, whole bool) []Line {
	more := Line{p.style.Of(source)}
	if !p.code {
		more = inline(p.style, source)
	}
	if left := (Line{p.rest}).Width(); left > width/2 {
		p.row, p.first, p.rest = slices.Concat(Line{p.first}, p.row), Span{}, Span{}
	} else {
		width -= left
	}
	rows := slices.Concat(p.row, more).split(width, !p.code)
	if !whole {
		rows, p.row = rows[:len(rows)-1], rows[len(rows)-1]
	}
	rows = hang(p.first, p.rest, rows)
	if len(rows) > 0 {
		p.first = p.rest
	}
	return rows
}

var blockStart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([ \t]*)(?:(#{1,6} +)|(> ?)|([-*+] +)|(\d{1,3}[.)] +)|((?:---+|\*\*\*+) *$))?`)
})

// paragraph reads the marker that a line starts with, and returns the text after it.
func (s *stream) paragraph(line string) (*paragraph, string) {
	if s.fence != "" {
		p := &paragraph{style: Cyan, code: true}
		if s.language == "diff" {
			p.style = patchStyle(line)
		}
		return p, line
	}
	m := blockStart().FindStringSubmatch(line)
	p, inset := &paragraph{first: Normal.Of(m[1])}, m[1]
	heading, quote, bullet, number, rule := m[2], m[3], m[4], m[5], m[6]
	switch {
	case heading != "":
		p.style, s.gap = Bold, s.begun
	case quote != "":
		p.style, p.first = Italic, Dim.Of(inset+"> ")
	case bullet != "":
		p.first = Dim.Of(inset + "• ")
	case number != "":
		p.first = Normal.Of(inset + number)
	case rule != "":
		return &paragraph{style: Dim}, strings.Repeat("─", min(s.width, 24))
	}
	p.rest = spaces(Line{p.first}.Width())
	return p, line[len(m[0]):]
}

// fenced reports whether line opens or closes a code block.
func (s *stream) fenced(line string) bool {
	line = strings.TrimSpace(line)
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return false
	}
	info := strings.TrimLeft(line, line[:1])
	switch {
	case s.fence == "" && !strings.Contains(info, "`"):
		s.fence, s.language = strings.TrimSuffix(line, info), strings.TrimSpace(info)
	case s.fence != "" && info == "" && strings.HasPrefix(line, s.fence):
		s.fence = ""
	default:
		return false
	}
	return true
}

// asterisks is emphasis without the underscore, which in talk of code is mostly part of a name.
type asterisks struct{ parser.InlineParser }

func (asterisks) Trigger() []byte { return []byte("*") }

var inlineParser = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(util.Prioritized(parser.NewParagraphParser(), 0)),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 0),
			util.Prioritized(parser.NewLinkParser(), 1),
			util.Prioritized(asterisks{parser.NewEmphasisParser()}, 2),
		),
	)
})

// inline styles code, emphasis and links. A link shows its address, which would otherwise be hidden.
func inline(style Style, source string) Line {
	if !strings.ContainsAny(source, "*`[") {
		return Line{style.Of(source)}
	}
	before, after, _ := strings.Cut(source, strings.TrimSpace(source))
	trimmed := []byte(strings.TrimSpace(source))
	line := styled(Line{style.Of(before)}, inlineParser().Parse(text.NewReader(trimmed)), style, trimmed)
	return append(line, style.Of(after))
}

func styled(line Line, node ast.Node, style Style, source []byte) Line {
	address := ""
	switch n := node.(type) {
	case *ast.Text:
		return append(line, style.Of(string(n.Value(source))))
	case *ast.CodeSpan:
		style = style.And(Cyan)
	case *ast.Emphasis:
		style = style.And([]Style{Italic, Bold}[n.Level-1])
	case *ast.Link:
		// Code such as f[i](x) parses as a link.
		if address = string(n.Destination); !strings.ContainsAny(address, "./#") {
			return append(children(append(line, style.Of("[")), n, style, source), style.Of("]("+address+")"))
		}
		style = style.And(Underline)
	case *ast.Image:
		address = string(n.Destination)
	}
	line = children(line, node, style, source)
	if address != "" {
		line = append(line, Dim.Of(" ("+address+")"))
	}
	return line
}

func children(line Line, node ast.Node, style Style, source []byte) Line {
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		line = styled(line, child, style, source)
	}
	return line
}
