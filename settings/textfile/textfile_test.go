package textfile

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestEachEncodingIsReadAndWrittenBackUnchanged(t *testing.T) {
	for raw, want := range map[string]string{
		"":                        "",
		"é\n":                     "é\n",
		"\ufeffé\n":               "é\n",
		"\xff\xfe\xe9\x00\n\x00":  "é\n",
		"\xfe\xff\x00\xe9\x00\n":  "é\n",
		"\xe9 is left as Latin-1": "\xe9 is left as Latin-1",
	} {
		if got := Decode([]byte(raw)); string(got) != want {
			t.Errorf("%q decodes to %q, want %q", raw, got, want)
		}
		if got, err := io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(raw)))); string(got) != want || err != nil {
			t.Errorf("%q streams as %q, %v, want %q", raw, got, err, want)
		}
		if again, err := Encoding(raw).NewEncoder().String(want); again != raw || err != nil {
			t.Errorf("%q is written back as %q, %v", raw, again, err)
		}
	}
}
