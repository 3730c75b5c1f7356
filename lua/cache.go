package lua

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strconv"

	"github.com/cespare/xxhash/v2"
	"github.com/google/renameio/v2"

	"github.com/qed/qed/lua/internal/wire"
)

// cacheVersion must rise whenever the same file could be described differently.
const cacheVersion = 2

// A cache holds what skills said of themselves, by path. Losing it costs only time.
type cache struct {
	Version int                    `json:"v"`
	Skills  map[string]description `json:"skills"`
}

type description struct {
	// Sum is of the file's content, since an edit can keep both its size and its time.
	// It need not resist forgery: whoever writes the file decides its description anyway.
	Sum string `json:"sum"`
	wire.Meta
	Fault *wire.Fault `json:"fault,omitempty"`
}

// describe reads the skills' files and fills in their fields.
func describe(list []*Skill, home string) {
	if len(list) == 0 {
		return
	}
	path := filepath.Join(home, "cache", "skills.json")
	known, changed := loadCache(path), false
	var worker keptWorker
	defer worker.close()
	for _, s := range list {
		if err := s.read(); err != nil {
			s.broken = s.fail(err.Error())
			continue
		}
		sum, entry := s.quickSum(), known.Skills[s.Path]
		if entry.Sum != sum {
			var err error
			if entry.Meta, entry.Fault, err = s.readMeta(&worker); err != nil {
				// The file is not to blame, so this is not remembered.
				s.broken = s.fail(err.Error())
				continue
			}
			entry.Sum = sum
			known.Skills[s.Path], changed = entry, true
		}
		s.adopt(entry.Meta, entry.Fault)
	}
	if changed {
		known.save(path)
	}
}

// read takes in the skill's files. Even after an error it keeps what it got, which may mention a hook.
func (s *Skill) read() (err error) {
	if s.data, err = readFile(s.Path); err != nil {
		return err
	}
	return s.readModules()
}

// quickSum covers all that a skill's description can come from.
func (s *Skill) quickSum() string {
	hash := xxhash.New()
	_, _ = hash.Write(s.data) // A hash takes all that is written to it.
	if s.modules != nil {
		s.writeModules(hash)
		// It may take its fields from a bundled skill, and those change when qed is upgraded.
		for _, b := range bundledSkills() {
			_, _ = hash.Write(b.data)
		}
	}
	return strconv.FormatUint(hash.Sum64(), 16)
}

func loadCache(path string) cache {
	var c cache
	data, _ := os.ReadFile(path) // A missing file is as good as a damaged one.
	if json.Unmarshal(data, &c) != nil || c.Version != cacheVersion || c.Skills == nil {
		return cache{Version: cacheVersion, Skills: map[string]description{}}
	}
	return c
}

func (c cache) save(path string) {
	maps.DeleteFunc(c.Skills, func(file string, _ description) bool {
		_, err := os.Lstat(file)
		return err != nil
	})
	if data, err := json.Marshal(c); err == nil && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = renameio.WriteFile(path, data, 0o600)
	}
}

// readMeta returns what the skill's file says of the skill, or what is wrong with the file.
func (s *Skill) readMeta(worker *keptWorker) (meta wire.Meta, fault *wire.Fault, err error) {
	source := s.Source()
	if fault = notText(source); fault != nil {
		return meta, fault, nil
	}
	if s.IsMarkdown() {
		meta, _, fault = parseMarkdown(source)
		return meta, fault, nil
	}
	if _, err := worker.ready(); err != nil {
		return meta, nil, err
	}
	r, err := worker.exchange(wire.Order{Invocations: []wire.Invocation{{Path: s.Path, Script: s.script()}}})
	return r.Meta, r.Fault, err
}
