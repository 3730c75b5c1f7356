// Package workspace remembers a folder as it was when a Goal was set or a turn began, and says
// what changed and when: the diff, staleness, protected paths and undo. It
// knows nothing of Goals, the journal or models.
//
// It walks and hashes the files itself, so nothing that is done to the user's
// repository can hide a change. Git only keeps contents and writes patches.
package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/qed/qed/host/internal/git"
)

var (
	// ErrTooLarge is wrapped by an error that names the limit.
	ErrTooLarge = errors.New("the folder is too large")
	// ErrGone means that the snapshot, or a part of it, has been removed.
	ErrGone = errors.New("the snapshot is no longer on disk")
)

// maxFileBytes is the size above which a file is watched but not kept, so that
// one data set does not cost the whole folder its snapshot.
const maxFileBytes = 64 << 20

type limits struct {
	entries int   // files and folders
	copied  int64 // bytes that no repository holds already
	time    time.Duration
}

var standard = limits{entries: 300_000, copied: 512 << 20, time: 20 * time.Second}

func (l limits) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, l.time, fmt.Errorf("%w: reading it takes over %s", ErrTooLarge, l.time))
}

func tooLarge(what string) error {
	return fmt.Errorf("%w: %s; list what is generated in .gitignore, or work in a smaller folder", ErrTooLarge, what)
}

// A Baseline names a snapshot in the journal.
type Baseline struct {
	Version int    `json:"v"`
	ID      string `json:"id"`
	// Delta is set for a snapshot that was added to the store later. See TakeAfter.
	Delta string `json:"delta,omitempty"`
}

// A Snapshot compares a folder with how it was. It is safe for concurrent use,
// and several processes may read one.
type Snapshot struct {
	home, dir string
	baseline  Baseline

	mu         sync.Mutex
	manifest   *manifest // loaded on first use, then constant
	origin     tree      // the tree in the store's manifest, which deltas apply to
	seen       tree      // the latest look at the folder
	lastChange int64
	lastEdit   int64
}

// Take snapshots dir into a new store under home.
func Take(ctx context.Context, home, dir string) (*Snapshot, error) {
	return take(ctx, home, dir, standard)
}

// Open returns the snapshot that b names. It reads neither that nor the folder.
func Open(home, dir string, b Baseline) *Snapshot {
	outputFiles() // They must be known before any command can rename them.
	return &Snapshot{home: home, dir: dir, baseline: b}
}

// Baseline returns what Open needs to find s again.
func (s *Snapshot) Baseline() Baseline { return s.baseline }

// Discard removes the store. What Undo saved stays.
func (s *Snapshot) Discard() error {
	st, err := s.store()
	if err != nil {
		return err
	}
	return os.RemoveAll(string(st))
}

func (s *Snapshot) store() (store, error) {
	b := s.baseline
	if b.Version > version {
		return "", fmt.Errorf("the snapshot has format %d; upgrade qed to read it", b.Version)
	}
	if b.ID == "." || !filepath.IsLocal(b.ID) || filepath.Base(b.ID) != b.ID {
		return "", ErrGone
	}
	path, err := filepath.Abs(filepath.Join(s.home, storesFolder, b.ID))
	return store(path), err
}

// open returns the store, and on first use reads from it the manifest and the delta, if there is one. It needs s.mu.
func (s *Snapshot) open() (store, error) {
	st, err := s.store()
	if err != nil || s.manifest != nil {
		return st, err
	}
	m := new(manifest)
	if err := st.read("manifest", m); err != nil {
		return "", err
	}
	for _, f := range m.Rules.Files {
		m.Rules.compile(f)
	}
	s.origin = m.Tree
	if s.baseline.Delta != "" {
		var d delta
		if err := st.read(s.baseline.deltaFile(), &d); err != nil {
			return "", err
		}
		m.Tree = d.applyTo(s.origin)
	}
	s.manifest, s.seen = m, m.Tree
	return st, nil
}

func take(ctx context.Context, home, dir string, lim limits) (*Snapshot, error) {
	if _, err := exec.LookPath("git"); err != nil {
		return nil, fmt.Errorf("%w to get the diff, undo and stale evidence", git.ErrMissing)
	}
	stores := filepath.Join(home, storesFolder)
	if err := os.MkdirAll(stores, 0o700); err != nil {
		return nil, err
	}

	ctx, cancel := lim.bound(ctx)
	defer cancel()
	s := Open(home, dir, Baseline{Version: version, ID: rand.Text()})
	if err := s.fill(ctx, lim); err != nil {
		return nil, errors.Join(err, s.Discard())
	}
	return s, nil
}

func (s *Snapshot) fill(ctx context.Context, lim limits) error {
	st, err := s.store()
	if err != nil {
		return err
	}
	m, sv, err := firstWalk(ctx, s.home, s.dir, lim)
	if err != nil {
		return err
	}
	if sv.untrackedBytes(m.Tree) > lim.copied {
		return tooMuchToCopy(lim)
	}
	m.Rules.Own = append(m.Rules.Own, ownOutput(s.dir)...)
	m.Tree.holdStill(m.Rules.Own, tree{})
	if err := m.Tree.identify(ctx, s.dir, m.Format, tree{}); err != nil {
		return err
	}
	if err := st.create(m.Format); err != nil {
		return err
	}
	if err := st.keep(ctx, s.dir, m, sv.repos, lim); err != nil {
		return err
	}
	Settle(time.Unix(0, m.Tree.At)) // A file made from now on must not pass for an older one.
	s.manifest, s.seen, s.origin = m, m.Tree, m.Tree
	return st.write("manifest", m)
}
