package permit

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// The rules refused here are well formed but can hardly be meant. As deny rules they would protect nothing, in silence.

func invisibleMistake(spec string) error {
	for _, r := range spec {
		if r > unicode.MaxASCII && unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) {
			return fmt.Errorf("it holds %U, which is invisible or passes for a space: retype it, or write * if that character is meant", r)
		}
	}
	return nil
}

func commandMistake(pattern command) error {
	if len(pattern.words) != 1 {
		return nil
	}
	text := pattern.words[0].text
	if program, _, spaced := strings.Cut(text, " "); spaced && (!strings.Contains(program, "/") || strings.HasSuffix(text, " *")) {
		return errors.New("the quotes make it all one program's name: leave them out, as in Bash(go test *)")
	}
	return nil
}

type mistake struct {
	*regexp.Regexp
	advice string
}

// pathMistakes are compiled at first use, since most runs have no rule about a path.
var pathMistakes = sync.OnceValue(func() []mistake {
	return []mistake{
		{regexp.MustCompile(`^(".*"|'.*')$`), "a path takes no quotes, even with spaces in it"},
		{regexp.MustCompile(`^\$`), "variables are not expanded: start the path with ./, ~/ or /"},
		{regexp.MustCompile(`(^|[^\\])\\[\pL\pN]`), `separate folders with /, since \ only escapes the next character`},
		{regexp.MustCompile(`^[^{]*[^\\{], `), `give each path a rule of its own, or write \, for a comma in a name`},
	}
})

func pathMistake(spec string) error {
	for _, mistake := range pathMistakes() {
		if mistake.MatchString(spec) {
			return errors.New(mistake.advice)
		}
	}
	return nil
}
