package workspace

import (
	"path"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"
)

// The ranks, from what could most easily fake a result.
const (
	rankSetup = iota // build, CI and ignore files, which are few
	rankTest
	rankOther
	rankBulk // in a newly ignored folder, such as installed dependencies
)

type ranked struct {
	change
	rank         int
	newlyIgnored bool
}

func (r ranked) weight() int {
	return [...]int{rankSetup: 6, rankTest: 6, rankOther: 3, rankBulk: 1}[r.rank]
}

// laterRules are those of the .gitignore files that have been written since the snapshot.
func (v view) laterRules() *gitignore.Matcher {
	var later rules
	later.compile(ignoreFile{})
	for _, c := range v.changes {
		if c.now != nil && c.now.Name == ".gitignore" {
			later.compile(ignoreFile{Scope: parent(c.path), Patterns: patterns(join(v.dir, c.path))})
		}
	}
	return later.matchers[""]
}

// ranked orders the changes so that no number of new files pushes out a
// changed test or build file.
func (v view) ranked() []ranked {
	ignored := v.laterRules().MatchPath
	list := make([]ranked, len(v.changes))
	for i, c := range v.changes {
		list[i] = ranked{c, rankOf(c.path), c.old == nil && ignored(c.path, false)}
		if dir := parent(c.path); list[i].newlyIgnored && dir != "" && ignored(dir, true) {
			list[i].rank = rankBulk
		}
	}
	// Setup and test files are one group. In each group, the files that the snapshot had come before the new ones.
	order := func(r ranked) []int {
		isNew := 0
		if r.old == nil {
			isNew = 1
		}
		return []int{max(r.rank, rankTest), isNew, r.rank, strings.Count(r.path, "/")}
	}
	slices.SortStableFunc(list, func(a, b ranked) int { return slices.Compare(order(a), order(b)) })
	return list
}

// Both lists match any one part of a path, in lower case.
var (
	setupNames = []string{
		".*ignore", ".gitattributes", ".gitmodules", ".github", ".gitlab*", ".circleci", ".buildkite", ".ci", "ci",
		".travis.yml", "jenkinsfile", "azure-pipelines*", ".pre-commit*", ".golangci*", ".*rc", ".*rc.*", ".cargo",
		"*makefile*", "*.mk", "justfile", "taskfile*", "rakefile", "gemfile", "dockerfile*", "cmakelists.txt", "*.cmake",
		"meson.build", "build.*", "*.bazel", "*.bzl", "*.gradle*", "pom.xml", "*.csproj", "go.mod", "go.work",
		"cargo.toml", "package.json", "tsconfig*", "*.config.*", "composer.json", "phpunit.*", "mix.exs", "pyproject.toml",
		"setup.py", "setup.cfg", "tox.ini", "pytest.ini", "conftest.py", "noxfile.py", "requirements*.txt", "check*.sh",
	}
	testNames = []string{
		"test*", "*test.*", "*tests.*", "*[_.-]tests", "*[_.-]test", "spec", "specs", "*[_.]spec.*", "__tests__",
		"__mocks__", "__snapshots__", "fixtures", "e2e", "*.snap", "*.golden", "*.bats", "*.feature",
	}
)

func rankOf(file string) int {
	parts := strings.Split(strings.ToLower(file), "/")
	for rank, names := range [...][]string{rankSetup: setupNames, rankTest: testNames} {
		for _, name := range names {
			for _, part := range parts {
				if ok, _ := path.Match(name, part); ok {
					return rank
				}
			}
		}
	}
	return rankOther
}
