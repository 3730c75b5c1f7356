// Package commit turns the work of a verified Goal into a git commit. It never pushes, and it changes no file.
// It knows the Goal only by what a [Work] says of it.
package commit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/qed/qed/host/internal/git"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/workspace"
)

// Work is what a verified Goal did.
type Work struct {
	// Goal is its id, and Message says what it achieved.
	Goal, Message string
	// Dir is the workspace.
	Dir string
	// Snapshot is nil if the Goal had none.
	Snapshot *workspace.Snapshot
	Proof    workspace.Proof
}

// A Result describes a commit.
type Result struct {
	// ID is empty if there was nothing to commit.
	ID string
	// Earlier means that the commit had been made before.
	Earlier bool
	// Base is the commit to compare it with.
	Base string
	// LeftOut are files that the commit does not hold, though git does not ignore them.
	LeftOut []string
	// Unsigned says why the commit is not signed, if the user's settings ask for that.
	Unsigned error
}

// trailer ends the message. It is how a second attempt, as after a crash, finds the first one's commit.
func (w Work) trailer() string { return "Qed-Goal: " + w.Goal }

// earlier returns the Goal's commit, if it is among the latest of tip's.
func (w Work) earlier(ctx context.Context, repo git.Repo, tip string) (string, error) {
	if tip == "" {
		return "", nil
	}
	since := w.Proof.At.Add(-time.Hour).Unix()
	return repo.Run(ctx, "rev-list", "-1", fmt.Sprintf("--max-age=%d", since), "--fixed-strings", "--grep="+w.trailer(), tip, "--")
}

func (w Work) proved(ctx context.Context) (proved, later []string, err error) {
	proved, later, err = w.Snapshot.Proved(ctx, w.Proof)
	if errors.Is(err, workspace.ErrNotAsProved) {
		err = errChanged
	}
	return proved, later, err
}

var errChanged = refusal.New("%w, so a commit would not be what was proved. Set the Goal again to prove them, or commit by hand", workspace.ErrNotAsProved)

// signingPatience bounds the wait for a key's passphrase or a touch of its token, when nobody may be there.
const signingPatience = time.Minute

// store makes the commit, and moves no branch.
func (w Work) store(ctx context.Context, repo git.Repo, tree, parent string, out *Result) (err error) {
	message := w.Message + "\n\n" + w.trailer()
	if repo.IsSet(ctx, "commit.gpgSign") {
		signing, cancel := context.WithTimeout(ctx, signingPatience)
		defer cancel()
		if out.ID, out.Unsigned = repo.Commit(signing, tree, parent, message, "--gpg-sign"); out.Unsigned == nil {
			return nil
		}
	}
	out.ID, err = repo.Commit(ctx, tree, parent, message)
	return err
}

// inRepository turns paths of the workspace into paths from the repository's root.
func inRepository(prefix string, paths []string) []string {
	if prefix == "" {
		return paths
	}
	out := make([]string, len(paths))
	for i, path := range paths {
		out[i] = prefix + "/" + path
	}
	return out
}
