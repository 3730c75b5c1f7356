// Package worktree makes, lists and removes the git worktrees that sessions work in, and says which project a
// folder belongs to. It knows nothing of sessions or Goals.
//
// A project's worktrees share a folder under $QED_HOME/worktrees:
//
//	PROJECT-HASH/NAME/               the worktree, on the branch qed/NAME
//	PROJECT-HASH/.state/project      the path of the project's checkout
//	PROJECT-HASH/.state/lock         held while any of its worktrees is made, changed or removed
//	PROJECT-HASH/.state/NAME.json    the worktree's record
//	PROJECT-HASH/.state/NAME.lock    shared by the processes that work in it
//	PROJECT-HASH/.state/NAME.claim   held by the batch that runs its Goal
//	PROJECT-HASH/.state/NAME.due     the id of the Goal that is to be committed once it is verified
//	PROJECT-HASH/.state/NAME.git/    the repository that sandboxed commands use
//
// The model can rewrite a worktree's .git file, so qed goes by the record and never by that file.
package worktree

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/google/renameio/v2"

	"github.com/qed/qed/host/internal/fspath"
	"github.com/qed/qed/host/internal/git"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/refusal"
)

const (
	homeFolder    = "worktrees"
	stateFolder   = ".state"
	branchPrefix  = "qed/"
	recordVersion = 1
	maxNameBytes  = 100
)

// A Worktree names one of qed's worktrees, which need not exist.
type Worktree struct {
	Name string
	// folder holds all the worktrees of its project.
	folder string
}

// Root is the worktree's top folder.
func (w *Worktree) Root() string { return filepath.Join(w.folder, w.Name) }

// Branch is the branch that it has checked out.
func (w *Worktree) Branch() string { return branchPrefix + w.Name }

func (w *Worktree) ref() string { return "refs/heads/" + w.Branch() }

func (w *Worktree) state(suffix string) string {
	return filepath.Join(w.folder, stateFolder, w.Name+suffix)
}

// Exists reports whether the worktree has been made in full, and is still there.
func (w *Worktree) Exists() bool {
	r, err := w.read()
	return err == nil && r.Ready && exists(w.Root())
}

// A record is what qed knows of a worktree.
type record struct {
	Version int `json:"version"`
	// Ready is false while the worktree is being made. No session has worked in it then.
	Ready bool `json:"ready"`
	// Common is the project's repository, and GitDir is this worktree's own folder in it.
	Common string `json:"common"`
	GitDir string `json:"gitDir,omitempty"`
	// Base is the commit that the branch started from.
	Base string `json:"base,omitempty"`
	Port int    `json:"port,omitempty"`
	// Included are the files that were copied in and that git does not ignore. They are never committed.
	Included   []string    `json:"included,omitempty"`
	Submodules []submodule `json:"submodules,omitempty"`
	// Shared is the commit that the branch and its copy in the sandbox's repository last had in common.
	// It is empty unless that repository is in use.
	Shared string `json:"shared,omitempty"`
}

func (w *Worktree) read() (record, error) {
	var r record
	data, err := os.ReadFile(w.state(".json"))
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(data, &r); err != nil {
		return r, fmt.Errorf("%s is damaged (%w); the worktree's files are untouched in %s", w.state(".json"), err, w.Root())
	}
	if r.Version > recordVersion {
		return r, fmt.Errorf("the worktree %s has format %d and this qed reads up to %d: upgrade qed", w.Name, r.Version, recordVersion)
	}
	return r, nil
}

func (w *Worktree) write(r record) error {
	r.Version = recordVersion
	return replaceFile(w.state(".json"), plain.JSON(r))
}

func replaceFile(path string, data []byte) error {
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

// An edit is a worktree while this process alone may change it or any other of its project.
type edit struct {
	*Worktree
	record
	lock *os.File
}

// edit runs change under the project's lock. The record is zero if there is none.
func (w *Worktree) edit(ctx context.Context, change func(*edit) error) error {
	lock, err := waitForLock(ctx, filepath.Join(w.folder, stateFolder, "lock"))
	if err != nil {
		return err
	}
	defer release(lock)
	r, err := w.read()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return change(&edit{Worktree: w, record: r, lock: lock})
}

func (e *edit) save() error { return e.write(e.record) }

// repo runs git on the worktree's files.
func (e *edit) repo() git.Repo { return git.Repo{Dir: e.Root(), GitDir: e.GitDir, Lock: e.lock} }

// common runs git on the project's branches, which needs no working tree.
func (e *edit) common() git.Repo { return git.Repo{Dir: e.folder, GitDir: e.Common, Lock: e.lock} }

var notInName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^\pL\pM\pN_.-]+|\.\.+`) })

// NameFor turns text, such as a file's name, into the nearest name that a worktree can have. That may be "".
func NameFor(text string) string {
	name := notInName().ReplaceAllString(text, "-")
	name = strings.Trim(plain.Head(strings.TrimLeft(name, ".-"), maxNameBytes), ".-")
	if stem, ok := strings.CutSuffix(name, ".lock"); ok {
		return stem + "-lock" // Git keeps that ending for itself.
	}
	return name
}

// CheckName refuses a name that cannot be both a folder's and a branch's.
func CheckName(name string) error {
	switch near := NameFor(strings.TrimPrefix(name, branchPrefix)); near {
	case "":
		return refusal.New("%q cannot name a worktree; use letters, digits, dots, dashes and underscores, as in fix-login", plain.Line(name, 60))
	case name:
		return nil
	default:
		return refusal.New("%q cannot name a worktree; try %s", plain.Line(name, 60), near)
	}
}

// folderFor is where the worktrees of the checkout at root are kept.
func folderFor(home, root string) string {
	sum := sha256.Sum256([]byte(root))
	return filepath.Join(fspath.Resolve(home), homeFolder, fmt.Sprintf("%s-%.4x", NameFor(filepath.Base(root)), sum))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
