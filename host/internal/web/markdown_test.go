package web

import (
	"reflect"
	"strings"
	"testing"
)

// sketch writes nodes with their tags in square brackets, leaving out those that only hold text together.
func sketch(nodes []node) string {
	var b strings.Builder
	for _, n := range nodes {
		inner := n.Text + sketch(n.Children)
		if n.Tag != "" && n.Tag != "p" {
			inner = "[" + n.Tag + " " + inner + "]"
		}
		b.WriteString(inner)
	}
	return b.String()
}

func TestCodeInProseLosesNoCharacter(t *testing.T) {
	for _, text := range []string{
		"src/**/*.go and lib/**/*.js", "**/*.go and **/*.js", "*.go and main.*", "src/* and lib/*", "**/vendor and dist/**",
		"2**8 + 2**4", "a*b + c*d", "(a+b)**(c) + (d)**(e)", "2 * 3 * 4", "f(*args, **kwargs) and g(*more)", "__init__ and _x_",
		`C:\Users\.config and \\server\share and ^\d+\.\d+$`, "make \\\nall", "&amp; and <b>",
	} {
		if got := sketch(markdown(text)); got != text {
			t.Errorf("%q is shown as %q", text, got)
		}
	}
}

func TestMarkupIsRendered(t *testing.T) {
	for text, want := range map[string]string{
		"**Done.** It is *so*, (**see** it), **it**'s ***all***.": "[strong Done.] It is [em so], ([strong see] it), [strong it]'s [em [strong all]].",
		"**`a.go`**: **/goal** 这是**重点**内容":                        "[strong [code a.go]]: [strong /goal] 这是[strong 重点]内容",
		"\\*not\\* `\\*`": "*not* [code \\*]",
		"So:\n| a | b |\n|---|---|\n| `x\\|y` | **2** |": "So:[table [tr [th a][th b]][tr [td [code x|y]][td [strong 2]]]]",
		// A table would drop the third cell.
		"| a | b |\n|---|---|\n| 1 | 2 | 3 |": "[pre | a | b |\n|---|---|\n| 1 | 2 | 3 |]",
	} {
		if got := sketch(markdown(text)); got != want {
			t.Errorf("%q is shown as %q, want %q", text, got, want)
		}
	}
}

func TestDeepMarkdownIsShownAsWritten(t *testing.T) {
	deep := strings.Repeat("> ", 200) + "x"
	if got := markdown(deep); !reflect.DeepEqual(got, []node{{Tag: "p", Text: deep}}) {
		t.Errorf("got %v", got)
	}
}
