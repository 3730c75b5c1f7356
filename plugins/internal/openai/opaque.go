package openai

import (
	"encoding/json"
	"strings"
)

const opaqueVersion = 1

// opaque is what a server wants back with a message or a call. Sessions store it, hence the version.
type opaque struct {
	Version          int             `json:"v"`
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
	ExtraContent     json.RawMessage `json:"extra_content,omitempty"`
	Output           []item          `json:"output,omitempty"`
	// ReasoningForm says where the reasoning stood in the answer.
	ReasoningForm string `json:"reasoning_form,omitempty"`
	// CallID is the id that the server gave a call. It is left out for a strict one, which goes back unchanged anyway.
	CallID string `json:"id,omitempty"`
}

// encode returns nil when there is nothing to keep.
func (o opaque) encode() []byte {
	if o.ReasoningDetails == nil && o.ExtraContent == nil && o.Output == nil && o.ReasoningForm == "" && o.CallID == "" {
		return nil
	}
	o.Version = opaqueVersion
	data, _ := json.Marshal(o) // Every field came out of a JSON parser.
	return data
}

// decodeOpaque ignores what it cannot read: the conversation is worth more than a signature.
func decodeOpaque(data []byte) opaque {
	var o opaque
	if len(data) == 0 || json.Unmarshal(data, &o) != nil || o.Version != opaqueVersion {
		return opaque{}
	}
	return o
}

// details rebuilds the blocks of reasoning_details from their pieces. A signature covers a whole block.
type details []*detail

type detail struct {
	fields map[string]json.RawMessage
	// prose holds the fields that arrive a few words at a time.
	prose map[string]*strings.Builder
}

func (d *details) add(piece map[string]json.RawMessage) {
	block := d.continuedBy(piece)
	if block == nil {
		block = &detail{fields: map[string]json.RawMessage{}, prose: map[string]*strings.Builder{}}
		*d = append(*d, block)
	}
	for name, value := range piece {
		switch {
		case (name == "text" || name == "summary" || name == "data") && isString(value):
			if block.prose[name] == nil {
				block.prose[name] = new(strings.Builder)
			}
			block.prose[name].WriteString(text(value))
		case text(block.fields[name]) == "":
			block.fields[name] = value
		}
	}
}

// continuedBy finds the block that piece belongs to. Only the newest can be open: indexes get reused.
func (d details) continuedBy(piece map[string]json.RawMessage) *detail {
	if len(d) == 0 {
		return nil
	}
	block := d[len(d)-1]
	for _, name := range []string{"type", "index", "id", "signature"} {
		if was, now := text(block.fields[name]), text(piece[name]); was != "" && now != "" && was != now {
			return nil
		}
	}
	signed := text(block.fields["signature"]) != "" && text(piece["text"]) != "" && !present(piece["index"])
	unlabelled := present(piece["data"]) && !present(piece["index"]) && !present(piece["id"])
	if signed || unlabelled {
		return nil
	}
	return block
}

func (d details) encode() json.RawMessage {
	if len(d) == 0 {
		return nil
	}
	blocks := make([]map[string]json.RawMessage, len(d))
	for i, block := range d {
		for name, prose := range block.prose {
			block.fields[name], _ = json.Marshal(prose.String())
		}
		blocks[i] = block.fields
	}
	data, _ := json.Marshal(blocks) // Every value came out of a JSON parser.
	return data
}
