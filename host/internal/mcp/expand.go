package mcp

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
)

// A bare $NAME counts only as the last word, so that a dollar inside a password stays what it is.
var variable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{[A-Za-z_]\w*\}|(^| )\$[A-Z_][A-Z0-9_]*$`)
})

// expand fills in the environment variables that an entry's values name, so that a file need hold no secret.
func expand(values map[string]string) (expanded map[string]string, err error) {
	expanded = map[string]string{}
	for key, value := range values {
		expanded[key] = variable().ReplaceAllStringFunc(value, func(match string) string {
			space, name, _ := strings.Cut(match, "$")
			name = strings.Trim(name, "{}")
			text, ok := os.LookupEnv(name)
			if !ok {
				err = fmt.Errorf("its entry takes %s from $%s, which is not set", key, name)
			}
			return space + text
		})
	}
	return expanded, err
}
