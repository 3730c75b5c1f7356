package tool

import (
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func utf16(s string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
	return encoded
}

func TestEditChangesNoOtherByte(t *testing.T) {
	for name, c := range map[string]struct{ file, from, to, want string }{
		"LF":             {"a\nb\nc", "a\nb", "x\ny\nz", "x\ny\nz\nc"},
		"CRLF":           {"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"},
		"CRLF typed":     {"a\nb\n", "a\r\nb", "a\r\nx", "a\nx\n"},
		"mixed":          {"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "A\nb\nc\nD", "A\r\nb\nc\r\nD\n"},
		"mixed, grown":   {"a\nb\r\nc\nd\r\n", "a\nb\nc\n", "x\na\nb\nc\n", "x\na\nb\r\nc\nd\r\n"},
		"last line":      {"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		"from a newline": {"a\r\nb\r\n", "\nb", "", "a\r\n"},
		"BOM":            {"\uFEFFa\r\nb\r\n", "a\nb", "é\nb", "\uFEFFé\r\nb\r\n"},
		"UTF-16":         {utf16("a\r\nb\r\n"), "a\nb", "世\nb\nc", utf16("世\r\nb\r\nc\r\n")},
		"Latin-1":        {"caf\xe9\r\nb\r\n", "b\n", "c\n", "caf\xe9\r\nc\r\n"},
		"empty":          {"", "", "new", "new"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, map[string]string{"f": c.file})
			if r := b.run("edit", args{"file_path": "f", "old_string": c.from, "new_string": c.to}); r.IsError || r.Diff == "" {
				t.Errorf("%+v", r)
			}
			b.holds("f", c.want)
		})
	}
}

func TestAnyEndingsGiveTheSameText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	text := func(n int, parts ...string) (s string) {
		for range 1 + random.IntN(n) {
			s += parts[random.IntN(len(parts))]
		}
		return s
	}
	for range 5000 {
		file, to := text(30, "a", "é", "世", "\n", "\r\n"), text(8, "", "a", "é", "x", "\n")
		flat := []rune(withLF(file))
		start := random.IntN(len(flat))
		from := string(flat[start : start+1+random.IntN(len(flat)-start)])
		got, _, err := replace(file, from, to, true)
		if err != nil || withLF(got) != strings.ReplaceAll(string(flat), from, to) {
			t.Fatalf("%q with %q for %q = %q, %v", file, to, from, got, err)
		}
		if same, _, _ := replace(file, from, from, true); same != file {
			t.Fatalf("replacing %q by itself made %q of %q", from, same, file)
		}
		if strings.Contains(file, "\r\n") && strings.Count(file, "\n") == strings.Count(file, "\r") && strings.Count(got, "\n") != strings.Count(got, "\r\n") {
			t.Fatalf("CRLF file %q became mixed: %q", file, got)
		}
	}
}

func TestEditRefusesAndNamesTheCause(t *testing.T) {
	for _, c := range []struct{ file, from, to, want string }{
		{"a\nb\nb\n", "b", "c", "2 places, first at line 2"},
		{"aaa", "aa", "b", "2 places"},
		{"a\n", "x", "y", "not found"},
		{"a \nb\n", "a\nb", "c", "white space"},
		{"a\nsay “it’s”\n", `say "it's"`, "c", `line 2 differs from it only in characters that look alike, such as curly quotes or a non-breaking space. The file has: "say \u201cit\u2019s\u201d"`},
		{"9\u202fAM", "9 AM", "c", `"9\u202fAM"`},
		{"cafe\u0301", "café", "c", `"cafe\u0301"`},
		{"a\nb\n", "1\ta\n2\tb", "c", "line numbers"},
		{"K=" + testKey, "K=[key]", "c", "stands for a secret"},
		{"“K”=" + testKey, `"K"`, "c", `=[key]"`},
		{"a\rb\r", "a\nb", "c", "lone CR"},
		{"a\n", "", "c", "write_file"},
		{"a\x00", "a", "b", "binary"},
		{"a caf\xe9", "a ", "é", "not UTF-8"},
		{utf16("a") + "\x00\xd8b\x00", "a", "b", "damaged UTF-16"},
	} {
		b := newBench(t, map[string]string{"f": c.file})
		b.fails("edit", args{"file_path": "f", "old_string": c.from, "new_string": c.to}, c.want)
		b.holds("f", c.file)
	}
}

func TestReplaceAllAndTheSizeLimit(t *testing.T) {
	b := newBench(t, map[string]string{"f": "a\r\na\n", "many": strings.Repeat("a", 5000)})
	b.returns("edit", args{"file_path": "f", "old_string": "a", "new_string": "b\nc", "replace_all": true}, "Edited f: 2 replaced.")
	b.holds("f", "b\r\nc\r\nb\nc\n")
	b.fails("edit", args{"file_path": "many", "old_string": "a", "new_string": strings.Repeat("b", 5000), "replace_all": true}, "16 MiB")
	check(t, os.Truncate(b.path("f"), 1<<30))
	b.fails("edit", args{"file_path": "f", "old_string": "b", "new_string": "x"}, "16 MiB")
}

func TestEditKeepsWhatWasSavedAfterThePreview(t *testing.T) {
	b := newBench(t, map[string]string{"f": "a\n"})
	call := b.prepare("edit", args{"file_path": "f", "old_string": "a", "new_string": "b"})
	_, err := call.Preview(t.Context())
	check(t, err)
	b.write("f", "a\nmine\n")
	call.Run(t.Context())
	b.holds("f", "b\nmine\n")
}
