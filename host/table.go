package host

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/qed/qed/host/internal/plain"
)

// printTable aligns rows on stdout, one a line whatever their cells hold.
func printTable(rows [][]string) error {
	oneLine := strings.NewReplacer("\n", " ", "\t", " ")
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = oneLine.Replace(plain.Safe(cell))
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	return w.Flush()
}
