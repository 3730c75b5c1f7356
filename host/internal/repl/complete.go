package repl

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/qed/qed/host/internal/fspath"
	"github.com/qed/qed/host/internal/plain"
)

// words are what may follow a command: each, then what it does.
func words(command string) []string {
	switch command {
	case "/goal":
		return []string{
			"status", "Show the Goal", "set", "Set or replace it", "edit", "Reword it", "pause", "Stop for now", "resume", "Go on",
			"clear", "Remove it", "report", "Print the receipt", "diff", "Print its changes", "undo", "Take its changes back",
			"commit", "Commit its changes", "history", "List this session's Goals", "help", "Show the usage",
		}
	case "/goal -":
		return []string{
			"--check", "A command that must pass", "--protect", "Files that must not change",
			"--fresh", "The checks must pass in a new copy too", "--setup", "A command that prepares that copy", "--file", "Read it from Markdown",
			"--max-turns", "Limit the turns", "--max-minutes", "Limit the time", "--token-budget", "Limit the tokens",
			"--max-cost", "Limit the dollars",
		}
	case "/effort":
		return []string{
			"none", "Do not think", "minimal", "Barely think", "low", "Think a little", "medium", "Think some", "high", "Think hard",
			"xhigh", "Think harder", "max", "Think as hard as the model can", "default", "Leave it to the server",
		}
	case "/approval-mode":
		return []string{
			"plan", "Only read", "default", "Ask before edits and commands", "auto-edit", "Ask before commands",
			"sandbox", "Run commands confined", "yolo", "Ask nothing",
		}
	}
	return nil
}

// completions offers commands, their keywords or paths for the word before the cursor.
func (r *repl) completions(before string) (m *menu) {
	head, word := lastWord(before)
	offer := func(name, note string) {
		if strings.HasPrefix(name, strings.ToLower(word)) && plain.Safe(name) == name {
			m = m.with(head+name+" ", name, note)
		}
	}
	place := strings.ToLower(strings.TrimSpace(head))
	if isCommand(head, "/goal") && strings.HasPrefix(word, "-") {
		place = "/goal -"
	}
	for pairs := words(place); len(pairs) > 0; pairs = pairs[2:] {
		offer(pairs[0], pairs[1])
	}
	if head == "" && strings.HasPrefix(word, "/") && strings.Count(word, "/") == 1 {
		for _, c := range r.session.Commands() {
			offer("/"+c.Name, c.Description)
		}
		return m
	}
	if m != nil || before == "" {
		return m
	}
	return paths(r.session.Info().Workspace, head, word)
}

// lastWord does not split at a space that follows a backslash.
func lastWord(line string) (head, word string) {
	i := 0
	for at, r := range line {
		if (r == ' ' || r == '␤') && !strings.HasSuffix(line[:at], `\`) {
			i = at + len(string(r))
		}
	}
	return line[:i], line[i:]
}

func paths(workspace, head, word string) (m *menu) {
	path := strings.TrimLeft(word, `@!'"(`)
	head += word[:len(word)-len(path)]
	typed, start := filepath.Split(path)
	folder, start := strings.ReplaceAll(typed, `\ `, " "), strings.ReplaceAll(start, `\ `, " ")
	folder, _ = fspath.ExpandHome(folder)
	folder = fspath.Absolute(workspace, folder)
	entries, _ := os.ReadDir(folder) // What cannot be listed has no completions.
	for _, entry := range entries {
		name, end := entry.Name(), " "
		// liner would take a control character in a name for a key.
		if !strings.HasPrefix(name, start) || start == "" && name[0] == '.' || plain.Safe(name) != name || strings.ContainsAny(name, "\t\n") {
			continue
		}
		if entry.Type()&os.ModeSymlink != 0 || entry.IsDir() {
			if info, err := os.Stat(filepath.Join(folder, name)); err == nil && info.IsDir() {
				end = "/"
			}
		}
		m = m.with(head+typed+strings.ReplaceAll(name, " ", `\ `)+end, name+end, "")
	}
	return m
}

// options offers those of a question's options that contain what has been typed.
func (d *dialog) options(typed string) (m *menu) {
	for _, option := range d.question.Options {
		if strings.Contains(strings.ToLower(option.Label), strings.ToLower(typed)) {
			m = m.with(plain.Line(option.Label, len(option.Label)*8+1), option.Label, option.Description)
		}
	}
	return m
}
