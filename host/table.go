package host

import (
	"fmt"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/qed/qed/host/internal/plain"
)

// widestColumn keeps one long cell from widening every row. It only pushes the rest of its own row along.
const widestColumn = 40

// printTable aligns rows on stdout, one a line whatever their cells hold.
func printTable(rows [][]string) error {
	oneLine := strings.NewReplacer("\n", " ", "\t", " ")
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			row[i] = oneLine.Replace(plain.Safe(cell))
			if width := runewidth.StringWidth(row[i]); width <= widestColumn {
				widths[i] = max(widths[i], width)
			}
		}
	}
	var b strings.Builder
	for _, row := range rows {
		for i := range len(row) - 1 {
			row[i] = runewidth.FillRight(row[i], widths[i])
		}
		b.WriteString(strings.Join(row, "  ") + "\n")
	}
	_, err := fmt.Print(b.String())
	return err
}
