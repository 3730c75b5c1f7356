package turn

import (
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/fspath"
	"github.com/qed/qed/host/internal/gate"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/tool"
)

// Attached introduces piped input to the model. It is empty if there is none.
func Attached(text string) string {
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

func mentionedNames(text string) (names []string) {
	if !strings.Contains(text, "@") {
		return nil
	}
	for _, m := range mentionPattern().FindAllStringSubmatch(text, maxCandidates+1) {
		names = append(names, m[1]+m[2]+strings.ReplaceAll(m[3], `\ `, " "))
	}
	return names
}

// mentioned returns the files and folders that text names with @, and the images that were dropped into it,
// as the model would read them.
func mentioned(ctx context.Context, j *job.Job, text string) string {
	names := append(droppedImages(text), mentionedNames(text)...)
	if len(names) == 0 {
		return ""
	}
	var parts, absent []string
	// The model hears of it too, or it might answer as if it had the file.
	noteAbsent := func(text string) {
		absent = append(absent, text)
		j.Ledger.Notify(text)
	}
	leaveOut := func(name, why string) { noteAbsent(fmt.Sprintf("@%.200s is not attached: %s", name, why)) }
	j.Attached = tool.Versions{}
	seen := map[string]bool{}
	missing := 0
	for i, name := range names {
		if i == maxCandidates {
			j.Ledger.Notify(fmt.Sprintf("Only the first %d words that start with @ are looked up as files.", maxCandidates))
			break
		}
		read := reading(j, name)
		if read == nil {
			name = strings.TrimRight(name, `.,;:!?)'"`)
			read = reading(j, name)
		}
		if seen[name] {
			continue
		}
		seen[name] = true
		if len(parts) == maxMentions {
			noteAbsent(fmt.Sprintf("Only the first %d files are attached.", maxMentions))
			break
		}
		if read == nil {
			// Decorators and handles are ordinary text, so only a typed line that seems to mean a file is told.
			if strings.ContainsAny(name, "./") && !strings.Contains(text, "\n") && missing < maxMentions {
				missing++
				leaveOut(name, "there is no such file."+nearName(j, name))
			}
			continue
		}
		switch r := read(ctx); {
		case r.Denied:
			leaveOut(name, "a rule denies reading it.")
		case r.IsError:
			leaveOut(name, r.Output)
		default:
			j.Ledger.Notify("Attached " + name + ".")
			maps.Copy(j.Attached, r.Seen)
			j.Images = append(j.Images, r.Images...)
			parts = append(parts, "Attached "+name+":\n"+r.Output)
		}
	}
	return paragraphs(append(parts, strings.Join(absent, "\n"))...)
}

// nearName is a sentence about a file whose name looks like that of a missing one, or nothing.
func nearName(j *job.Job, name string) string {
	if near := tool.NearPath(fspath.Absolute(j.Dir.Path, name)); near != "" {
		return fmt.Sprintf(" One has a name that looks the same: %+q.", near)
	}
	return ""
}

// reading returns the call that reads a file or lists a folder, or nil if there is none of that name.
func reading(j *job.Job, name string) func(context.Context) gate.Result {
	user := gate.Caller{Job: j, By: event.ByUser, Tools: j.Dir.Tools(), Files: j.Ledger.Files()}
	t, call, err := user.Prepare(gate.NewCall("read_file", map[string]string{"file_path": name}))
	if err != nil {
		return nil
	}
	info, err := os.Stat(call.Action.Path)
	if err == nil && info.IsDir() {
		t, call, err = user.Prepare(gate.NewCall("glob", map[string]string{"pattern": "**/*", "path": name}))
	}
	if err != nil {
		return nil
	}
	return func(ctx context.Context) gate.Result { return user.Run(ctx, t, call, event.ToolStarted{}) }
}
