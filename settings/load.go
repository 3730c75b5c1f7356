package settings

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const (
	fileName   = "settings.json"
	systemFile = "/etc/qed/" + fileName
)

// Options are what the command line says.
type Options struct {
	// Workspace is the current folder when empty.
	Workspace string
	// ProjectOf, if set, returns the project that a workspace belongs to. Without it each workspace is its own.
	ProjectOf func(home, workspace string) string
	// Trust trusts the workspace for this run only.
	Trust               bool
	Model, ApprovalMode string
	Effort              string
	// CheckRule, if set, says what is wrong with a permission rule.
	CheckRule func(rule string) error
	// Installed, if set, reports whether a plugin of that name is installed, which makes it a provider without an entry.
	Installed func(s *Settings, name string) bool
}

// A layer is what one source sets: checked values under dotted keys.
type layer struct {
	source Source
	values map[string]any
}

// Load reads the settings files and the process's environment. It writes nothing.
// Every error is one that the user can mend.
func Load(o Options) (*Settings, error) {
	s := &Settings{checkRule: o.CheckRule, installed: o.Installed, layers: []layer{defaults()}}
	var err error
	if s.Home, err = absolute(cmp.Or(os.Getenv("QED_HOME"), "~/.qed"), ""); err != nil {
		return nil, err
	}
	if s.Workspace, err = filepath.Abs(o.Workspace); err == nil {
		s.Workspace, err = filepath.EvalSymlinks(s.Workspace)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the workspace: %w", err)
	}
	s.Project = s.Workspace
	if o.ProjectOf != nil {
		s.Project = o.ProjectOf(s.Home, s.Workspace)
	}
	if s.projects, err = readProjects(s.projectsFile()); err != nil {
		return nil, err
	}
	s.Trusted = o.Trust || s.projects.trusts(s.Project, s.Workspace)
	if err := s.addFiles(); err != nil {
		return nil, err
	}
	if err := s.addOverrides(o); err != nil {
		return nil, err
	}
	if err := s.merge(); err != nil {
		return nil, err
	}
	return s, nil
}

// absolute expands a leading ~, and takes a relative path from dir (the current folder when empty).
func absolute(path, dir string) (string, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot find %s because HOME is not set; set HOME, or give a full path (for ~/.qed, in QED_HOME)", path)
		}
		path = home + path[1:]
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return filepath.Abs(path)
}

func (s *Settings) userFile() string { return filepath.Join(s.Home, fileName) }

func (s *Settings) addFiles() error {
	// Without a home folder there is no such file, and the empty path reads as a missing one.
	qwenFile, _ := absolute("~/.qwen/"+fileName, "")
	system := systemFile
	if _, err := os.Lstat(system); missing(err) {
		if system = os.Getenv("QED_SYSTEM_SETTINGS"); system != "" {
			if system, err = absolute(system, ""); err != nil {
				return err
			}
		}
	}
	s.borrowServers(qwenFile)
	for _, f := range []struct {
		scope, path string
		foreign     bool
	}{
		{scopeUser, qwenFile, true},
		{scopeUser, s.userFile(), false},
		{scopeWorkspace, s.projectsOwn(".qwen"), true},
		{scopeWorkspace, filepath.Join(s.Workspace, ".qwen", fileName), true},
		{scopeWorkspace, s.projectsOwn(".qed"), false},
		{scopeWorkspace, filepath.Join(s.Workspace, ".qed", fileName), false},
		{scopeSystem, system, false},
	} {
		if _, err := os.Stat(f.path); missing(err) {
			continue
		}
		if f.scope == scopeWorkspace && (sameFile(f.path, s.userFile()) || sameFile(f.path, qwenFile)) {
			continue
		}
		if f.scope == scopeWorkspace && !s.Trusted {
			s.warnUntrusted(f.path)
			continue
		}
		if err := s.addFile(Source{f.scope, f.path}, f.foreign); err != nil {
			return err
		}
	}
	ofProject, ofWorkspace := s.entries()
	if allow := distinct(slices.Concat(ofProject.Allow, ofWorkspace.Allow)); len(allow) > 0 {
		if _, err := firstBadRule(allow, s.checkRule); err != nil {
			return fmt.Errorf("%s: allow: %w", s.projectsFile(), err)
		}
		s.addAllowed(allow...)
	}
	return nil
}

