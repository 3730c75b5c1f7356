package render

import "strings"

// hunks drops the header of one file's diff, for where the file is already named.
func hunks(patch string) string {
	if i := strings.Index(patch, "\n@@"); i >= 0 && strings.HasPrefix(patch, "--- ") {
		return patch[i+1:]
	}
	return patch
}

// diff indents what spills over, so that it cannot pass for a line of the patch.
func diff(patch string, width int) (rows []Line) {
	for line := range strings.Lines(patch) {
		style := Dim
		switch line[0] {
		case '+':
			style = Green
		case '-':
			style = Red
		case '@':
			style = Cyan
		}
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		rows = append(rows, hang(Span{}, spaces(1), Line{style.Of(line)}.Chop(width-1))...)
	}
	return rows
}
