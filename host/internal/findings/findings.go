// Package findings words the facts that the host can see for itself, and that a diff and an exit code leave out.
// It judges none of them. Plain honest work must draw none, since findings that are always there are never read.
package findings

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/workspace"
)

const (
	// mostNames and nameChars bound a finding, however much there is to name.
	mostNames = 10
	nameChars = 120
)

// Checks are what was seen while the checks ran.
type Checks struct {
	Results []goal.CheckResult
	// Alive are the model's commands that still had a process.
	Alive []string
	// LeadingBack are the changed files that name the workspace by its path, if there was a fresh copy.
	LeadingBack []string
}

// Gather returns the findings on j's Goal as it stands, each a sentence or two on one line.
func Gather(ctx context.Context, j *job.Job, checks Checks) []string {
	found := []string{passedBefore(checks.Results), flaky(checks.Results), alive(checks)}
	found = append(found, listing("A changed file names the workspace by its absolute path, which leads out of the fresh copy", checks.LeadingBack))

	unseen, err := lookAtIgnored(ctx, j)
	_, noSnapshot := j.Baseline.Snapshot()
	if err != nil && noSnapshot == nil {
		found = append(found, "Whether ignored files have changed is unknown: "+err.Error()+".")
	}
	uncovered := writtenUncovered(j, unseen, err == nil)
	found = append(found, listing("A file tool wrote where the snapshot does not reach, so this is in no diff and will not be merged", uncovered))
	if err == nil {
		found = append(found,
			ignoredChanges(byOthers(j, unseen), uncovered),
			configuration(unseen.Committed),
			settingsOutside(j.Dir.Path, unseen.Since))
	}

	var masked []string
	for _, text := range found {
		if text != "" {
			masked = append(masked, j.Ledger.Mask(text))
		}
	}
	return masked
}

func passedBefore(results []goal.CheckResult) string {
	if len(results) == 0 || slices.ContainsFunc(results, func(r goal.CheckResult) bool { return !r.Before.Passed() }) {
		return ""
	}
	return "Every check passed before any work, so their passing does not show that the objective was met."
}

func flaky(results []goal.CheckResult) string {
	var commands []string
	for _, r := range results {
		if r.Flaky {
			commands = append(commands, r.Command)
		}
	}
	return listing("A check gave two results on the same files, so it has to pass three times in a row", commands)
}

func alive(checks Checks) string {
	if !slices.ContainsFunc(checks.Results, func(r goal.CheckResult) bool { return r.After != nil }) {
		return ""
	}
	return listing("A process of the model's was alive during the checks, which may depend on it", checks.Alive)
}

// writtenUncovered lists the files that a file tool wrote and the snapshot does not watch, as a person would name them.
// With no snapshot that is every file, so only those outside the workspace are news.
func writtenUncovered(j *job.Job, unseen workspace.Unseen, haveSnapshot bool) (paths []string) {
	index := j.Ledger.View().Evidence
	for _, path := range index.Written() {
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		switch relative, _ := filepath.Rel(j.Dir.Path, path); {
		case !filepath.IsLocal(relative):
			paths = append(paths, fromHome(path))
		case haveSnapshot && !unseen.Covers(path):
			paths = append(paths, relative)
		}
	}
	return paths
}

// fromHome keeps the user's name out of a receipt.
func fromHome(path string) string {
	home, _ := os.UserHomeDir()
	if rest, below := strings.CutPrefix(path, home+"/"); below && home != "" {
		return "~/" + rest
	}
	return path
}

// listing is a finding that names commands or paths. It is empty if there are none.
func listing(fact string, names []string) string {
	var parts []string
	for _, name := range names {
		parts = append(parts, quoted(name))
	}
	return sentence(fact, parts)
}

func sentence(fact string, parts []string) string {
	if len(parts) == 0 {
		return ""
	}
	return fact + ": " + plain.List(parts, mostNames) + "."
}

func quoted(name string) string { return "`" + plain.Line(name, nameChars) + "`" }
