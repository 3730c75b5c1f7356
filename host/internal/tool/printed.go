package tool

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// printers are the commands with which models read a file when they do not use read_file.
var printers = []string{"cat", "head", "tail", "nl", "sed"}

// aboutToPrint returns the files that a shell line is going to show to a model, so that write_file can tell if one
// is saved afterwards. A file that the model is already behind on is left out, as the line may show only a part of it.
func (c *Conversation) aboutToPrint(line, dir string) (files Versions) {
	if c.Verbatim {
		return nil
	}
	for _, name := range printedNames(line) {
		p, err := locate(dir, name)
		if err != nil {
			continue
		}
		version := versionOf(p.real)
		if version == "" || c.behind(p.real, version) {
			continue
		}
		if files == nil {
			files = Versions{}
		}
		files[p.real] = version
	}
	return files
}

// printedNames returns the arguments of a line's printers. Not all of them name files.
func printedNames(line string) (names []string) {
	script, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil
	}
	for node := range syntax.Preorder(script) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 || !slices.Contains(printers, call.Args[0].Lit()) {
			continue
		}
		var words []string
		for _, word := range call.Args {
			words = append(words, strings.Trim(line[word.Pos().Offset():word.End().Offset()], `"'`))
		}
		// Without -n, sed is there to change text.
		if words[0] != "sed" || slices.Contains(words, "-n") {
			names = append(names, words[1:]...)
		}
	}
	return names
}
