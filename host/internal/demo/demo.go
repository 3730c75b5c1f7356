// Package demo holds the project, the script and the words of `qed demo`. It runs no Goal itself.
package demo

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/qed/qed/host/internal/git"
	"github.com/qed/qed/host/internal/plain"
)

// Worktree names the worktree, and so the branch, that the Goal runs in.
const Worktree = "leap-years"

// ReceiptIntroduction stands before the receipt, which ends the demo.
const ReceiptIntroduction = "\nLast, the receipt: the Markdown that /goal report prints for a pull request.\n\n"

var (
	//go:embed project
	project embed.FS
	//go:embed script.json
	script []byte
)

// A Demo is a temp folder with a failing project in it.
type Demo struct {
	root    string
	Project string
	// Model is the value for --model.
	Model    string
	Scripted bool
	// Home stands in for the user's own when the model is scripted.
	Home string
	// InRepository is false where git is missing. The Goal then runs in the folder itself.
	InRepository bool
}

// Create lays out a demo for the given model, or for the scripted one if that is empty.
func Create(model string) (*Demo, error) {
	root, err := os.MkdirTemp("", "qed-demo-")
	if err == nil {
		root, err = filepath.Abs(root)
	}
	if err != nil {
		return nil, err
	}
	d := &Demo{root: root, Project: filepath.Join(root, "project"), Model: model, Scripted: model == ""}
	files, err := fs.Sub(project, "project")
	if err == nil {
		err = os.CopyFS(d.Project, files)
	}
	if err == nil && d.Scripted {
		path := filepath.Join(root, "script.json")
		d.Model, d.Home = "replay:"+path, filepath.Join(root, "home")
		err = errors.Join(os.WriteFile(path, script, 0o600), os.Mkdir(d.Home, 0o700))
	}
	if err != nil {
		return nil, errors.Join(err, d.Remove())
	}
	return d, nil
}

// Commit makes the project a repository, unless git is missing.
func (d *Demo) Commit(ctx context.Context) error {
	for _, args := range [][]string{
		{"init", "--quiet"},
		{"config", "user.name", "qed demo"},
		{"config", "user.email", "demo@example.invalid"},
		{"config", "commit.gpgSign", "false"},
		{"add", "."},
		{"commit", "--quiet", "--message", "Tell leap years"},
	} {
		err := git.Repo{Dir: d.Project}.Do(ctx, args...)
		if errors.Is(err, git.ErrMissing) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	d.InRepository = true
	return nil
}

// Prompt sets the demo's Goal.
func (d *Demo) Prompt() string {
	options := "--check 'sh test.sh' --protect test.sh"
	if d.InRepository {
		options += " --fresh"
	}
	return "/goal " + options + " fix leap.sh so that the tests pass"
}

// Remove deletes a demo that never ran. One that did is left for the user to look at.
func (d *Demo) Remove() error { return os.RemoveAll(d.root) }

// Introduction is what to say before the Goal runs.
func (d *Demo) Introduction() string {
	cast := `The model is ` + d.Model + `.
It can only propose that it is done: qed runs the check itself, and then a
verifier judges the evidence.`
	if d.Scripted {
		cast = `The worker and the verifier are a scripted model, which needs no key and no
network. The tools, the check and the journal are real. Watch the model take a
shortcut that passes the check, and qed turn it down.`
	}
	return paragraphs("Here is a small project whose tests fail, because of a bug in leap.sh:\n  "+d.Project, cast, "> "+d.Prompt()) + "\n"
}

// Conclusion is what to say afterwards.
func (d *Demo) Conclusion(complete bool) string {
	const own = "  qed --model MODEL         in a project of your own, and then type\n  /goal --check 'make test' make the tests pass"
	switch {
	case !complete:
		return "\n" + paragraphs("The Goal is not complete; the reason is above. The demo's files are in\n  "+d.root)
	case !d.Scripted:
		return "\n" + paragraphs("The project is in "+d.Project, "Try next:\n"+own)
	}
	return "\n" + paragraphs(
		`The shortcut passed the check, but qed saw that a test no longer ran. Only the
honest fix reached the verifier. The project and the journal are in
  `+d.root,
		"Try next, with a MODEL such as ollama:qwen3:8b, or openai:NAME and OPENAI_API_KEY:\n"+
			"  qed demo --model MODEL    the same Goal with a real model\n"+own)
}

func paragraphs(texts ...string) string { return plain.Safe(strings.Join(texts, "\n\n")) + "\n" }
