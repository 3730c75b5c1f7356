package tool

import "regexp"

// Truncated reads the marks that tools leave where they cut. Output that only looks cut errs on the safe side.
func Truncated(name, output string) bool {
	marks := `\n\[… \d+ bytes left out …\]\n`
	switch name {
	case "read_file":
		marks += `|\[… this line goes on at |\[Lines \d+-\d+\. The file goes on.*\s*$`
	case "grep_search":
		marks += `|:\d+:…|…\n`
		fallthrough
	case "glob":
		marks += `|\[Cut after \d+ results.*\s*$`
	}
	return regexp.MustCompile(marks).MatchString(output)
}
