package web

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzMarkdown(f *testing.F) {
	f.Add("# a\n\n1. **b** `c` \\*\n> <script>\n\n| d | e |\n|:-|-:|\n| src/**/*.go | `f\\|g` |\n\n```go\nh")
	f.Fuzz(func(t *testing.T, source string) {
		if text := sketch(markdown(source)); strings.Contains(text, "\x1b") {
			t.Fatalf("a control character is left in %q", text)
		}
	})
}

func FuzzPatch(f *testing.F) {
	f.Add("diff --git a/f b/f\nnew file mode 100644\n@@ -0,0 +1 @@\n+é\ndiff --git \"a/\\303\" \"b/\\303\"\nGIT binary patch\n", uint16(40))
	f.Fuzz(func(t *testing.T, patch string, room uint16) {
		if files, want := filesOf(patch, int(room)), strings.Count("\n"+patch, "\ndiff --git "); len(files) < want {
			t.Fatalf("%d of %d files are listed", len(files), want)
		}
	})
}

func FuzzGoalForm(f *testing.F) {
	f.Add(`{"verb":"set","objective":"--fix it","checks":["a 'b'\nc"],"fresh":true,"turns":20,"tokens":"2m","cost":-1}`)
	f.Add(`{"verb":"edit","protect":[""],"fresh":false,"minutes":null}`)
	f.Fuzz(func(t *testing.T, body string) {
		var sent form
		if json.Unmarshal([]byte(body), &sent) != nil {
			return
		}
		if input, err := sent.input(); err == nil && !strings.HasPrefix(input.Text, "/goal "+string(sent.Verb)) {
			t.Fatalf("the form became %q", input.Text)
		}
	})
}
