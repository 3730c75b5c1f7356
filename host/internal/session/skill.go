package session

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/lua"
	"github.com/qed/qed/settings"
)

// Skills finds the skills as they are on disk now.
func Skills(s *settings.Settings) *lua.Catalog {
	reserved := []string{"exit"}
	for _, c := range new(Session).builtIn() {
		reserved = append(reserved, c.Name)
	}
	return lua.Discover(s, reserved)
}

func (s *Session) skills() *lua.Catalog { return Skills(s.config.Load().Settings) }

func (s *Session) listSkills(context.Context, string, Input) error {
	s.print("%s", strings.TrimSpace(s.skills().String()))
	return nil
}

func (s *Session) skillCommand(ctx context.Context, name, args string, in Input) error {
	skill, err := s.skills().Find(name)
	if errors.Is(err, lua.ErrUnknown) {
		return refuse("unknown command /%.80s; /help lists them", name)
	} else if err != nil {
		return refusal{err}
	}
	return s.enqueue(ctx, false, task{in.Text, func(ctx context.Context, j *job) (bool, error) {
		s.readyServersFor(ctx, j, skill)
		text, err := skill.Run(ctx, &skillHost{s: s, job: j, skill: skill}, strings.TrimSpace(args+"\n\n"+attached(in.Attachment)))
		if err != nil || strings.TrimSpace(text) == "" {
			return false, err
		}
		if err := s.config.Load().needModel(); err != nil {
			return false, err
		}
		if j.approved != nil {
			text += "\n" + approvedReply
		}
		// Only the typed line is the user's word.
		return true, s.turn(ctx, j, &journal.Record{Kind: journal.User, Proof: journal.UserInput, Text: in.Text, Context: text})
	}})
}

//go:embed skill.md
var skillDescription string

const (
	skillSchema = `{"type":"object","properties":{"skill":{"type":"string"},"args":{"type":"string"}},"required":["skill"]}`
	// The list is sent at every step, so with many skills each gets fewer words.
	skillListChars = 6000
)

// skillMenu is the description of the skill tool, or empty if the model may call none.
func skillMenu(catalog *lua.Catalog) string {
	var skills []*lua.Skill
	for _, skill := range catalog.Usable() {
		if !skill.UserOnly {
			skills = append(skills, skill)
		}
	}
	if skills == nil {
		return ""
	}
	menu := strings.TrimSpace(skillDescription)
	for _, skill := range skills {
		menu += "\n" + plain.Line(skill.Name+": "+skill.Description, max(min(skillListChars/len(skills), 400), len(skill.Name)+2))
	}
	return menu
}

func (s *Session) skillTool(j *job, menu string) tool.Tool {
	type args struct {
		Skill string `json:"skill"`
		Args  string `json:"args"`
	}
	return hostTool("skill", menu, skillSchema,
		func(a args) (string, error) {
			if a.Skill == "" {
				return "", errors.New("skill is required: give a name from this tool's description")
			}
			return strings.TrimSpace(a.Skill + " " + a.Args), nil
		},
		func(ctx context.Context, a args) (string, error) {
			skill, err := s.skills().Find(strings.TrimPrefix(a.Skill, "/"))
			if err != nil {
				return "", err
			}
			if skill.UserOnly {
				return "", fmt.Errorf("only the user may run %s", skill.Name)
			}
			host, earlier := &skillHost{s: s, job: j, skill: skill}, j.approved
			text, err := skill.Run(ctx, host, a.Args)
			if err != nil {
				// The turn goes on, but what this run had approved falls with it.
				if earlier == nil {
					s.applyApproval(ctx, j, err)
				}
				return "", err
			}
			if host.printed != "" {
				text = "The skill showed this to the user, so do not repeat it:\n" + host.printed + "\n" + text
			}
			if j.approved != nil {
				text += "\n" + approvedReply
			}
			return plain.Cut(strings.TrimSpace(text), s.maxOutput()), nil
		})
}
