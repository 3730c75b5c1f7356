package evidence

import (
	"encoding/json"

	"github.com/qed/qed/host/internal/plain"
)

// Args is what a record keeps of a call's arguments: the same object with its keys in order and its long values cut.
// If command is not empty it joins them, so that the end of a background job says what ran.
func Args(arguments, command string) json.RawMessage {
	var args map[string]json.RawMessage
	if json.Unmarshal([]byte(arguments), &args) != nil || args == nil {
		args = map[string]json.RawMessage{}
	}
	if command != "" {
		args["command"] = plain.JSON(command)
	}
	whole := plain.JSON(args)
	for share := maxArgsBytes * 2 / 3; len(whole) > maxArgsBytes; share /= 2 {
		if share < 100 {
			return plain.JSON(map[string]string{"arguments": plain.Cut(arguments, maxArgsBytes/6), "command": plain.Cut(command, maxArgsBytes/6)})
		}
		cut := map[string]any{}
		for key, value := range args {
			cut[key] = value
			if text := string(value); len(value) > share {
				_ = json.Unmarshal(value, &text) // A value that is no string is cut as JSON text.
				cut[key] = plain.Cut(text, share)
			}
		}
		whole = plain.JSON(cut)
	}
	return whole
}
