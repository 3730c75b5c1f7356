package settings

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

const projectsVersion = 1

// projects is the stored record of what the user has decided about each folder. It lives under
// $QED_HOME, so that nothing a repository holds can speak for the user.
type projects struct {
	Version int `json:"version"`
	// Folders is keyed by absolute path, with links resolved.
	Folders map[string]project `json:"folders"`
}

type project struct {
	// Trusted is nil until the user has answered.
	Trusted *bool    `json:"trusted,omitempty"`
	Allow   []string `json:"allow,omitempty"`
	// Servers holds the digest of each approved MCP entry; the entry itself may hold secrets.
	Servers map[string]string `json:"mcpServers,omitempty"`
}

func (s *Settings) projectsFile() string { return filepath.Join(s.Home, "projects.json") }

func readProjects(path string) (projects, error) {
	var p projects
	data, err := os.ReadFile(path)
	if missing(err) {
		return projects{Version: projectsVersion}, nil
	}
	if err != nil {
		return p, fmt.Errorf("cannot read the record of trusted folders: %w", err)
	}
	err = json.Unmarshal(data, &p)
	switch {
	case p.Version > projectsVersion:
		return p, fmt.Errorf("%s has version %d, and this qed reads version %d; upgrade qed", path, p.Version, projectsVersion)
	case err != nil:
		return p, fmt.Errorf("%s is damaged (%w); mend it, or delete it to forget trust and approvals", path, err)
	case p.Version != projectsVersion:
		return p, fmt.Errorf("%s has no version; mend it, or delete it to forget trust and approvals", path)
	}
	return p, nil
}

// nearestAnswer is the one given for the folder, or else for the nearest one above it. It is nil if there is none.
func (p projects) nearestAnswer(folder string) *bool {
	if answer := p.Folders[folder].Trusted; answer != nil || folder == filepath.Dir(folder) {
		return answer
	}
	return p.nearestAnswer(filepath.Dir(folder))
}

// trusts follows the answer for the project. Earlier releases stored a worktree's answer under its own path,
// so one for that very path comes first, and one for a folder around it comes last.
func (p projects) trusts(project, workspace string) bool {
	answer := cmp.Or(p.Folders[workspace].Trusted, p.nearestAnswer(project), p.nearestAnswer(workspace))
	return answer != nil && *answer
}

// entries are the project's entry and the workspace's. They are the same one outside a worktree.
func (s *Settings) entries() (ofProject, ofWorkspace project) {
	return s.projects.Folders[s.Project], s.projects.Folders[s.Workspace]
}

// record changes this project's entry in the file as it is now, which another process may have written.
func (s *Settings) record(change func(all projects, entry *project)) error {
	return s.exclusively(func() error {
		all, err := readProjects(s.projectsFile())
		if err != nil {
			return err
		}
		if all.Folders == nil {
			all.Folders = map[string]project{}
		}
		entry := all.Folders[s.Project]
		change(all, &entry)
		all.Folders[s.Project] = entry
		if entry.Trusted == nil && len(entry.Allow)+len(entry.Servers) == 0 {
			delete(all.Folders, s.Project)
		}
		data, err := json.MarshalIndent(all, "", "  ")
		if err == nil {
			err = replaceFile(s.projectsFile(), append(data, '\n'))
		}
		if err == nil {
			s.projects = all
		}
		return err
	})
}

func (s *Settings) answer(choose func(inherited bool) *bool) error {
	err := s.record(func(all projects, entry *project) {
		for _, folder := range []string{s.Project, s.Workspace} {
			if old, ok := all.Folders[folder]; ok {
				old.Trusted = nil
				all.Folders[folder] = old
			}
		}
		entry.Trusted = choose(all.trusts(s.Project, s.Workspace))
	})
	if err == nil {
		s.Trusted = s.projects.trusts(s.Project, s.Workspace)
	}
	return err
}

// Trust stores that the project and everything below it is trusted. The workspace's own settings
// come with the next [Load].
func (s *Settings) Trust() error { return s.answer(func(bool) *bool { return new(true) }) }

// Distrust stores that the user declined to trust the workspace, so that they are not asked again.
func (s *Settings) Distrust() error { return s.answer(func(bool) *bool { return new(false) }) }

// Untrust forgets the answer for the workspace. Inside a trusted folder it stores a refusal instead,
// so the workspace is never trusted afterwards.
func (s *Settings) Untrust() error {
	return s.answer(func(inherited bool) *bool {
		if inherited {
			return new(false)
		}
		return nil
	})
}

// TrustDecided reports whether there is no need to ask. A refusal settles only its own folder: one given
// in the home folder must not silence the question for every project.
func (s *Settings) TrustDecided() bool {
	ofProject, ofWorkspace := s.entries()
	return s.Trusted || ofProject.Trusted != nil || ofWorkspace.Trusted != nil
}

// AlwaysAllow stores an allow rule for this project alone, and adds it to s.Allow.
func (s *Settings) AlwaysAllow(rule string) error {
	if _, err := firstBadRule([]string{rule}, s.checkRule); err != nil {
		return err
	}
	err := s.record(func(_ projects, entry *project) { entry.Allow = distinct(append(entry.Allow, rule)) })
	if err == nil && !slices.Contains(s.Allow, rule) {
		s.Allow = append(s.Allow, rule)
		s.addAllowed(rule)
	}
	return err
}

// ApproveServer stores the user's approval of an MCP server's entry, exactly as it was loaded.
func (s *Settings) ApproveServer(name string) error {
	server, ok := s.MCPServers[name]
	if !ok {
		return fmt.Errorf("the settings have no MCP server named %q", name)
	}
	if server.Source.Scope != scopeWorkspace {
		return nil
	}
	return s.record(func(_ projects, entry *project) {
		if entry.Servers == nil {
			entry.Servers = map[string]string{}
		}
		entry.Servers[name] = server.digest()
	})
}

// ServerApproved reports whether an MCP server has what approval it needs. Only a workspace's that is not
// disabled needs any, and a change to its entry withdraws it.
func (s *Settings) ServerApproved(name string) bool {
	server, ok := s.MCPServers[name]
	if server.Source.Scope != scopeWorkspace || server.Disabled {
		return ok
	}
	ofProject, ofWorkspace := s.entries()
	return s.Trusted && (ofProject.Servers[name] == server.digest() || ofWorkspace.Servers[name] == server.digest())
}

func (m MCPServer) digest() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(compact(m)))) }
