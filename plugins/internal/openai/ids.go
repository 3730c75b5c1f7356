package openai

import (
	"bytes"
	"crypto/sha256"
	"strconv"
	"strings"

	"github.com/qed/qed/plugins/provider"
)

// An idReplay says which ids the calls have when they are sent back.
type idReplay int

const (
	// keepOwnIDs keeps the ids that this provider's server made, since some models read meaning into them.
	// Those of another provider become strict ones.
	keepOwnIDs idReplay = iota
	keepAllIDs
	// strictIDs are nine alphanumerics, which every server accepts.
	strictIDs
)

const (
	idLength   = 9
	idAlphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
)

func isStrictID(id string) bool { return len(id) == idLength && strings.Trim(id, idAlphabet) == "" }

// callIDs counts the uses of each id in a conversation.
type callIDs map[string]int

// replay returns the id under which call is sent back. The server made it as own, unless that is empty,
// and details is the signed reasoning that came with it.
func (uses callIDs) replay(call provider.Call, own string, details []byte, how idReplay) string {
	switch {
	case own != "" && how != strictIDs:
		return uses.unused(own)
	case how == keepAllIDs, bytes.Contains(details, []byte(`"id":`+strconv.Quote(call.ID))):
		// Signed reasoning finds its call by id.
		return call.ID
	}
	return uses.strict(call.ID)
}

// unused returns id unless an earlier call has it. Then one that ends in a count, as Kimi's functions.read_file:0
// does, gets the next free count, and so keeps the form that the model expects.
func (uses callIDs) unused(id string) string {
	if uses[id] == 0 {
		uses[id]++
		return id
	}
	stem := strings.TrimRight(id, "0123456789")
	if !strings.HasSuffix(stem, ":") {
		return uses.strict(id)
	}
	for {
		uses[stem]++
		if next := stem + strconv.Itoa(uses[stem]); uses[next] == 0 {
			return uses.unused(next)
		}
	}
}

// strict returns nine alphanumerics that no earlier call has: id itself if it can, or else a hash of it.
func (uses callIDs) strict(id string) string {
	uses[id]++
	if uses[id] == 1 && isStrictID(id) {
		return id
	}
	sum := sha256.Sum256([]byte(strconv.Itoa(uses[id]) + ":" + id))
	for i := range idLength {
		sum[i] = idAlphabet[int(sum[i])%len(idAlphabet)]
	}
	// A model may copy an id that it saw, so the hash counts as a use too.
	return uses.strict(string(sum[:idLength]))
}
