package lua

import (
	"errors"
	"fmt"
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
		c.Notices = append(c.Notices, fmt.Sprintf(
			"Skipped this workspace's skills (%d found) because it is not trusted. Use /trust, `qed trust` or --trust.", len(theirs)))
		theirs = nil
	}
	c.Skills = slices.Concat(theirs, own)
	describe(c.Skills, s.Home)
	c.Skills = append(c.Skills, bundledSkills()...)
	for _, skill := range c.Skills {
		if slices.ContainsFunc(reserved, func(name string) bool { return strings.TrimPrefix(name, "/") == skill.Name }) {
			skill.broken = skill.blame(0, "/"+skill.Name+" is a built-in command; rename the skill")
		} else if strings.ContainsFunc(skill.Name, notInName) {
			skill.broken = skill.blame(0, "a skill's name may hold only letters, digits and - _ . :")
		}
	}
	c.rank(s.DisabledSkills)
	return c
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
	for _, folder := range folders {
		info, err := os.Stat(folder)
		if absent(err) || err == nil && (!info.IsDir() || slices.ContainsFunc(*seen, func(i fs.FileInfo) bool { return os.SameFile(i, info) })) {
			continue
		}
		entries, err := os.ReadDir(folder)
		if err != nil {
			c.Notices = append(c.Notices, "Skipped a folder of skills: "+err.Error())
			continue
		}
		*seen = append(*seen, info)
		// Backwards, so that NAME.lua comes before the folder NAME.
		for _, entry := range slices.Backward(entries) {
			if name, path := locate(folder, entry); path != "" {
				found = append(found, &Skill{Name: name, Path: path, Origin: origin})
			} else if strings.EqualFold(filepath.Ext(entry.Name()), ".md") && !strings.EqualFold(entry.Name(), "README.md") {
				c.strays = append(c.strays, filepath.Join(folder, entry.Name())+" is not loaded: a Markdown skill is NAME/SKILL.md")
			}
		}
	}
	return found
}

// locate returns the skill that an entry of a folder stands for, or no path.
func locate(folder string, entry fs.DirEntry) (name, path string) {
	if strings.HasPrefix(entry.Name(), ".") {
		return "", ""
	}
	path = filepath.Join(folder, entry.Name())
	name, isLua := strings.CutSuffix(strings.ToLower(entry.Name()), ".lua")
	if isLua && !entry.IsDir() {
		return name, path
	}
	for _, file := range []string{"skill.lua", markdownFile, "skill.md"} {
		if _, err := os.Lstat(filepath.Join(path, file)); !absent(err) {
			return name, filepath.Join(path, file)
		}
	}
	return "", ""
}

func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

// bundledSkills needs no worker and compiles little: it evaluates only the fields that stand before run
// in the table that each file returns, so those must be literals. A test compares them with the worker's view.
func bundledSkills() (found []*Skill) {
	entries, _ := skills.Files.ReadDir(".") // What is embedded can be read.
	for _, entry := range entries {
		s := &Skill{Name: strings.TrimSuffix(entry.Name(), ".lua"), Path: "bundled/" + entry.Name(), Origin: bundled}
		s.data, _ = skills.Files.ReadFile(entry.Name())
		_, table, _ := strings.Cut("\n"+string(s.data), "\nreturn {")
		fields, _, _ := strings.Cut(table, "\n  run =")
		meta, fault := worker.Describe(s.Path, "return {"+fields+"\nrun = function() end }")
		meta.Checks = strings.Contains(table, "\n  on_complete =")
		s.adopt(meta, fault)
		found = append(found, s)
	}
	return found
}

func (s *Skill) adopt(meta wire.Meta, fault *wire.Fault) {
	if fault != nil {
		s.broken = s.blame(fault.Line, fault.Reason)
		return
	}
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	s.Description, s.Hint, s.Tools = oneLine(meta.Description), oneLine(meta.Hint), meta.Tools
	s.runs, s.checks, s.UserOnly = meta.Runs, meta.Checks, meta.UserOnly
}
