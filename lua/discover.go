package lua

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/qed/qed/lua/internal/wire"
	"github.com/qed/qed/lua/internal/worker"
	"github.com/qed/qed/settings"
	"github.com/qed/qed/skills"
)

// Discover finds the skills of s's workspace and user, and the bundled ones. reserved are the built-in commands.
// It starts a worker only for Lua files that it has not seen as they are now.
func Discover(s *settings.Settings, reserved []string) *Catalog {
	c := new(Catalog)
	userHome, _ := os.UserHomeDir() // Without one, only $QED_HOME is personal.
	// Personal folders are claimed first: in the home folder they are the project's too, and need no trust.
	var seen []fs.FileInfo
	own := c.scan(personal, folders(s.Home, userHome), &seen)
	theirs := c.scan(project, folders(filepath.Join(s.Workspace, ".qed"), s.Workspace), &seen)
	if !s.Trusted && len(theirs) > 0 {
		c.notef("Skipped this workspace's skills (%d found) because it is not trusted. Use /trust, `qed trust` or --trust.", len(theirs))
		theirs = nil
	}
	c.Skills = collectionsLast(slices.Concat(theirs, own))
	describe(c.Skills, s.Home)
	for _, skill := range bundledSkills() {
		skill.describeBundled()
		c.Skills = append(c.Skills, skill)
	}
	for _, skill := range c.Skills {
		if err := CheckName(skill.Name, reserved); err != nil {
			skill.broken = skill.fail(err.Error())
		}
	}
	c.rank(s.DisabledSkills)
	c.giveOptions(s)
	return c
}

// collectionsLast orders skills so that installing a collection overrides none that the user or the project wrote.
func collectionsLast(all []*Skill) []*Skill {
	var direct, collected []*Skill
	for _, s := range all {
		if s.collection == "" {
			direct = append(direct, s)
		} else {
			collected = append(collected, s)
		}
	}
	return slices.Concat(direct, collected)
}

func notInName(r rune) bool {
	return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && !strings.ContainsRune("-_.:", r)
}

// folders returns one scope's folders of skills: ours, then those that other agents keep under root.
func folders(ours, root string) []string {
	list := []string{filepath.Join(ours, "skills")}
	if root != "" {
		for _, agent := range []string{".agents", ".qwen", ".claude"} {
			list = append(list, filepath.Join(root, agent, "skills"))
		}
	}
	return list
}

// scan lists the skills in the folders that are not yet seen. It opens none of their files.
func (c *Catalog) scan(origin string, folders []string, seen *[]fs.FileInfo) (found []*Skill) {
	c.searched = append(c.searched, folders...)
	for _, folder := range folders {
		// Backwards, so that NAME.lua comes before the folder NAME.
		for _, entry := range slices.Backward(c.list(folder, seen)) {
			path := filepath.Join(folder, entry.Name())
			name, isLua := strings.CutSuffix(strings.ToLower(entry.Name()), ".lua")
			file := ""
			if !entry.Type().IsRegular() {
				file = skillFile(path)
			}
			switch {
			case strings.HasPrefix(name, "."):
			case isLua && !entry.IsDir():
				found = append(found, &Skill{Name: name, Path: path})
			case file != "":
				found = append(found, &Skill{Name: name, Path: file})
			case filepath.Ext(name) == ".md" && name != "readme.md":
				c.strays = append(c.strays, path+" is not loaded: a Markdown skill is NAME/SKILL.md")
			case !entry.Type().IsRegular() && !exists(path+".lua"):
				found = append(found, c.scanCollection(name, path, seen)...)
			}
		}
	}
	for _, s := range found {
		s.Origin = origin
	}
	return found
}

// scanCollection lists the skills below a folder that is not one itself, such as a clone of somebody's repository.
func (c *Catalog) scanCollection(name, root string, seen *[]fs.FileInfo) (found []*Skill) {
	// Three levels reach skills/CATEGORY/NAME. The other bound is for a link to a large tree, since this runs at every start.
	const maxDepth, maxFolders = 3, 500
	level, searched := []string{root}, 0
	for range maxDepth {
		var next []string
		for _, folder := range level {
			for _, entry := range c.list(folder, seen) {
				if entry.Type().IsRegular() || passedOver(entry.Name()) {
					continue
				}
				searched++
				if searched > maxFolders {
					c.notef("Stopped looking for skills in %s after %d folders. Link in only the folder that holds them.", root, maxFolders)
					return found
				}
				path := filepath.Join(folder, entry.Name())
				if file := skillFile(path); file != "" {
					found = append(found, &Skill{Name: strings.ToLower(entry.Name()), Path: file, collection: name})
				} else {
					next = append(next, path)
				}
			}
		}
		level = next
	}
	if found == nil {
		c.strays = append(c.strays, root+" is not loaded: no SKILL.md or skill.lua was found in it")
	}
	return found
}

// list returns the entries of a folder, unless it has been seen under this name or another.
func (c *Catalog) list(folder string, seen *[]fs.FileInfo) []fs.DirEntry {
	info, err := os.Stat(folder)
	if absent(err) || err == nil && (!info.IsDir() || slices.ContainsFunc(*seen, func(i fs.FileInfo) bool { return os.SameFile(i, info) })) {
		return nil
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		c.notef("Skipped a folder of skills: %v", err)
		return nil
	}
	*seen = append(*seen, info)
	return entries
}

func passedOver(folder string) bool {
	return strings.HasPrefix(folder, ".") || folder == "node_modules"
}

const luaFile = "skill.lua"

// skillFile returns the file that makes a folder a skill, if there is one.
func skillFile(folder string) string {
	for _, name := range []string{luaFile, markdownFile, "skill.md"} {
		if file := filepath.Join(folder, name); exists(file) {
			return file
		}
	}
	return ""
}

// exists is also true of a file that cannot be looked at, so that the user is told why it does not load.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !absent(err)
}

func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

const bundledPrefix = "bundled/"

// IsBundled reports whether the id of a hook is that of a bundled skill. Every other id is an absolute path.
func IsBundled(id string) bool { return strings.HasPrefix(id, bundledPrefix) }

// bundledSkills returns the bundled skills with their sources, and nothing else filled in.
func bundledSkills() (found []*Skill) {
	entries, _ := skills.Files.ReadDir(".") // What is embedded can be read.
	for _, entry := range entries {
		if name, isLua := strings.CutSuffix(entry.Name(), ".lua"); isLua {
			data, _ := skills.Files.ReadFile(entry.Name())
			found = append(found, &Skill{Name: name, Path: bundledPrefix + entry.Name(), Origin: bundled, data: data})
		}
	}
	return found
}

// describeBundled needs no worker and compiles little: it evaluates only the fields that stand before the first
// function in the table that the file returns, so those must be literals. A test compares them with the worker's view.
func (s *Skill) describeBundled() {
	_, table, _ := strings.Cut("\n"+string(s.data), "\nreturn {")
	fields, functions := table, ""
	for _, name := range wire.Functions {
		if i := strings.Index(table, "\n  "+name+" ="); i >= 0 {
			fields = fields[:min(i, len(fields))]
			functions += "\n" + name + " = function() end,"
		}
	}
	s.adopt(worker.Describe(s.Path, "return {"+fields+functions+"}"))
}

func (s *Skill) adopt(meta wire.Meta, fault *wire.Fault) {
	if fault != nil {
		s.broken = s.explain(fault)
		return
	}
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	s.Description, s.Hint = oneLine(meta.Description), oneLine(meta.Hint)
	s.Tools, s.UserOnly = meta.Tools, meta.UserOnly
	s.functions, s.provides = meta.Functions, meta.Provides
}
