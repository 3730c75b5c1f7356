package goal

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func TestABackslashContinuesTheLineAmongOptions(t *testing.T) {
	want := Line{Verb: VerbSet, Objective: `keep \ this`, Checks: []string{"make test"}, Limits: Limits{Turns: 3}}
	for _, text := range []string{
		"\\\n  --check 'make test' \\\n  --max-turns 3 \\\n  keep \\\n this",
		"set \\ \n--check \\\n 'make test'\\\n --max-turns=3 keep \\ this",
		"--check \"make \\\ntest\" --max-turns 3 keep \\ this",
	} {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			text := strings.ReplaceAll(text, "\n", ending)
			if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%q: got %+v, %v", text, got, err)
			}
		}
	}
}

func TestAnOptionRepeatsOnlySoOften(t *testing.T) {
	var line strings.Builder
	for i := range maxValues {
		fmt.Fprintf(&line, "--protect f%d ", i)
	}
	if l, err := Parse(line.String() + "go"); err != nil || len(l.Protect) != maxValues {
		t.Errorf("got %d globs, %v", len(l.Protect), err)
	}
	if _, err := Parse(line.String() + "--protect more go"); err == nil || !strings.Contains(err.Error(), "at most 1000") {
		t.Errorf("got %v", err)
	}
}

func TestARefusalDoesNotEchoALongLine(t *testing.T) {
	for _, start := range []string{"--", "pause --", "pause -- ", "--max-turns "} {
		if _, err := Parse(start + strings.Repeat("x", 1<<16)); err == nil || len(err.Error()) > 300 {
			t.Errorf("%q: got %.400v", start, err)
		}
	}
}

func BenchmarkParseManyOptions(b *testing.B) {
	for _, count := range []int{5_000, 40_000} {
		line := strings.Repeat("--check 'make test' ", count) + "go"
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			b.SetBytes(int64(len(line)))
			for b.Loop() {
				if _, err := Parse(line); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
