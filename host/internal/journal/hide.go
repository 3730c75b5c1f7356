package journal

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/qed/qed/host/internal/plain"
)

// Hide keeps secret out of the file from now on. A short or plain one is a placeholder for a server that wants
// no key, and hiding it would garble ordinary words.
func (j *Journal) Hide(secret string) {
	secret = strings.TrimSpace(secret)
	wordlike := len(secret) < 20 && !strings.ContainsAny(secret, "-0123456789")
	if len(secret) < 8 || wordlike || !strings.ContainsFunc(secret, unicode.IsLetter) {
		return
	}
	quoted := plain.JSON(secret)
	// The list is replaced, never changed, because a Masker may be reading it.
	j.secrets = append(slices.Clone(j.secrets), quoted[1:len(quoted)-1])
	// One key may be a part of another.
	slices.SortFunc(j.secrets, func(a, b []byte) int { return len(b) - len(a) })
}

func hide(line []byte, secrets [][]byte) []byte {
	for _, secret := range secrets {
		if !bytes.Contains(line, secret) {
			continue
		}
		// Escapes are stepped over whole: a match that began inside one would leave the line unreadable.
		pattern := regexp.MustCompile(regexp.QuoteMeta(string(secret)) + `|\\u....|\\.`)
		line = pattern.ReplaceAllFunc(line, func(match []byte) []byte {
			if bytes.Equal(match, secret) {
				return []byte("[key]")
			}
			return match
		})
	}
	return line
}

// Masker returns a function that replaces the secrets hidden so far, as the file would. Anyone may call that.
func (j *Journal) Masker() func(text string) string {
	secrets := j.secrets
	return func(text string) string {
		for _, quoted := range secrets {
			var secret string
			_ = json.Unmarshal([]byte(`"`+string(quoted)+`"`), &secret) // Hide encoded it.
			text = strings.ReplaceAll(strings.ReplaceAll(text, secret, "[key]"), string(quoted), "[key]")
		}
		return text
	}
}
