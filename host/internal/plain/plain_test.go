package plain

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestSafeSpellsOutWhatATerminalWouldObey(t *testing.T) {
	for in, want := range map[string]string{
		"héllo\t世界\n":        "héllo\t世界\n",
		"\x1b[2Jx":           "^[[2Jx",
		"\x1b]0;title\a":     "^[]0;title^G",
		"a\r\nb\rc":          "a\nb^Mc",
		"\x00\b\x7f":         "^@^H^?",
		"\u009b31m":          "<U+009B>31m",
		"\x9b31m":            "\uFFFD31m",
		"a\u202eb\u2066c":    "a<U+202E>b<U+2066>c",
		"👩\u200d💻 is joined": "👩\u200d💻 is joined",
	} {
		if got := Safe(in); got != want || Safe(got) != got {
			t.Errorf("Safe(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestLine(t *testing.T) {
	for _, c := range []struct {
		in    string
		limit int
		want  string
	}{
		{"  a\r\n\tb ", 10, "a b"},
		{"世界世界", 4, "世界世界"},
		{"世界世界", 3, "世界…"},
		{"😀😀😀", 2, "😀…"},
		{"\x1b\x1b\x1b", 4, "^[^…"},
		{"ab", 1, "…"},
	} {
		if got := Line(c.in, c.limit); got != c.want {
			t.Errorf("Line(%q, %d) = %q, want %q", c.in, c.limit, got, c.want)
		}
	}
}

func TestEveryLimitKeepsWholeCharacters(t *testing.T) {
	s := strings.Repeat("aé世😀", 20)
	for n := range len(s) + 2 {
		head, tail := Head(s, n), Tail(s, n)
		if !strings.HasPrefix(s, head) || !strings.HasSuffix(s, tail) {
			t.Fatalf("limit %d: head %q, tail %q", n, head, tail)
		}
		for _, got := range []string{head, tail, Cut(s, n)} {
			if len(got) > n || len(got) < min(n, len(s))-2*utf8.UTFMax || !utf8.ValidString(got) {
				t.Fatalf("limit %d gave %d bytes: %q", n, len(got), got)
			}
		}
	}
}

func TestCutKeepsBothEndsAndCountsTheRest(t *testing.T) {
	s := "start" + strings.Repeat("x", 1000) + "end"
	if Cut(s, len(s)) != s {
		t.Error("text that fits was cut")
	}
	parts := strings.Split(Cut(s, 100), "\n")
	head, marker, tail := parts[0], parts[1], parts[2]
	if !strings.HasPrefix(head, "start") || !strings.HasSuffix(tail, "end") || len(tail) <= len(head) {
		t.Errorf("head %q, tail %q", head, tail)
	}
	if !strings.Contains(marker, fmt.Sprint(" ", len(s)-len(head)-len(tail), " ")) {
		t.Errorf("marker %q miscounts", marker)
	}
}
