package tool

import (
	"strings"
	"testing"
)

func FuzzPrintedNames(f *testing.F) {
	f.Add("cat 'a b' \"$c\" | sed -n 1p d\r\necho `head \\`nl e\\`` $(tail f\\\ng) <<END\n$(cat h)\nEND")
	f.Fuzz(func(t *testing.T, line string) {
		for _, name := range printedNames(line) {
			if !strings.Contains(line, name) {
				t.Fatalf("%q is not in the line", name)
			}
		}
	})
}
