package commit

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/qed/qed/host/internal/git"
	"github.com/qed/qed/host/internal/refusal"
)

// An entry is a file as git stores it. The zero value is a file that is not there.
type entry struct{ mode, id string }

const submoduleMode = "160000"

// An index maps the paths in one of git's indexes to their entries.
type index map[string]entry

func readIndex(ctx context.Context, repo git.Repo) (index, error) {
	lines, err := repo.List(ctx, "ls-files", "-z", "--stage")
	entries := index{}
	for _, line := range lines {
		head, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(head)
		if fields[2] != "0" {
			return nil, refusal.New("%s has a merge conflict; resolve it first", name)
		}
		entries[name] = entry{mode: fields[0], id: fields[1]}
	}
	return entries, err
}

// submoduleOf returns the submodule that holds a file, or "".
func (ix index) submoduleOf(file string) string {
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if ix[dir].mode == submoduleMode {
			return dir
		}
	}
	return ""
}

// writeEntries sets these entries in the index of repo, in one step. anyID is the id of any of its objects.
func writeEntries(ctx context.Context, repo git.Repo, entries index, anyID string) error {
	var removed, added strings.Builder
	for name, e := range entries {
		if e == (entry{}) {
			fmt.Fprintf(&removed, "0 %s\t%s\x00", strings.Repeat("0", len(anyID)), name)
		} else {
			fmt.Fprintf(&added, "%s %s\t%s\x00", e.mode, e.id, name)
		}
	}
	_, err := repo.Feed(ctx, removed.String()+added.String(), "update-index", "-z", "--index-info")
	return err
}
