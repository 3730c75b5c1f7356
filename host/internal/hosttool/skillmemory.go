package hosttool

import (
	"encoding/json"
	"strings"

	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/lua"
)

// This file reads what the session keeps for its skills.

var _ lua.SessionHost = (*skillHost)(nil)

func (h *skillHost) State() map[string]json.RawMessage {
	return h.job.Ledger.View().Skills.States[h.skill.ID()]
}

func (h *skillHost) Store(fields map[string]json.RawMessage) error {
	return h.job.Save(&journal.Record{Kind: journal.Skill, Skill: &journal.SkillFact{ID: h.skill.ID(), State: fields}})
}

// FollowedSkills tells the model, after a compaction, where to find the skills that it was last given. It is empty if there are none.
func FollowedSkills(j *job.Job) string {
	const most = 5
	files := j.Ledger.View().Skills.Followed
	if len(files) == 0 {
		return ""
	}
	return "You were following these skills, whose text is no longer here. Read again each that the work still needs:\n" +
		strings.Join(files[max(len(files)-most, 0):], "\n")
}
