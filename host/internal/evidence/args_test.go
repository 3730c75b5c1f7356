package evidence

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/qed/qed/host/internal/plain"
)

func TestAHugeArgumentKeepsItsEndsAndItsNeighbours(t *testing.T) {
	for _, unit := range []string{"x", "世", `"`, `\`, "\x01", `a\"`} {
		sent := string(plain.JSON(map[string]any{"content": "first" + strings.Repeat(unit, 1<<20) + "last", "file_path": "f", "n": 1}))
		var kept struct {
			Content string
			Path    string `json:"file_path"`
			N       int
		}
		err := json.Unmarshal(Args(sent, ""), &kept)
		ends := regexp.MustCompile(`^first[^\n\x{FFFD}]+\n\[… about \d+ bytes left out …\]\n[^\n\x{FFFD}]+last$`)
		if err != nil || kept.Path != "f" || kept.N != 1 || !ends.MatchString(kept.Content) {
			t.Errorf("with %q: %+v, %v", unit, kept, err)
		}
		if cutOff := Args(sent[:len(sent)-30], ""); string(cutOff) != "{}" {
			t.Errorf("broken arguments give %s", cutOff)
		}
	}
}
