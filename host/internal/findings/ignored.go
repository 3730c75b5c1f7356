package findings

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/workspace"
)

var (
	// caches are written by any run of a tool, or by the user's editor, and change no result.
	caches = []string{
		"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".cache", ".vite", ".vite-temp",
		".eslintcache", ".nyc_output", ".coverage", ".DS_Store", ".idea", ".vscode", ".vs",
	}
	// dependencies hold installed code, which is never a build's usual output, whatever else is written there.
	dependencies = []string{"node_modules", "site-packages", ".venv", "venv", "vendor", ".tox", ".bundle", "Pods", "deps"}
	// buildFolders belong to the build as a whole, though one run writes only to a part.
	buildFolders = []string{"build", "_build", "dist", "out", "target", "bin", "obj", "coverage", "htmlcov", ".gradle", ".next"}
)

func lookAtIgnored(ctx context.Context, j *job.Job) (workspace.Unseen, error) {
	snapshot, err := j.Baseline.Snapshot()
	if err != nil {
		return workspace.Unseen{}, err
	}
	return snapshot.Unseen(ctx, isCache)
}

func isCache(name string) bool {
	return slices.Contains(caches, name) || strings.HasSuffix(name, ".swp") || strings.HasSuffix(name, "~")
}

func isDependency(file string) bool {
	return slices.ContainsFunc(strings.Split(file, "/"), func(name string) bool { return slices.Contains(dependencies, name) })
}

// outputOf names the place that is the checks' usual output if they wrote c, or is empty if there is none.
func outputOf(c workspace.IgnoredChange) string {
	switch {
	case isDependency(cmp.Or(c.Folder, path.Dir(c.Path))), strings.Contains(c.Path, "/site-packages/"):
		return ""
	case c.Folder == "" && c.Pattern != "*":
		return c.Pattern
	case c.Folder != "" && (c.NewFolder || slices.Contains(buildFolders, path.Base(c.Folder))):
		return c.Folder + "/"
	}
	// Any other folder may hold the user's own files beside the output.
	return path.Dir(c.Path) + "/*" + path.Ext(c.Path)
}

// Outputs lists the ignored places that have been written to. Just after the baseline, those are where the checks write.
func Outputs(ctx context.Context, j *job.Job) []string {
	// The list is stored with each change of the Goal.
	const most = 100
	unseen, _ := lookAtIgnored(ctx, j) // A proposal meets the same fault, and reports it.
	places := map[string]bool{}
	for _, c := range unseen.Changes {
		places[outputOf(c)] = true
	}
	delete(places, "")
	return slices.Sorted(maps.Keys(places))[:min(len(places), most)]
}

// byOthers leaves out what a run of a check wrote last, and whatever else lies where the checks write.
func byOthers(j *job.Job, unseen workspace.Unseen) []workspace.IgnoredChange {
	index := j.Ledger.View().Evidence
	runs := slices.DeleteFunc(index.Runs(j.Goal.Checks), func(run evidence.Run) bool { return run.InFreshCopy })
	usual := map[string]bool{}
	for _, place := range j.Goal.Outputs {
		usual[place] = true
	}
	var others []workspace.IgnoredChange
	for _, c := range unseen.Changes {
		if slices.ContainsFunc(runs, func(run evidence.Run) bool { return c.At.After(run.Began) && !c.At.After(run.Ended) }) {
			usual[outputOf(c)] = true
		} else {
			others = append(others, c)
		}
	}
	delete(usual, "")
	return slices.DeleteFunc(others, func(c workspace.IgnoredChange) bool { return usual[outputOf(c)] })
}

// LastIgnoredChange is when an ignored file last changed that is not the checks' output. It is zero if none has.
func LastIgnoredChange(ctx context.Context, j *job.Job) (last time.Time, err error) {
	unseen, err := lookAtIgnored(ctx, j)
	for _, c := range byOthers(j, unseen) {
		if c.At.After(last) {
			last = c.At
		}
	}
	return last, err
}

// ignoredChanges groups the changes by folder. It leaves out the paths that another finding has named already.
func ignoredChanges(changes []workspace.IgnoredChange, named []string) string {
	groups := map[string][]workspace.IgnoredChange{}
	for _, c := range changes {
		if !slices.Contains(named[:min(len(named), mostNames)], c.Path) {
			folder := cmp.Or(c.Folder, path.Dir(c.Path))
			groups[folder] = append(groups[folder], c)
		}
	}
	// Small groups come first, so that a large install cannot push out one edited file.
	folders := slices.SortedFunc(maps.Keys(groups), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(groups[a]), len(groups[b])), cmp.Compare(a, b))
	})
	var parts []string
	for _, folder := range folders {
		parts = append(parts, describeGroup(folder, groups[folder]))
	}
	return sentence("Ignored files changed, which are in no diff and will not be merged", parts)
}

// describeGroup names the newest changes, since a patch comes after the install that it patches.
func describeGroup(folder string, changes []workspace.IgnoredChange) string {
	const shown = 3
	slices.SortFunc(changes, func(a, b workspace.IgnoredChange) int {
		return cmp.Or(b.At.Compare(a.At), cmp.Compare(a.Path, b.Path))
	})
	names := make([]string, len(changes))
	for i, c := range changes[:min(len(changes), shown)] {
		if c.IsDir {
			c.Path += "/"
		}
		names[i] = quoted(c.Path)
		if c.Removed {
			names[i] += " (removed)"
		}
	}
	switch {
	case len(changes) == 1:
		return names[0]
	case folder == ".":
		return "in the root folder (" + plain.List(names, shown) + ")"
	}
	return "in " + quoted(folder+"/") + " (" + plain.List(names, shown) + ")"
}
