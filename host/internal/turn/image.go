package turn

import (
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/picture"
	"github.com/qed/qed/host/internal/refusal"
)

// AttachImages gives j's turn the images that came with an input, and returns the text that introduces them.
func AttachImages(j *job.Job, images []event.Image) (string, error) {
	var parts []string
	for _, given := range images {
		image, caption, err := picture.Prepare(given.Data)
		if err != nil {
			return "", refusal.New("cannot attach %s: %w", given.Label(), err)
		}
		j.Images = append(j.Images, image)
		j.Ledger.Notify("Attached " + given.Label() + ".")
		parts = append(parts, "Attached "+given.Label()+":\n"+caption)
	}
	return paragraphs(parts...), nil
}

// droppedPattern finds what terminals type for a file that is dropped on them: its whole path, in quotes or with
// backslashes as for a shell, or its URL.
var droppedPattern = sync.OnceValue(func() *regexp.Regexp {
	const ending = `\.(?:png|jpe?g|gif|webp|heic|heif|avif)`
	return regexp.MustCompile(`(?i)(?:^|[^@\w/.~\\])(?:'(/(?:[^'\n]|'\\'')+?` + ending + `)'|"(/[^"\n]+` + ending + `)"|((?:file://|/)(?:\\.|[^\s\\])+` + ending + `)\b)`)
})

var backslashed = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\(.)`) })

// droppedImages returns the image files that text names by their whole paths. Any other file needs an @,
// since a model can read that for itself, while the path of a screenshot is mostly outside the workspace.
func droppedImages(text string) (paths []string) {
	if !strings.Contains(text, "/") || !strings.Contains(text, ".") {
		return nil
	}
	for _, m := range droppedPattern().FindAllStringSubmatch(text, maxCandidates) {
		path := strings.ReplaceAll(m[1], `'\''`, "'") + m[2] + backslashed().ReplaceAllString(m[3], "$1")
		if u, err := url.Parse(path); err == nil && u.Scheme == "file" {
			path = u.Path
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			paths = append(paths, path)
		}
	}
	return paths
}
