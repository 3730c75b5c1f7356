package permit

import (
	"cmp"
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A line is a shell line taken apart.
type line struct {
	// err is why the line cannot be parsed.
	err error

	// What allow rules must cover.
	parts     []command
	redirects []access
	// intricate means that the line uses syntax that can run code or set variables outside any simple command.
	intricate bool
	// fed means that a here-document or here-string supplies some command's input.
	fed bool
	// moves means that the line may change folder.
	moves bool

	// What deny and ask rules look at: also whatever is wrapped in another command or quoted for another shell.
	runs    [][]word
	touches []access
	// dirs are the folders in which a relative path may be meant.
	dirs []string
	// hidden means that the line runs a command whose text is not in it.
	hidden bool

	home string
	// budget is how many more bytes of nested commands are read, which keeps the work linear.
	budget int
}

// An access is a Read or an Edit by a shell line.
type access struct {
	kind Kind
	file word
}

func (p Policy) readLine(a Action) line {
	l := line{dirs: []string{p.dir(a)}, home: p.UserHome, budget: 8*len(a.Command) + 4096}
	l.err = l.read(a.Command, true)
	return l
}

// read takes in the line itself (top), or a script that it hands to another shell.
func (l *line) read(src string, top bool) error {
	file, err := parse(src)
	if err == nil {
		for node := range syntax.Preorder(file) {
			err = cmp.Or(err, l.misread(node, src))
			l.visit(node, top)
		}
	}
	if err != nil {
		l.skim(src)
	}
	return err
}

func (l *line) visit(node syntax.Node, top bool) {
	if top && intricate(node) {
		l.intricate = true
	}
	switch n := node.(type) {
	case *syntax.ExtGlob:
		// Its pattern is left unparsed.
		l.hidden = l.hidden || strings.ContainsAny(n.Pattern.Value, "$`")
	case *syntax.Stmt:
		var input []string
		for _, r := range n.Redirs {
			input = append(input, l.redirect(r, top)...)
		}
		if c, ok := simple(n.Cmd); ok {
			if top {
				l.parts = append(l.parts, c)
			}
			l.run(c.words, input)
		}
	}
}

// redirect returns the text that r feeds to its command, if the line holds it.
func (l *line) redirect(r *syntax.Redirect, top bool) []string {
	target := unquote(r.Word)
	kinds := []Kind{Edit}
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		l.fed = true
		if r.Hdoc == nil {
			return []string{""}
		}
		return []string{quoted(r.Hdoc.Parts, "$`\\")}
	case syntax.WordHdoc:
		l.fed = true
		return []string{target.text}
	case syntax.DplIn, syntax.DplOut:
		if strings.Trim(strings.TrimSuffix(target.text, "-"), "0123456789") == "" {
			return nil
		}
	case syntax.RdrIn:
		kinds = []Kind{Read}
	case syntax.RdrInOut:
		kinds = []Kind{Read, Edit}
	default:
	}
	if oneOf(target.text, "/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr") {
		return nil
	}
	for _, kind := range kinds {
		l.touches = append(l.touches, access{kind, target})
		if top {
			l.redirects = append(l.redirects, access{kind, target})
		}
	}
	return nil
}

// intricate finds, among others, all arithmetic: bash runs the substitutions in a variable that is used as a number.
func intricate(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop, *syntax.TestClause,
		*syntax.FuncDecl, *syntax.CoprocClause, *syntax.ExtGlob, *syntax.ArrayExpr:
		return true
	case *syntax.Assign:
		return n.Index != nil
	case *syntax.WordIter:
		// A loop over PATH or its like changes what the other commands mean.
		return n.Name.Value != strings.ToLower(n.Name.Value)
	case *syntax.Redirect:
		return n.N != nil && strings.HasPrefix(n.N.Value, "{")
	case *syntax.ParamExp:
		return n.Excl || n.Index != nil || n.Slice != nil ||
			n.Exp != nil && (n.Exp.Op == syntax.OtherParamOps || n.Exp.Op == syntax.AssignUnset || n.Exp.Op == syntax.AssignUnsetOrNull)
	}
	return false
}

// skim guesses at the commands in text that does not parse, since bash runs whatever comes before a syntax error.
func (l *line) skim(src string) {
	l.hidden = true
	src = strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(src)
	for piece := range strings.FieldsFuncSeq(src, func(r rune) bool { return strings.ContainsRune(";&|()`\n", r) }) {
		var words []word
		for text := range strings.FieldsSeq(piece) {
			if len(words) > 0 || !strings.Contains(text, "=") && !oneOf(text, "{", "!", "if", "then", "elif", "else", "while", "until", "do") {
				words = append(words, word{text: text})
			}
		}
		l.run(words, nil)
	}
}

// locate makes a path absolute. It leaves ".." alone, whose meaning depends on the links before it.
func (l *line) locate(dir, file string) string {
	switch {
	case file == "~" || strings.HasPrefix(file, "~/"):
		return l.home + file[1:]
	case path.IsAbs(file):
		return file
	}
	return dir + "/" + file
}
