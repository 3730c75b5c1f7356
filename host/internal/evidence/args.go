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
	// A value may be a whole file, so nothing that is sure to be too long is encoded, and each is decoded once.
	if size(args) <= maxArgsBytes {
		if whole := plain.JSON(args); len(whole) <= maxArgsBytes {
			return whole
		}
	}
	texts := map[string]string{}
	for key, value := range args {
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value) // A value that is no string is cut as JSON text.
		}
		texts[key] = text
	}
	for share := maxArgsBytes * 2 / 3; share >= 100; share /= 2 {
		cut := map[string]any{}
		for key, value := range args {
			cut[key] = value
			if len(value) > share {
				cut[key] = plain.Cut(texts[key], share)
			}
		}
		if short := plain.JSON(cut); len(short) <= maxArgsBytes {
			return short
		}
	}
	return plain.JSON(map[string]string{"arguments": plain.Cut(arguments, maxArgsBytes/6), "command": plain.Cut(command, maxArgsBytes/6)})
}

func size(args map[string]json.RawMessage) (bytes int) {
	for _, value := range args {
		bytes += len(value)
	}
	return bytes
}
