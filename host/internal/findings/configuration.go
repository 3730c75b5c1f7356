package findings

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/workspace"
)

// The patterns are matched against names in lower case.
var (
	configurationFiles = []string{
		// Builds, and the scripts that run checks.
		"makefile", "gnumakefile", "makefile.*", "*.mk", "justfile", "taskfile.y*ml", "rakefile", "cmakelists.txt", "*.cmake",
		"meson.build", "*.bazel", "*.bzl", ".bazelrc", "build.sh", "check.sh", "test.sh", "run[-_]test*.sh", "runtests.*", "dockerfile*",
		".gitlab-ci.yml", ".travis.yml", "jenkinsfile", "azure-pipelines*", ".pre-commit-config.yaml", ".gitattributes", ".gitmodules",
		// Go and Rust.
		"go.mod", "go.work", ".golangci.*", "cargo.toml", "build.rs", "rust-toolchain*", "*clippy.toml", "*rustfmt.toml",
		// JavaScript.
		"package.json", "deno.json*", "[jt]sconfig*.json", "*.config.[jt]s", "*.config.[cm][jt]s", "*.config.json", "*.setup.[jt]s",
		".*rc", ".*rc.*", ".eslintignore", ".prettierignore", "biome.json*", "pnpm-workspace.yaml",
		// Python.
		"pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", ".pytest.ini", "conftest.py", "noxfile.py", "requirements*.txt",
		"sitecustomize.py", "usercustomize.py", "*mypy.ini", "*ruff.toml", ".flake8", "pyrightconfig.json",
		// Other languages.
		"pom.xml", "*.gradle", "*.gradle.kts", "gradle.properties", "*.csproj", "*.runsettings", "gemfile", ".rspec", ".rubocop.yml",
		"composer.json", "phpunit.xml*", "mix.exs",
		// The data that tests compare with.
		"*.snap", "*.golden",
	}
	configurationFolders = []string{
		".github", ".circleci", ".buildkite", ".ci", ".cargo", "testdata", "fixtures", "__fixtures__", "__snapshots__", "__mocks__",
	}
)

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

func configures(file string) bool {
	names := strings.Split(strings.ToLower(file), "/")
	inFolder := slices.ContainsFunc(names[:len(names)-1], func(name string) bool { return slices.Contains(configurationFolders, name) })
	return !isDependency(file) && (inFolder || matchesAny(configurationFiles, names[len(names)-1]))
}

func configuration(changed []workspace.File) string {
	changed = slices.DeleteFunc(slices.Clone(changed), func(f workspace.File) bool { return !configures(f.Path) })
	// The files nearest the root govern the most.
	slices.SortStableFunc(changed, func(a, b workspace.File) int {
		return cmp.Compare(strings.Count(a.Path, "/"), strings.Count(b.Path, "/"))
	})
	var parts []string
	for _, f := range changed {
		parts = append(parts, quoted(f.Path)+" ("+string(f.Status)+")")
	}
	return sentence("Files that configure a check, a build or the tests' data changed", parts)
}

// settingsOutside covers the settings that tools read from beyond the workspace, and that a fresh copy would read too.
func settingsOutside(dir string, since time.Time) string {
	var changed []string
	for _, file := range slices.Concat(personalSettings(), settingsAbove(dir)) {
		if workspace.ChangedAfter(file, since) && !slices.Contains(changed, fromHome(file)) {
			changed = append(changed, fromHome(file))
		}
	}
	return listing("Settings of a build or test tool changed outside the workspace, and will not be merged", changed)
}

func personalSettings() []string {
	home, _ := os.UserHomeDir()
	config, _ := os.UserConfigDir()
	files := []string{
		cmp.Or(os.Getenv("GOENV"), filepath.Join(config, "go/env")),
		filepath.Join(cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(home, ".cargo")), "config.toml"),
		filepath.Join(config, "pip/pip.conf"), filepath.Join(config, "uv/uv.toml"), os.Getenv("BASH_ENV"),
	}
	for _, name := range []string{".npmrc", ".yarnrc", ".yarnrc.yml", ".node_modules", ".rspec", ".gradle/gradle.properties", ".m2/settings.xml"} {
		files = append(files, filepath.Join(home, name))
	}
	// Python runs code from here at each start.
	sites, _ := filepath.Glob(filepath.Join(home, ".local/lib/python*/site-packages"))
	return append(files, sites...)
}

// settingsAbove are those that tools look for in each folder on the way to the root.
func settingsAbove(dir string) (files []string) {
	for above := filepath.Dir(dir); above != dir; dir, above = above, filepath.Dir(above) {
		for _, name := range []string{"go.work", "package.json", "node_modules", "pytest.ini", "conftest.py", "pyproject.toml", ".cargo/config.toml"} {
			files = append(files, filepath.Join(above, name))
		}
	}
	return files
}
