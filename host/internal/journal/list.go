package journal

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/goal"
)

// A Listing describes a stored session.
type Listing struct {
	ID, Workspace string
	Updated       time.Time
	// Title is the Goal's objective, else the user's first message, or why the session cannot be read.
	Title string
	Goal  *goal.Goal
}

// stored lists the sessions' files, newest first, without opening them.
func stored(home string) ([]Listing, error) {
	entries, err := os.ReadDir(folder(home))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var all []Listing
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), extension); ok {
			if info, err := entry.Info(); err == nil && info.Size() > 0 {
				all = append(all, Listing{ID: id, Updated: info.ModTime()})
			}
		}
	}
	slices.SortFunc(all, func(a, b Listing) int { return cmp.Or(b.Updated.Compare(a.Updated), cmp.Compare(b.ID, a.ID)) })
	return all, nil
}

// List describes the sessions of a workspace, or of all if that is "", newest first. Of others it reads one line.
func List(home, workspace string) (listed []Listing, others int, err error) {
	all, err := stored(home)
	for _, l := range all {
		if l.Workspace, _ = workspaceOf(home, l.ID); workspace == "" || l.Workspace == workspace {
			l.fill(home)
			listed = append(listed, l)
		}
	}
	return listed, len(all) - len(listed), err
}

func (l *Listing) fill(home string) {
	j, err := Open(home, l.ID, true, func(r *Record) {
		l.Goal = r.After(l.Goal)
		if l.Title == "" && r.Kind == User {
			l.Title = r.Text
		}
	})
	if err == nil {
		err = j.Close()
	}
	if err != nil {
		l.Title = err.Error()
	} else if l.Goal != nil {
		l.Title = l.Goal.Objective
	}
}

// workspaceOf returns "" for a file whose header cannot be read. It is damaged if it had been written in full.
func workspaceOf(home, id string) (workspace string, damaged bool) {
	f, err := os.Open(filepath.Join(folder(home), id+extension))
	if err != nil {
		return "", false
	}
	defer func() { _ = f.Close() }()
	line, torn, err := nextLine(bufio.NewReader(f))
	if torn || err != nil {
		return "", false
	}
	h, _ := parseHeader(line) // Open reports what is wrong with it.
	return h.Workspace, h.Workspace == ""
}

// ErrNotFound means that no one session answers to what was asked.
var ErrNotFound = errors.New("no session")

// Latest returns the id of the workspace's newest session. One with a damaged header may be that, so it is
// returned for Open to report: passing over it could set an older Goal to work.
func Latest(home, workspace string) (string, error) {
	all, err := stored(home)
	if err != nil {
		return "", err
	}
	for _, l := range all {
		if its, damaged := workspaceOf(home, l.ID); its == workspace || damaged {
			return l.ID, nil
		}
	}
	return "", fmt.Errorf("%w to continue in %s; run without --continue to start one", ErrNotFound, workspace)
}

// Find returns the id of the one session that starts or ends with part.
func Find(home, part string) (string, error) {
	all, err := stored(home)
	if err != nil {
		return "", err
	}
	all = slices.DeleteFunc(all, func(l Listing) bool { return !strings.HasPrefix(l.ID, part) && !strings.HasSuffix(l.ID, part) })
	switch len(all) {
	case 0:
		return "", fmt.Errorf("%w has the id %q; `qed sessions` lists them", ErrNotFound, part)
	case 1:
		return all[0].ID, nil
	}
	return "", fmt.Errorf("%w has the id %q, though %d have it as a part; `qed sessions` lists them", ErrNotFound, part, len(all))
}
