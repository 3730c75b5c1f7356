package batch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/goalfile"
	"github.com/qed/qed/host/internal/worktree"
)

// An Item is one Goal file.
type Item struct {
	// File is as the user typed it.
	File string
	// Name is its worktree's.
	Name string
	Line goal.Line

	// path is absolute, and saved is when the file was last written.
	path  string
	saved time.Time
	// release ends this process's claim on the item. It is nil while another batch has it.
	release func()
}

// Read reads every file and reports all that is wrong with them. admit adds the caller's own objections to a Goal.
func Read(files []string, admit func(*Item) error) (items []*Item, err error) {
	var problems []error
	// Some file systems take two names that differ only in case for one.
	named := map[string]*Item{}
	for _, file := range files {
		item, err := readItem(file)
		if err != nil {
			problems = append(problems, err)
			continue
		}
		switch other := named[strings.ToLower(item.Name)]; {
		case other == nil:
			named[strings.ToLower(item.Name)] = item
			items = append(items, item)
			if err := admit(item); err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", file, err))
			}
		case other.path != item.path:
			problems = append(problems, fmt.Errorf("%s: its worktree would be named %s, as is that of %s; rename one of them", file, item.Name, other.File))
		}
	}
	return items, errors.Join(problems...)
}

func readItem(file string) (item *Item, err error) {
	base := filepath.Base(file)
	item = &Item{File: file, Name: worktree.NameFor(strings.TrimSuffix(base, filepath.Ext(base)))}
	if item.Name == "" {
		return nil, fmt.Errorf("%s: a worktree is named after its file, and this name has no letter or digit", file)
	}
	if item.Line, err = goalfile.Read(file); err != nil {
		return nil, err
	}
	if info, err := os.Stat(file); err == nil {
		item.saved = info.ModTime()
	}
	item.path, err = filepath.Abs(file)
	return item, err
}
