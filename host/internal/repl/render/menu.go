package render

import "fmt"

// A Menu is the completions on offer.
type Menu struct {
	Items []Item
	// Chosen counts from 1. It is zero until the user moves into the menu.
	Chosen int
}

// An Item is one completion.
type Item struct{ Label, Note string }

func (m Menu) rows(width int) (rows []Line) {
	const most = 10
	first := max(m.Chosen-most, 0)
	shown, column := m.Items[first:min(first+most, len(m.Items))], 0
	for _, item := range shown {
		column = max(column, Line{oneLine(Normal, item.Label)}.Width())
	}
	for i, item := range shown {
		row := Line{oneLine(Cyan, item.Label)}
		if first+i+1 == m.Chosen {
			row = Line{oneLine(Cyan.And(Reverse), item.Label)}
		}
		if item.Note != "" {
			row = append(row, spaces(column-row.Width()+2), oneLine(Dim, item.Note))
		}
		rows = append(rows, row.Fit(width))
	}
	if more := len(m.Items) - first - len(shown); more > 0 {
		rows = append(rows, Line{Dim.Of(fmt.Sprintf("… %d more", more))}.Fit(width))
	}
	return rows
}
