// Package git runs git, on one of the user's repositories or on one of qed's own.
// It knows nothing of what the commands are for.
//
// The model may have written any file of a working tree, and qed runs outside the sandbox. So no command here runs a
// hook or a file system monitor, either of which can be a script in that tree.
package git

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/fspath"
)

// A Repo says where git runs.
type Repo struct {
	// Dir is the folder that commands run in.
	Dir string
	// GitDir, if set, is the repository, and Dir is the root of its working tree. Git then never reads Dir/.git.
	GitDir string
	// Env is added to the environment.
	Env []string
	// Isolated keeps all of the user's GIT_ variables from the commands, which then see only those in Env.
	Isolated bool
	// Lock, if set, is inherited by each command. A command that outlives a killed qed thus keeps the lock until it ends.
	Lock *os.File
}

// With returns r with further variables.
func (r Repo) With(env ...string) Repo {
	r.Env = slices.Concat(r.Env, env)
	return r
}

// Run returns what a command prints, less the last line feed.
func (r Repo) Run(ctx context.Context, args ...string) (string, error) {
	out, err := r.Feed(ctx, "", args...)
	return strings.TrimSuffix(out, "\n"), err
}

// Do runs a command for its effect.
func (r Repo) Do(ctx context.Context, args ...string) error {
	_, err := r.Feed(ctx, "", args...)
	return err
}

// List returns the entries that a command prints with -z.
func (r Repo) List(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.Feed(ctx, "", args...)
	return strings.FieldsFunc(out, func(c rune) bool { return c == 0 }), err
}

// Missing returns those of the objects with these ids that the repository lacks.
func (r Repo) Missing(ctx context.Context, ids []string) (missing []string, err error) {
	out, err := r.Feed(ctx, strings.Join(ids, "\n"), "cat-file", "--buffer", "--batch-check=%(objectname)")
	for line := range strings.Lines(out) {
		if id, ok := strings.CutSuffix(line, " missing\n"); ok {
			missing = append(missing, id)
		}
	}
	return missing, err
}

// Resolve returns the id of a revision, or "" if there is no such revision.
func (r Repo) Resolve(ctx context.Context, revision string) string {
	id, _ := r.Run(ctx, "rev-parse", "--quiet", "--verify", revision)
	return id
}

// IsSet reports whether a setting is true.
func (r Repo) IsSet(ctx context.Context, key string) bool {
	value, _ := r.Run(ctx, "config", "--type=bool", key)
	return value == "true"
}

// Path returns where the repository keeps one of its own files, such as "index".
func (r Repo) Path(ctx context.Context, name string) (string, error) {
	path, err := r.Run(ctx, "rev-parse", "--git-path", name)
	return fspath.Absolute(r.Dir, path), err
}

// A Checkout is a working tree, seen from a folder in it.
type Checkout struct {
	// Root is its top folder, and Common is the repository that all its worktrees share.
	Root, Common string
	// Prefix is the folder's path below Root, or "".
	Prefix string
}

// Find describes the working tree that holds dir.
func Find(ctx context.Context, dir string) (Checkout, error) {
	out, err := Repo{Dir: dir}.Run(ctx, "rev-parse", "--show-toplevel", "--git-common-dir", "--show-prefix")
	if err != nil {
		return Checkout{}, err
	}
	lines := strings.Split(out, "\n")
	if len(lines) != 3 {
		return Checkout{}, errors.New("the repository's path has a line feed in it")
	}
	return Checkout{Root: lines[0], Common: fspath.Absolute(dir, lines[1]), Prefix: strings.TrimSuffix(lines[2], "/")}, nil
}
