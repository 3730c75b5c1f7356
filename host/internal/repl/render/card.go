package render

import (
	"strings"

	"github.com/qed/qed/host/internal/goal"
)

func tint(status goal.Status) Style {
	switch status {
	case goal.Complete:
		return Green
	case goal.Paused, goal.Blocked, goal.UsageLimited:
		return Yellow
	}
	return Cyan
}

func (v *View) card(c goal.Card) {
	style := tint(v.transcript.Status)
	var parts []Line
	for part := range strings.SplitSeq(c.Heading, separator) {
		parts = append(parts, Line{style.And(Bold).Of(part)})
	}
	heading := hang(style.Of("◆ "), spaces(margin), flow(v.inner(), parts...))
	v.add(prose, append(heading, indent(table(c.Rows, v.inner()))...)...)
}

// table sets values beside their labels, or under them where that would leave too little room.
func table(rows []goal.Row, width int) (lines []Line) {
	const leastRoom = 24
	column := 0
	for _, row := range rows {
		column = max(column, Line{oneLine(Dim, row.Label)}.Width()+2)
	}
	for _, row := range rows {
		label := Line{oneLine(Dim, row.Label)}
		value := Line{Normal.Of(strings.TrimRight(row.Value, "\n"))}
		if width-column < leastRoom {
			lines = append(append(lines, label.Fit(width)), indent(value.Wrap(width-margin))...)
			continue
		}
		padded := Dim.Of(label.String() + strings.Repeat(" ", column-label.Width()))
		lines = append(lines, hang(padded, spaces(column), value.Wrap(width-column))...)
	}
	return lines
}