// projectsOwn is the settings file in a folder of the main checkout, or "" if the workspace has the very same one.
// A file that is not committed is in no worktree, and its rules must hold there too.
func (s *Settings) projectsOwn(folder string) string {
	if s.Project == s.Workspace {
		return ""
	}
	path := filepath.Join(s.Project, folder, fileName)
	theirs, err := readFile(path)
	ours, ourErr := readFile(filepath.Join(s.Workspace, folder, fileName))
	if err == nil && ourErr == nil && bytes.Equal(theirs.raw, ours.raw) {
		return ""
	}
	return path
}

func (s *Settings) warnUntrusted(path string) {
	s.warn("%s: skipped because this workspace is not trusted; run `qed trust`, or pass --trust", path)
}

func (s *Settings) addFile(source Source, foreign bool) error {
	f, err := readFile(source.Name)
	if err != nil {
		return err
	}
	c := checker{file: f, scope: source.Scope, foreign: foreign, checkRule: s.checkRule}
	if err := c.check(); err != nil {
		return err
	}
	s.Warnings = append(s.Warnings, c.warnings...)
	s.layers = append(s.layers, layer{source, c.values})
	return nil
}

func (s *Settings) addAllowed(rules ...string) {
	s.layers = append(s.layers, layer{Source{scopeUser, s.projectsFile()}, map[string]any{keyAllow: rules}})
}

// addOverrides adds a layer for each variable and flag that is set.
func (s *Settings) addOverrides(o Options) error {
	for _, given := range []struct{ name, key, flag string }{
		{name: "OPENAI_MODEL", key: keyModel},
		{name: "OPENAI_BASE_URL", key: "providers.openai.baseUrl"},
		{name: "ANTHROPIC_BASE_URL", key: "providers.anthropic.baseUrl"},
		{"--model", keyModel, o.Model},
		{"--effort", keyEffort, o.Effort},
		{"--approval-mode", keyApprovalMode, o.ApprovalMode},
	} {
		source, typed := Source{scopeFlag, given.name}, given.flag
		if !strings.HasPrefix(given.name, "--") {
			source, typed = Source{scopeEnvironment, given.name}, strings.TrimSpace(os.Getenv(given.name))
		}
		if typed == "" {
			continue
		}
		value, err := lookup(given.key).kind.read(hujson.Value{Value: hujson.String(typed)})
		if err != nil {
			return fmt.Errorf("%s %w", given.name, err)
		}
		if lock, ok := s.lock(given.key); !ok {
			s.layers = append(s.layers, layer{source, map[string]any{given.key: value}})
		} else if lock.values[given.key] != value {
			s.warn("ignored %s: %s is fixed by %s", given.name, given.key, lock.source.Name)
		}
	}
	return nil
}

// Locked reports whether system scope has fixed a key that only user and system scope can set.
func (s *Settings) Locked(key string) bool {
	_, ok := s.lock(key)
	return ok
}

func (s *Settings) lock(key string) (layer, bool) {
	i := slices.IndexFunc(s.layers, func(l layer) bool { return l.source.Scope == scopeSystem && l.values[key] != nil })
	if i < 0 || !lookup(key).is(restricted) {
		return layer{}, false
	}
	return s.layers[i], true
}

func (s *Settings) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// blame names the source of a value in an error about it.
func blame(source Source, key string, err error) error {
	return fmt.Errorf("%s: %s: %w", source.Name, key, err)
}
