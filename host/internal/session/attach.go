package session

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/qed/qed/host/internal/agent"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/plugins/provider"
)

// bang runs the user's `!CMD`, and lets the model see how it went.
func (s *Session) bang(ctx context.Context, text, command string) error {
	if command == "" {
		return refuse("a command must follow the !")
	}
	return s.aside(ctx, text, func(ctx context.Context, j *job) error {
		r, err := s.runOwn(ctx, j, ByUser, command, 0)
		if err == nil {
			err = s.answerLeftovers(j)
		}
		if err != nil {
			return err
		}
		return s.save(j, &journal.Record{Kind: journal.Prompt, Text: fmt.Sprintf("The user ran `%s`:\n%s", command, agent.Content(r))})
	})
}

func attached(text string) string {
	if strings.TrimSpace(text) == "" {
		return ""
	}
	return "Attached input:\n" + text
}

const (
	maxMentions = 20
	// maxCandidates bounds the look-ups for a paste that is full of @.
	maxCandidates = 1000
)

var mentionPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[\s(])@(?:"([^"\n]+)"|'([^'\n]+)'|((?:\\ |\S)+))`)
})

// mentioned returns the files and folders that text names with @, as the model would read them.
func (s *Session) mentioned(ctx context.Context, text string) string {
	if !strings.Contains(text, "@") {
		return ""
	}
	var parts []string
	seen := map[string]bool{}
	missing := 0
	for i, m := range mentionPattern().FindAllStringSubmatch(text, maxCandidates+1) {
		if i == maxCandidates {
			s.notify(fmt.Sprintf("Only the first %d words that start with @ are looked up as files.", maxCandidates))
			break
		}
		name := m[1] + m[2] + strings.ReplaceAll(m[3], `\ `, " ")
		call, found := s.reading(name)
		if !found {
			name = strings.TrimRight(name, `.,;:!?)'"`)
			call, found = s.reading(name)
		}
		switch {
		case seen[name]:
		case len(parts) == maxMentions:
			s.notify(fmt.Sprintf("Only the first %d files are attached.", maxMentions))
			return strings.Join(parts, "\n\n")
		case !found:
			// Decorators and handles are ordinary text, so only a typed line that seems to mean a file is told.
			if strings.ContainsAny(name, "./") && !strings.Contains(text, "\n") && missing < maxMentions {
				missing++
				s.notify(fmt.Sprintf("@%.200s is not attached: there is no such file.", name))
			}
		case s.config.Load().policy.Decide(call.Action).Verdict == permit.Deny:
			s.notify(fmt.Sprintf("@%s is not attached: a rule denies reading it.", name))
		default:
			if r := call.Run(ctx); r.IsError {
				s.notify(fmt.Sprintf("@%s is not attached: %s", name, r.Output))
			} else {
				s.notify("Attached " + name + ".")
				parts = append(parts, "Attached "+name+":\n"+r.Output)
			}
		}
		seen[name] = true
	}
	return strings.Join(parts, "\n\n")
}

// reading prepares the call that reads a file or lists a folder, if there is one of that name.
func (s *Session) reading(name string) (call tool.Call, found bool) {
	prepare := func(toolName string, args map[string]string) (tool.Call, error) {
		return (&caller{tools: s.tools}).prepare(provider.Call{Name: toolName, Arguments: string(plain.JSON(args))})
	}
	call, err := prepare("read_file", map[string]string{"file_path": name})
	if err != nil {
		return call, false
	}
	info, err := os.Stat(call.Action.Path)
	if err == nil && info.IsDir() {
		call, err = prepare("glob", map[string]string{"pattern": "**/*", "path": name})
	}
	return call, err == nil
}
