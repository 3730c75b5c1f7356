package lua

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/qed/qed/lua/internal/wire"
	"github.com/qed/qed/skills"
)

// These bound a skill's own folder, which is read at every start if the skill has modules.
const (
	maxFolderEntries = 2000
	maxFolderBytes   = 4 << 20
)

const testSuffix = "_test.lua"

// Folder is the skill's own folder: NAME, whether the skill is NAME/skill.lua, NAME/SKILL.md or NAME.lua beside it.
// In the last case it need not exist.
func (s *Skill) Folder() string {
	if s.inFolder() {
		return filepath.Dir(s.Path)
	}
	return strings.TrimSuffix(s.Path, filepath.Ext(s.Path))
}

// inFolder reports whether the skill's file lies in its folder. A skill named "skill" may be the file skill.lua too.
func (s *Skill) inFolder() bool {
	return s.IsMarkdown() || filepath.Base(s.Path) == luaFile && s.Name != "skill"
}

// readModules takes in the modules of a skill that may load some.
func (s *Skill) readModules() (err error) {
	// Every start comes here for every skill, so the file is decoded only if its bytes leave a doubt. Those of UTF-16 hold zeros.
	doubt := bytes.Contains(s.data, []byte("require")) || bytes.Contains(s.data, []byte{0})
	if !doubt || s.IsMarkdown() || !mentions(s.Source(), "require") {
		return nil
	}
	s.modules, err = s.luaFiles(func(name string) bool { return name != luaFile && !strings.HasSuffix(name, testSuffix) })
	return err
}

// mentions reports whether word occurs in source, other than as the start of a longer one such as "required".
func mentions(source, word string) bool {
	for _, rest := range strings.Split(source, word)[1:] {
		if rest == "" || !unicode.IsLetter(rune(rest[0])) {
			return true
		}
	}
	return false
}

// luaFiles returns the wanted Lua files of the skill's folder, by their paths from there.
func (s *Skill) luaFiles(wanted func(name string) bool) (map[string]string, error) {
	folder := os.DirFS(s.Folder())
	if s.Origin == bundled {
		folder, _ = fs.Sub(skills.Files, s.Name) // A skill's name is a valid path.
	}
	files, entries, size := map[string]string{}, 0, 0
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		entries++
		switch {
		case absent(err):
			return nil
		case err != nil:
			return err
		case entries > maxFolderEntries:
			return errors.New("it has more than the limit of 2,000 files")
		case entry.IsDir() && name != "." && passedOver(entry.Name()):
			return fs.SkipDir
		// No require can name a file that has another dot in its name.
		case entry.IsDir() || path.Ext(name) != ".lua" || strings.Count(name, ".") > 1 || !wanted(name):
			return nil
		}
		source, err := s.readLuaFile(folder, name)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		size += len(source)
		if size > maxFolderBytes {
			return errors.New("its Lua files are larger than the limit of 4 MiB")
		}
		files[name] = source
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the skill's folder: %w", err)
	}
	return files, nil
}

func (s *Skill) readLuaFile(folder fs.FS, name string) (string, error) {
	if s.Origin == bundled {
		data, err := fs.ReadFile(folder, name)
		return string(data), err
	}
	data, err := readFile(filepath.Join(s.Folder(), name))
	if err != nil {
		return "", err
	}
	source := decode(data)
	if fault := notText(source); fault != nil {
		return "", fmt.Errorf("line %d: %s", fault.Line, fault.Reason)
	}
	return source, nil
}

func (s *Skill) script() *wire.Script {
	return &wire.Script{Source: s.Source(), Folder: s.Folder(), Modules: s.modules, Options: s.options}
}

// sum stands for all that decides what the skill does. Goals store it, so for a skill with neither modules
// nor options it must remain the hash of the source alone.
func (s *Skill) sum() string {
	hash := sha256.New()
	_, _ = io.WriteString(hash, s.Source()) // A hash takes all that is written to it.
	s.writeModules(hash)
	if s.options != nil {
		fmt.Fprintf(hash, "\x00%s", s.options)
	}
	return fmt.Sprintf("%.16x", hash.Sum(nil))
}

func (s *Skill) writeModules(w io.Writer) {
	for _, name := range slices.Sorted(maps.Keys(s.modules)) {
		fmt.Fprintf(w, "\x00%s\x00%s", name, s.modules[name])
	}
}
