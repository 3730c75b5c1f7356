package openai

import (
	"bytes"
	"encoding/json"

	"github.com/qed/qed/plugins/provider"
)

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
}

func newFunction(t provider.Tool) function {
	if !present(t.Parameters) {
		t.Parameters = json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return function(t)
}

// encodeBody writes params with the conversation's entries under key. That comes last and the other keys are sorted,
// so that the bytes of one step are those of the step before with more at the end.
func encodeBody(params parameters, key string, entries []byte) ([]byte, error) {
	var head bytes.Buffer
	if err := appendJSON(&head, params); err != nil {
		return nil, err
	}
	head.Truncate(head.Len() - len("}"))
	return bytes.Join([][]byte{head.Bytes(), []byte(`,"` + key + `":[`), entries, []byte("]}")}, nil), nil
}

func appendJSON(to *bytes.Buffer, value any) error {
	enc := json.NewEncoder(to)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(value); err != nil {
		return failure(provider.BadRequest, "The request cannot be encoded: %v.", err)
	}
	to.Truncate(to.Len() - len("\n"))
	return nil
}
