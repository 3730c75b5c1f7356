package workspace

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
)

// A later snapshot shares the store of an earlier one, so that it costs only a walk and what has changed since.
// It adds the new contents, and a delta.

// A delta is how a later snapshot's tree differs from the manifest's.
type delta struct {
	At      int64
	Changed map[string]*folder
	Removed []string
}

var errNewRules = errors.New("an ignore file has changed")

// TakeAfter is Take, but builds on an earlier snapshot of dir where it can. That may be nil.
func TakeAfter(ctx context.Context, home, dir string, earlier *Snapshot) (*Snapshot, error) {
	if earlier != nil {
		// Whatever is in the way, a lost store for example, a snapshot that starts afresh is free of it.
		if later, err := earlier.later(ctx); err == nil || ctx.Err() != nil {
			return later, err
		}
	}
	return Take(ctx, home, dir)
}

func (s *Snapshot) later(ctx context.Context) (*Snapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	st, err := s.store()
	if err == nil && s.manifest == nil {
		err = s.load(st)
	}
	if err != nil {
		return nil, err
	}
	// This puts off reclaiming, and finds out if that has happened.
	if err := os.Chtimes(string(st), time.Time{}, time.Now()); err != nil {
		return nil, err
	}
	ctx, cancel := standard.bound(ctx)
	defer cancel()
	m := *s.manifest
	if m.Tree, err = s.walkAgain(ctx); err != nil {
		return nil, err
	}
	changed := changes(s.manifest.Tree, m.Tree)
	sameFolders := len(m.Tree.foldersNotIn(s.manifest.Tree))+len(s.manifest.Tree.foldersNotIn(m.Tree)) == 0
	if len(changed) == 0 && sameFolders {
		return s, nil
	}
	if err := st.keepChanged(ctx, s.dir, m.Format, changed); err != nil {
		return nil, err
	}
	Settle(time.Unix(0, m.Tree.At)) // A file made from now on must not pass for an older one.

	later := Open(s.home, s.dir, Baseline{Version: version, ID: s.baseline.ID, Delta: rand.Text()})
	later.manifest, later.seen, later.origin = &m, m.Tree, s.originTree()
	return later, st.writeDelta(later.baseline.Delta, later.origin, m.Tree)
}

// originTree is the tree of the store's manifest.
func (s *Snapshot) originTree() tree {
	if s.baseline.Delta == "" {
		return s.manifest.Tree
	}
	return s.origin
}

// walkAgain fails if the snapshot's rules are out of date, since what is ignored by now may be huge.
func (s *Snapshot) walkAgain(ctx context.Context) (tree, error) {
	m := s.manifest
	now, err := walker{dir: s.dir, rules: &m.Rules, limit: standard.entries, known: m.Tree.has}.walk(ctx)
	if err != nil {
		return now, err
	}
	pairs(m.Tree, now, func(_ string, old, now *file) {
		isRules := old != nil && old.Name == ".gitignore" || now != nil && now.Name == ".gitignore"
		if isRules && (old == nil || now == nil || old.Stamp != now.Stamp) {
			err = errNewRules
		}
	})
	if err != nil {
		return now, err
	}
	now.holdStill(slices.Concat(m.Rules.Own, ownOutput(s.dir)), m.Tree)
	return now, now.identify(ctx, s.dir, m.Format, m.Tree)
}

func (s store) keepChanged(ctx context.Context, dir, format string, changed []change) error {
	var files []located
	var size int64
	for _, c := range changed {
		if c.now != nil && c.now.ID != "" {
			files = append(files, located{c.path, c.now})
			size += c.now.Stamp.Size
		}
	}
	if size > standard.copied {
		return tooMuchToCopy(standard)
	}
	return s.copyIn(ctx, dir, format, files)
}

func (s store) deltaPath(name string) string { return s.path(filepath.Base("delta-" + name)) }

func (s store) writeDelta(name string, origin, now tree) error {
	d := delta{At: now.At, Changed: map[string]*folder{}, Removed: origin.foldersNotIn(now)}
	for dir, f := range now.Folders {
		if old := origin.Folders[dir]; old == nil || old.Stamp != f.Stamp || old.Unreadable != f.Unreadable || !slices.Equal(old.Files, f.Files) {
			d.Changed[dir] = f
		}
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(d); err != nil {
		return err
	}
	return renameio.WriteFile(s.deltaPath(name), encoded.Bytes(), 0o600, renameio.WithTempDir(string(s)))
}

// load reads the snapshot's manifest and, for a later one, its delta. It needs s.mu.
func (s *Snapshot) load(st store) error {
	m, err := st.readManifest()
	if err != nil {
		return err
	}
	if s.baseline.Delta != "" {
		encoded, err := os.ReadFile(st.deltaPath(s.baseline.Delta))
		if errors.Is(err, fs.ErrNotExist) {
			return ErrGone
		}
		var d delta
		if err == nil {
			err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&d)
		}
		if err != nil {
			return fmt.Errorf("the snapshot %s is damaged: %w", st, err)
		}
		s.origin, m.Tree = m.Tree, tree{At: d.At, Folders: maps.Clone(m.Tree.Folders)}
		maps.Copy(m.Tree.Folders, d.Changed)
		for _, dir := range d.Removed {
			delete(m.Tree.Folders, dir)
		}
	}
	s.manifest, s.seen = m, m.Tree
	return nil
}
