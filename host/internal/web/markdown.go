package web

import (
	"bytes"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Past these a text is shown as it was written: parsing deep or unclosed markup takes more than linear time.
const (
	markdownBytes = 64 << 10
	maxDepth      = 24
)

// A node is an element, or a text if it has no tag. It has no attribute that could load or run anything.
type node struct {
	Tag      string `json:"tag,omitempty"`
	Text     string `json:"text,omitempty"`
	Start    int    `json:"start,omitempty"`
	Children []node `json:"children,omitempty"`
}

// markdown has no parser for HTML, links or images, so those stay as they were written, addresses included.
func markdown(source string) []node {
	source = shown(source)
	if len(source) <= markdownBytes {
		p := parser.NewParser(
			parser.WithBlockParsers(
				util.Prioritized(parser.NewThematicBreakParser(), 0),
				util.Prioritized(parser.NewListParser(), 1),
				util.Prioritized(parser.NewListItemParser(), 2),
				util.Prioritized(parser.NewCodeBlockParser(), 3),
				util.Prioritized(parser.NewATXHeadingParser(), 4),
				util.Prioritized(parser.NewFencedCodeBlockParser(), 5),
				util.Prioritized(parser.NewBlockquoteParser(), 6),
				util.Prioritized(parser.NewParagraphParser(), 7),
			),
			parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 0), util.Prioritized(asterisks{parser.NewEmphasisParser()}, 1)),
		)
		t := tree{source: []byte(source)}
		if root := t.node(p.Parse(text.NewReader(t.source)), 0); !t.tooDeep {
			return root.Children
		}
	}
	return []node{{Tag: "p", Text: source}}
}

// asterisks leaves __init__ alone.
type asterisks struct{ parser.InlineParser }

func (asterisks) Trigger() []byte { return []byte{'*'} }

type tree struct {
	source  []byte
	tooDeep bool
}

func (t *tree) node(from ast.Node, depth int) (to node) {
	if t.tooDeep = t.tooDeep || depth > maxDepth; t.tooDeep {
		return to
	}
	switch n := from.(type) {
	case *ast.Text:
		if to.Text = string(n.Value(t.source)); n.SoftLineBreak() || n.HardLineBreak() {
			to.Text += "\n"
		}
		return to
	case *ast.CodeBlock, *ast.FencedCodeBlock:
		return t.verbatim(n)
	case *ast.Paragraph:
		if table := bytes.HasPrefix(n.Lines().Value(t.source), []byte("|")); table {
			return t.verbatim(n)
		}
		to.Tag = "p"
	case *ast.Heading:
		to.Tag = []string{"h3", "h3", "h4"}[min(n.Level, 3)-1]
	case *ast.Emphasis:
		to.Tag = []string{"em", "strong"}[n.Level-1]
	case *ast.List:
		if to.Tag = "ul"; n.IsOrdered() {
			to.Tag, to.Start = "ol", n.Start
		}
	case *ast.ListItem:
		to.Tag = "li"
	case *ast.CodeSpan:
		to.Tag = "code"
	case *ast.Blockquote:
		to.Tag = "blockquote"
	case *ast.ThematicBreak:
		to.Tag = "hr"
	default:
		to.Tag = "span"
	}
	for child := from.FirstChild(); child != nil; child = child.NextSibling() {
		to.Children = append(to.Children, t.node(child, depth+1))
	}
	return to
}

func (t *tree) verbatim(n ast.Node) node {
	return node{Tag: "pre", Text: strings.TrimRight(string(n.Lines().Value(t.source)), "\n")}
}
