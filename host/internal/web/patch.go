package web

import (
	"strconv"
	"strings"

	"github.com/qed/qed/host/internal/plain"
)

// reviewBytes is what the files of a review share. A page draws a file's lines only when it is opened.
const reviewBytes = 8 << 20

// A file is one of a patch. Every file is listed, however little room is left for its lines.
type file struct {
	Path string `json:"path"`
	// Note says what there is to know besides the lines, such as that the file is new.
	Note    string `json:"note,omitempty"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	// Hunks are its first lines, and Omitted counts the others.
	Hunks   string `json:"hunks"`
	Omitted int    `json:"omitted,omitempty"`
}

// filesOf splits a patch of git's that has no renames. Its files get equal shares of room for their lines.
func filesOf(patch string, room int) (files []file) {
	sections := strings.Split("\n"+patch, "\ndiff --git ")
	for line := range strings.Lines(sections[0]) {
		if named, ok := strings.CutPrefix(strings.TrimSpace(line), "# Not in this patch: "); ok {
			files = append(files, file{Path: plain.Safe(named), Note: "not in the patch"})
		}
	}
	for _, section := range sections[1:] {
		files = append(files, fileOf(section, room/(len(sections)-1)))
	}
	return files
}

func fileOf(section string, room int) file {
	head, hunks, hasHunks := strings.Cut(section, "\n@@")
	names, about, _ := strings.Cut(head, "\n")
	// The line is "a/PATH b/PATH", and each half is quoted if the path is unusual.
	path := names[:len(names)/2]
	if unquoted, err := strconv.Unquote(path); err == nil {
		path = unquoted
	}
	f := file{Path: plain.Line(strings.TrimPrefix(path, "a/"), outputBytes), Note: noteOn(about)}
	if !hasHunks {
		return f
	}
	hunks = "@@" + strings.TrimSuffix(hunks, "\n") + "\n"
	f.Added, f.Removed = strings.Count(hunks, "\n+"), strings.Count(hunks, "\n-")
	end := strings.LastIndex(plain.Head(hunks, room), "\n") + 1
	f.Hunks, f.Omitted = plain.Safe(hunks[:end]), strings.Count(hunks[end:], "\n")
	return f
}

func noteOn(header string) string {
	var notes []string
	for _, kind := range [][2]string{{"new file mode", "new"}, {"deleted file mode", "deleted"}, {"new mode", "mode changed"}, {"GIT binary patch", "binary"}} {
		if strings.Contains("\n"+header, "\n"+kind[0]) {
			notes = append(notes, kind[1])
		}
	}
	return strings.Join(notes, ", ")
}
