// Package goalfile reads a Goal file: Markdown whose body is the objective, and whose optional front matter holds the
// options of /goal. It sets nothing, so many files can be checked before any is started.
package goalfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/qed/qed/host/internal/fspath"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/settings/textfile"
)

// maxBytes is far above the longest objective that a request can hold.
const maxBytes = 1 << 20

// A mistake is one on a line of the file.
type mistake struct {
	line    int
	problem string
}

func (m *mistake) Error() string { return fmt.Sprintf("%d: %s", m.line, m.problem) }

func mistakeAt(line int, format string, args ...any) error {
	return &mistake{line, fmt.Sprintf(format, args...)}
}

// Read returns the line that sets the Goal in the file at path. An error begins with the path and, if it has one, the line.
func Read(path string) (goal.Line, error) {
	return Load(goal.Line{Verb: goal.VerbSet, File: path}, ".", "")
}

// Load completes a /goal line with the file that it names, relative to dir, or with the piped text.
// Piped text that is not the file becomes the line's attachment.
func Load(line goal.Line, dir, piped string) (goal.Line, error) {
	if line.File == "" {
		line.Attachment = piped
		return line, nil
	}
	name, data := line.File, []byte(piped)
	if line.File == goal.Piped {
		name, line.File = "the piped text", ""
	} else {
		line.Attachment = piped
		var err error
		if data, err = readFile(dir, name); err != nil {
			return goal.Line{}, fmt.Errorf("%s: %w", name, err)
		}
	}
	line, err := parse(line, data)
	if _, hasLine := errors.AsType[*mistake](err); hasLine {
		return goal.Line{}, fmt.Errorf("%s:%w", name, err)
	} else if err != nil {
		return goal.Line{}, fmt.Errorf("%s: %w", name, err)
	}
	return line, nil
}

func readFile(dir, path string) ([]byte, error) {
	// No shell has expanded a line that was typed in qed.
	path, err := fspath.ExpandHome(path)
	if err != nil {
		return nil, err
	}
	path = fspath.Absolute(dir, path)
	var data []byte
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = errors.New("it is not a regular file; to read piped text, use --file -")
	case info.Size() > maxBytes:
		err = errTooLarge
	default:
		data, err = os.ReadFile(path)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return data, err
}

var errTooLarge = errors.New("it is over the limit of 1 MiB; keep the detail in another file, and name that in the objective")

// parse lays the options that were typed over those of the file.
func parse(typed goal.Line, data []byte) (goal.Line, error) {
	lines, err := decode(data)
	if err != nil {
		return goal.Line{}, err
	}
	file := fields{Line: goal.Line{Verb: goal.VerbSet}, given: map[string]int{}}
	body := skipBlank(lines, 0)
	if body < len(lines) && isFence(lines[body]) {
		open := body
		length := slices.IndexFunc(lines[open+1:], func(l string) bool { return isFence(l) || l == "..." })
		if length < 0 {
			return goal.Line{}, mistakeAt(open+1, "the front matter begins here and never ends; close it with a line of ---")
		}
		if err := file.read(lines[open+1:open+1+length], open+2); err != nil {
			return goal.Line{}, err
		}
		body = skipBlank(lines, open+length+2)
	}
	if body == len(lines) {
		return goal.Line{}, mistakeAt(len(lines), "the objective is missing; it is the text after the front matter")
	}
	if err := strayOption(lines, body); err != nil {
		return goal.Line{}, err
	}
	if file.Fresh && !typed.NoFresh && typed.Verb == goal.VerbSet && len(file.Checks)+len(typed.Checks) == 0 {
		return goal.Line{}, mistakeAt(file.given["fresh"], "fresh needs a check to run in the new copy")
	}
	file.Objective = strings.TrimRightFunc(strings.Join(lines[body:], "\n"), unicode.IsSpace)
	return typed.Over(file.Line)
}

func decode(data []byte) ([]string, error) {
	if len(data) > maxBytes {
		return nil, errTooLarge
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(textfile.Decode(data)))
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for i, line := range lines {
		if strings.Contains(line, "\x00") {
			return nil, mistakeAt(i+1, "there is a NUL byte here; remove it, or save the file as UTF-8 text")
		}
		if !utf8.ValidString(line) {
			return nil, mistakeAt(i+1, "this is not UTF-8 text; save the file as UTF-8")
		}
	}
	return lines, nil
}

func skipBlank(lines []string, from int) int {
	for from < len(lines) && strings.TrimSpace(lines[from]) == "" {
		from++
	}
	return from
}

func isFence(line string) bool { return strings.TrimRightFunc(line, unicode.IsSpace) == "---" }

var (
	// nearFence also matches what an editor, or the habit of another format, makes of a fence.
	nearFence = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*(-{2,}|\+{3}|[–—]+-*)\s*$`) })
	setting   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*([a-z-]+)\s*[:=]`) })
)

// strayOption finds front matter that is out of place or lacks its fence. Read as text, it would leave the Goal unchecked.
func strayOption(lines []string, body int) error {
	inCode, afterFence := false, true
	for i := body; i < len(lines); i++ {
		line := strings.TrimSpace(lines[i])
		if strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~") {
			inCode = !inCode
		}
		beforeFence := i+1 < len(lines) && nearFence().MatchString(lines[i+1])
		// A sentence may begin with "Check:", but hardly just above a fence.
		if beforeFence {
			line = strings.ToLower(line)
		}
		if !inCode && (afterFence || beforeFence) {
			if match := setting().FindStringSubmatch(line); match != nil && findOption(match[1]) != nil {
				return mistakeAt(i+1, "%s looks like an option, but is outside the front matter, which must start the file between two lines of ---. If it is text, put it in backticks", match[1])
			}
		}
		if line != "" {
			afterFence = nearFence().MatchString(line)
		}
	}
	return nil
}
