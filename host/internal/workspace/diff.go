package workspace

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
)

// Diff writes a patch from the snapshot to the present. As in git's own, paths
// start at the root of the repository, so that git apply takes it there or in
// the workspace. Lines that begin with # first name what it cannot hold. The
// bytes are the files' own, and not safe for a terminal.
func (s *Snapshot) Diff(ctx context.Context, w io.Writer) error {
	v, err := s.look(ctx)
	if err != nil {
		return err
	}
	lost, err := v.lost(ctx)
	if err != nil {
		return err
	}
	var small, large []change
	for _, c := range v.changes {
		switch why := c.noPatch(lost); {
		case why != "":
			if _, err := fmt.Fprintf(w, "# Not in this patch: %s (%s; %s)\n", printable(c.path), c.status(), why); err != nil {
				return err
			}
		case c.status() == Modified && c.size() > gitFileBytes:
			large = append(large, c)
		default:
			small = append(small, c)
		}
	}
	if err := v.writePatch(ctx, w, small, ""); err != nil {
		return err
	}
	return v.writeLargePatch(ctx, w, large)
}

func (v view) writePatch(ctx context.Context, w io.Writer, list []change, attributes string) error {
	name := func(i int) string { return join(v.Rules.Prefix, list[i].path) }
	return v.patch(ctx, list, name, attributes, "--binary", copyTo(w))
}

// asBinary is the attribute that makes git take every file for binary.
const asBinary = "* -diff\n"

// writeLargePatch falls back on git's binary form if comparing lines takes too long. That is unreadable, but it applies.
func (v view) writeLargePatch(ctx context.Context, w io.Writer, list []change) error {
	bounded, cancel := context.WithTimeoutCause(ctx, gitTime, errSlow)
	defer cancel()
	var patch bytes.Buffer
	err := v.writePatch(bounded, &patch, list, "")
	if errors.Is(err, errSlow) {
		return v.writePatch(ctx, w, list, asBinary)
	} else if err != nil {
		return err
	}
	_, err = patch.WriteTo(w)
	return err
}

// lost returns the earlier versions of changed files that the store lacks,
// which can happen only to those it had to borrow.
func (v view) lost(ctx context.Context) (map[string]bool, error) {
	if _, err := os.Stat(v.store.path("manifest")); err != nil {
		return nil, ErrGone
	}
	var ids []string
	for _, c := range v.changes {
		if c.old != nil && c.old.ID != "" {
			ids = append(ids, c.old.ID)
		}
	}
	absent, err := v.store.git().Missing(ctx, ids)
	lost := map[string]bool{}
	for _, id := range absent {
		lost[id] = true
	}
	return lost, err
}

// noOriginal says why the snapshot cannot give the file back, if it cannot.
func (c change) noOriginal(lost map[string]bool) string {
	if c.old != nil && lost[c.old.ID] {
		return "the repository no longer has the earlier version"
	}
	return c.old.unread()
}

func (c change) noPatch(lost map[string]bool) string {
	return cmp.Or(c.noOriginal(lost), c.now.unread())
}

func (f *file) unread() string {
	switch {
	case f == nil || f.ID != "":
		return ""
	case f.Stamp.Size > maxFileBytes:
		return fmt.Sprintf("over %d MiB", maxFileBytes>>20)
	}
	return "unreadable"
}

// patch has git compare the two sides of list, the i-th under name(i). It works
// in a scratch repository, so that looking at a snapshot does not make it grow.
func (v view) patch(ctx context.Context, list []change, name func(i int) string, attributes, option string, read func(*bufio.Reader) error) error {
	if len(list) == 0 {
		return nil
	}
	dir, err := os.MkdirTemp(string(v.store), "scratch")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	scratch := store(dir)
	if err := scratch.create(v.Format); err != nil {
		return err
	}
	if err := scratch.borrow(v.store.path("objects")); err != nil {
		return err
	}
	if err := cmp.Or(os.Mkdir(scratch.path("info"), 0o700), os.WriteFile(scratch.path("info/attributes"), []byte(attributes), 0o600)); err != nil {
		return err
	}
	const header = "commit refs/heads/%s\ncommitter qed <> 0 +0000\ndata 0\n"
	write := func(w *bufio.Writer) error {
		fmt.Fprintf(w, header, "before")
		for i, c := range list {
			if c.old != nil {
				fmt.Fprintf(w, "M %s %s %s\n", c.old.gitMode(), c.old.ID, cQuote(name(i)))
			}
		}
		fmt.Fprintf(w, header, "after")
		var data []byte
		for i, c := range list {
			if c.now == nil {
				continue
			}
			var err error
			if data, err = contents(data, join(v.dir, c.path), c.now.Stamp); err != nil {
				continue // It has just gone.
			}
			fmt.Fprintf(w, "M %s inline %s\n", c.now.gitMode(), cQuote(name(i)))
			if err := writeData(w, data); err != nil {
				return err
			}
		}
		return nil
	}
	err = scratch.git().Stream(ctx, write, copyTo(io.Discard), "-c", "core.fsync=none", "fast-import", "--quiet", "--depth=0")
	if err != nil {
		return err
	}
	return scratch.git().Stream(ctx, nil, read, "-c", "core.quotePath=true", "diff-tree", "-p", option, "before", "after", "--")
}

func (f *file) gitMode() string {
	switch {
	case f.Stamp.isLink():
		return "120000"
	case f.Stamp.perm()&0o100 != 0:
		return "100755"
	}
	return "100644"
}
