package tty

import (
	"slices"
	"testing"
)

func TestKeysAreTheSameHoweverTheyAreSplit(t *testing.T) {
	const typed = "a語\x1b[A\x1bOD\x1b[15~\x1b\r\x1bx" + pasteStart + "1\r\n2\r\x1b[A" + pasteEnd + pasteStart + "123456789" + pasteEnd + "\r"
	want := []Key{
		{Text: "a"}, {Text: "語"}, {Code: Up}, {Code: Left}, {Text: "\n"}, {Code: Esc}, {Text: "x"},
		{Text: "1\n2\n\x1b[A", Paste: true}, {Paste: true, TooLong: true}, {Code: Enter},
	}
	for size := 1; size <= len(typed); size++ {
		d := decoder{maxPaste: 8}
		for piece := range slices.Chunk([]byte(typed), size) {
			d.write(piece)
		}
		if !slices.Equal(d.ready, want) {
			t.Fatalf("in pieces of %d: got %+v", size, d.ready)
		}
	}
}

func TestSilenceEndsAnEscapeOrAPaste(t *testing.T) {
	for typed, want := range map[string]Key{"\x1b": {Code: Esc}, pasteStart + "cut": {Text: "cut", Paste: true}} {
		d := decoder{maxPaste: 8}
		if d.write([]byte(typed)); d.patience() == 0 {
			t.Fatalf("%q would be waited on for ever", typed)
		}
		if d.giveUp(); !slices.Equal(d.ready, []Key{want}) {
			t.Errorf("%q gave %+v", typed, d.ready)
		}
	}
}
