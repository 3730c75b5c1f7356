package journal

import "encoding/json"

// A SkillFact is what a Skill record holds. It has one of State, Pinned and Followed.
type SkillFact struct {
	// State holds the changed fields of the ctx.state of the skill with this ID. A removed field is null.
	ID    string                     `json:"id,omitempty"`
	State map[string]json.RawMessage `json:"state,omitempty"`
	// Pinned is the session's hooks and tools from here on, in a format that package lua versions.
	Pinned json.RawMessage `json:"pinned,omitempty"`
	// Followed is the file of a Markdown skill that the model has been given to follow.
	Followed string `json:"followed,omitempty"`
}
