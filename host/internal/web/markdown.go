package web

import (
	"bytes"
	"regexp"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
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
	Align    string `json:"align,omitempty"`
	Children []node `json:"children,omitempty"`
}

// markdownParser knows no HTML, links or images, so those stay as they were written, addresses included.
var markdownParser = sync.OnceValue(func() parser.Parser {
	emphasis := asterisks{
		InlineParser: parser.NewEmphasisParser(),
		endsInCode:   regexp.MustCompile(`[\w/.)\]]`),
		startsGlob:   regexp.MustCompile(`^(\*[.?]|\*\*/\*)`),
		codeGoesOn:   regexp.MustCompile(`^\*+(\.?[[:alnum:]]|/)`),
	}
	tables := wholeTables{extension.NewTableParagraphTransformer(), regexp.MustCompile(`^[ |:-]*-[ |:-]*\s*$`)}
	return parser.NewParser(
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
		parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 0), util.Prioritized(emphasis, 1)),
		parser.WithParagraphTransformers(util.Prioritized(tables, 0)),
		parser.WithASTTransformers(util.Prioritized(extension.NewTableASTTransformer(), 0)),
	)
})

func markdown(source string) []node {
	source = shown(source)
	if len(source) <= markdownBytes {
		t := tree{source: []byte(source)}
		if root := t.node(markdownParser().Parse(text.NewReader(t.source)), 0); !t.tooDeep {
			return root.Children
		}
	}
	return []node{{Tag: "p", Text: source}}
}

// asterisks leaves __init__ alone, and takes stars for emphasis only where they cannot be code.
type asterisks struct {
	parser.InlineParser
	// A star opens nothing after an operand or a folder, as in 2**8 and src/*, nor at the start of a glob.
	endsInCode, startsGlob *regexp.Regexp
	// A star closes nothing if code goes on after it, as in **4 and *.go.
	codeGoesOn *regexp.Regexp
}

func (asterisks) Trigger() []byte { return []byte{'*'} }

func (a asterisks) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	before := block.PrecendingCharacter()
	rest, _ := block.PeekLine()
	parsed := a.InlineParser.Parse(parent, block, pc)
	if stars, ok := parsed.(*parser.Delimiter); ok {
		stars.CanOpen = stars.CanOpen && !a.endsInCode.MatchString(string(before)) && !a.startsGlob.Match(rest)
		stars.CanClose = stars.CanClose && before != '/' && !a.codeGoesOn.Match(rest)
	}
	return parsed
}

// wholeTables leaves a table as text if a row has more cells than the head, since those cells would be dropped.
type wholeTables struct {
	parser.ParagraphTransformer
	// rule matches the line under a table's head.
	rule *regexp.Regexp
}

func (w wholeTables) Transform(p *ast.Paragraph, reader text.Reader, pc parser.Context) {
	columns := 0
	for _, segment := range p.Lines().Sliced(0, p.Lines().Len()) {
		line := strings.ReplaceAll(string(segment.Value(reader.Source())), `\|`, "")
		cells := strings.Count(strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(line), "|"), "|"), "|") + 1
		switch isRule := w.rule.MatchString(line); {
		case columns > 0 && (cells > columns || isRule):
			return
		case isRule:
			columns = cells
		}
	}
	w.ParagraphTransformer.Transform(p, reader, pc)
}

// unescape drops a backslash only before what could have been markup here. Others belong to paths and patterns.
var unescape = strings.NewReplacer(`\*`, "*", `\_`, "_", "\\`", "`", `\|`, "|", `\#`, "#")

type tree struct {
	source  []byte
	tooDeep bool
}

func (t *tree) node(from ast.Node, depth int) (to node) {
	if t.tooDeep || depth > maxDepth {
		t.tooDeep = true
		return to
	}
	switch n := from.(type) {
	case *ast.Text:
		return node{Text: t.text(n)}
	case *gfm.Table:
		to.Tag = "table"
	case *gfm.TableHeader, *gfm.TableRow:
		to.Tag = "tr"
	case *gfm.TableCell:
		to.Tag = "td"
		if n.Parent().Kind() == gfm.KindTableHeader {
			to.Tag = "th"
		}
		if n.Alignment != gfm.AlignNone {
			to.Align = n.Alignment.String()
		}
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
		to.Tag = "ul"
		if n.IsOrdered() {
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

func (t *tree) text(n *ast.Text) string {
	written := string(n.Value(t.source))
	if !n.IsRaw() {
		written = unescape.Replace(written)
	}
	// To Markdown a backslash at the end of a line is only a break, but a command needs it.
	if n.HardLineBreak() && bytes.HasPrefix(t.source[n.Segment.Stop:], []byte(`\`)) {
		written += `\`
	}
	if n.SoftLineBreak() || n.HardLineBreak() {
		written += "\n"
	}
	return written
}

func (t *tree) verbatim(n ast.Node) node {
	return node{Tag: "pre", Text: strings.TrimRight(string(n.Lines().Value(t.source)), "\n")}
}
