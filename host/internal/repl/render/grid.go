package render

import (
	"slices"
	"strings"
)

// tabular reports whether line is a row of a Markdown table.
func (s *stream) tabular(line string) bool {
	return s.open == nil && s.fence == "" && strings.HasPrefix(line, "|") && len(line) <= maxRowBytes
}

func (s *stream) addToTable(line string) {
	const mostRows, escaped = 100, "\x00"
	line = strings.ReplaceAll(strings.TrimSpace(line), `\|`, escaped)
	cells := strings.Split(strings.TrimSuffix(line[1:], "|"), "|")
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(strings.TrimSpace(cell), escaped, "|")
	}
	s.table = append(s.table, cells)
	if len(s.table) == mostRows {
		s.endTable()
	}
}

func (s *stream) endTable() {
	if len(s.table) > 0 {
		s.finish(grid(s.table, s.width))
		s.table = nil
	}
}

func ruled(cells []string) bool {
	joined := strings.Join(cells, "")
	return strings.Contains(joined, "--") && strings.Trim(joined, "-:") == ""
}

// grid aligns a table, wrapping its widest columns. One with too many columns becomes a list.
func grid(source [][]string, width int) (rows []Line) {
	const gutter, narrowest = 2, 6
	var table [][]Line
	var widths []int
	for i, cells := range source {
		if i == 1 && ruled(cells) {
			continue
		}
		style := Normal
		if i == 0 && len(source) > 1 && ruled(source[1]) {
			style = Bold.And(Underline)
		}
		var row []Line
		for j, cell := range cells {
			row = append(row, inline(style, cell))
			if j == len(widths) {
				widths = append(widths, 0)
			}
			widths[j] = max(widths[j], min(row[j].Width(), width))
		}
		table = append(table, row)
	}
	excess := gutter*(len(widths)-1) - width
	for _, w := range widths {
		excess += w
	}
	for ; excess > 0 && slices.Max(widths) > narrowest; excess-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	for _, cells := range table {
		if excess > 0 {
			rows = append(rows, hang(Dim.Of("• "), spaces(margin), flow(width-margin, cells...))...)
		} else {
			rows = append(rows, abreast(cells, widths, gutter)...)
		}
	}
	return rows
}

func abreast(cells []Line, widths []int, gutter int) (rows []Line) {
	left := 0
	for j, cell := range cells {
		for i, part := range cell.Wrap(widths[j]) {
			if i == len(rows) {
				rows = append(rows, nil)
			}
			rows[i] = slices.Concat(rows[i], Line{spaces(max(left-rows[i].Width(), 0))}, part)
		}
		left += widths[j] + gutter
	}
	return rows
}
