package permit

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// globChars are special in a path rule.
const globChars = `*?[]{}\`

// decideFile judges a Read or an Edit that no deny or ask rule caught.
func (p Policy) decideFile(allow []rule, a Action) Decision {
	_, inside := below(p.Workspace, a.Path)
	guarded := a.Kind == Edit && (p.guarded(a.Path) || p.guarded(a.Named))
	if inside && !guarded && (a.Kind == Read || p.Mode.edits()) {
		return p.byMode()
	}
	if a.Kind == Read && p.Readable != nil && p.Readable(a.Path) {
		return p.byMode()
	}
	for _, r := range allow {
		if r.names(a) && p.allowsFile(r, a.Path, inside, guarded) {
			return byRule(r.text)
		}
	}
	always := p.suggestFile(a)
	switch {
	case guarded:
		return asking("it writes to git's own files or to a folder of settings or skills", always, "--yolo")
	case !inside:
		return asking("the path is outside the workspace", always, "--yolo")
	}
	return asking(string(p.Mode)+" mode asks before edits", always, "--approval-mode auto-edit")
}

// allowsFile lets a rule reach outside the workspace, or into a guarded folder, only if it names the place:
// whoever allows Edit or Edit(**) is thinking of the project's sources.
func (p Policy) allowsFile(r rule, file string, inside, guarded bool) bool {
	if r.spec == "" {
		return inside && !guarded
	}
	root, glob := p.anchor(r.spec)
	rel, ok := below(root, file)
	if !ok {
		return false
	}
	literal := !strings.ContainsAny(glob, globChars)
	if guarded && !p.guarded(path.Join(root, glob)) && escapeGlob(rel) != glob {
		return false
	}
	return matches(glob, rel) || (literal || strings.HasSuffix(r.spec, "/")) && matches(path.Join(glob, "**"), rel)
}

// catchesFile ignores case, as a macOS disk does.
func (p Policy) catchesFile(r rule, a Action) bool {
	caught := func(root, glob string) bool {
		root, glob = strings.ToLower(root), strings.ToLower(glob)
		return slices.ContainsFunc([]string{a.Path, a.Named}, func(file string) bool {
			rel, ok := below(root, strings.ToLower(file))
			return ok && (matches(glob, rel) || matches(path.Join(glob, "**"), rel))
		})
	}
	root, glob := p.anchor(r.spec)
	switch name := strings.TrimSuffix(r.spec, "/"); {
	case caught(root, glob):
		return true
	case strings.HasPrefix(name, "/"):
		// Other agents read one leading slash as the project's root.
		return !strings.HasPrefix(name, "//") && caught(p.Workspace, glob)
	case strings.HasPrefix(name, "**/") || !strings.Contains(name, "/") && !oneOf(name, "~", ".", ".."):
		// As in .gitignore, a bare name counts at any depth. The folders that hold the workspace are not its content.
		if _, inside := below(p.Workspace, a.Path); inside {
			return caught(p.Workspace, "**/"+glob)
		}
		return caught("/", "**/"+glob) || caught(p.Workspace, "**/"+glob)
	}
	return false
}

// anchor splits a spec into a literal folder, whose name may hold glob characters, and a glob below it.
func (p Policy) anchor(spec string) (root, glob string) {
	root = p.Workspace
	switch {
	case spec == "~" || strings.HasPrefix(spec, "~/"):
		root, spec = p.UserHome, spec[1:]
	case strings.HasPrefix(spec, "/"):
		root = "/"
	}
	glob = path.Clean("./" + spec)
	for glob == ".." || strings.HasPrefix(glob, "../") {
		root, glob = path.Dir(root), path.Clean("./"+glob[2:])
	}
	return root, glob
}

// guarded reports whether writing the file could change what git or qed itself runs or permits.
func (p Policy) guarded(file string) bool {
	if p.IsSkillCode != nil && p.IsSkillCode(file) {
		return true
	}
	file = strings.ToLower(file)
	home, workspace := strings.ToLower(p.QedHome), strings.ToLower(p.Workspace)
	rel, inWorkspace := below(workspace, file)
	// A checkout kept below such a folder, as worktrees are, is an ordinary workspace.
	// Its path is worktrees/PROJECT/NAME. A NAME that starts with a dot is a folder of qed's own.
	folders := strings.Split(strings.TrimPrefix(workspace, home+"/"), "/")
	isWorktree := len(folders) >= 3 && folders[0] == "worktrees" && !strings.HasPrefix(folders[2], ".")
	if _, inHome := below(home, file); inHome && (!inWorkspace || !isWorktree) {
		return true
	}
	if inWorkspace {
		file = path.Join(path.Base(workspace), rel)
	}
	for name := range strings.SplitSeq(file, "/") {
		if oneOf(name, ".git", ".qed", ".qwen", ".claude", ".agents") {
			return true
		}
	}
	return false
}

// below returns file relative to root, if it is root or lies in it.
func below(root, file string) (rel string, ok bool) {
	if root == "" || file == "" {
		return "", false
	}
	root, file = path.Clean(root), path.Clean(file)
	if root == file {
		return ".", true
	}
	return strings.CutPrefix(file, strings.TrimSuffix(root, "/")+"/")
}

func matches(glob, rel string) bool { return doublestar.MatchUnvalidated(glob, rel) }

func escapeGlob(name string) string {
	var b strings.Builder
	for _, c := range []byte(name) {
		if strings.IndexByte(globChars, c) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(c)
	}
	return b.String()
}
