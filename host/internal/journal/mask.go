package journal

import "strings"

// Mask returns text with the hidden secrets as the file would have them. It may be called at any time.
func (j *Journal) Mask(text string) string {
	for _, secret := range j.secrets {
		text = strings.ReplaceAll(text, string(secret), "[key]")
	}
	return text
}
