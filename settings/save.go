package settings

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/tailscale/hujson"

	"github.com/qed/qed/settings/textfile"
)

// lockWait is far longer than any write takes; it ends the wait for a process that was suspended mid-write.
const lockWait = 10 * time.Second

// SaveModel stores m as model.name in the user's file, changing no other byte of it, and sets s.Model.
func (s *Settings) SaveModel(m Model) error {
	if parsed, err := s.ParseModel(m.String()); err != nil || parsed != m {
		return fmt.Errorf("cannot save the model %q: it needs a known provider and a name", m)
	}
	return s.exclusively(func() error {
		f, err := readFile(s.userFile())
		if err != nil {
			return err
		}
		c := checker{file: f, scope: scopeUser}
		if err := c.check(); err != nil {
			return err
		}
		text := f.withModel(c.places[keyModel], m.String())
		raw, err := textfile.Encoding(string(f.raw)).NewEncoder().Bytes(text)
		if err != nil {
			return err
		}
		if _, err := parseFile(f.path, raw); err != nil {
			return err
		}
		if err := replaceFile(f.path, raw); err != nil {
			return err
		}
		s.Model, s.merged.sources[keyModel] = m, Source{scopeUser, f.path}
		return nil
	})
}

// withModel returns the text with name at the places where model.name stands, or else added.
func (f *file) withModel(places []hujson.Value, name string) []byte {
	quoted := string(hujson.String(name))
	if len(places) > 0 {
		var edited []byte
		from := 0
		for _, v := range places {
			edited = append(append(edited, f.text[from:v.StartOffset]...), quoted...)
			from = v.EndOffset
		}
		return append(edited, f.text[from:]...)
	}
	member := `"name": ` + quoted
	group := `"model": { ` + member + ` }`
	switch model := f.root.Find("/model"); {
	case f.root.StartOffset > len(f.text):
		added := "{\n  " + group + "\n}\n"
		if len(f.text) > 0 && !bytes.HasSuffix(lineFeeds(f.text), []byte("\n")) {
			added = "\n" + added
		}
		return f.splice(len(f.text), len(f.text), added)
	case model == nil:
		return f.withMember(f.root, group)
	case model.Value.Kind() == '{':
		return f.withMember(*model, member)
	default:
		return f.splice(model.StartOffset, model.EndOffset, "{ "+member+" }")
	}
}

// withMember adds a first member to an object, on a line of its own if the brace ends its line.
// Coming first, it disturbs no comma and stays clear of the comments on other members.
func (f *file) withMember(v hujson.Value, member string) []byte {
	obj, _ := v.Value.(*hujson.Object)
	gap := string(obj.AfterExtra)
	if len(obj.Members) > 0 {
		gap = string(obj.Members[0].Name.BeforeExtra)
		member += ","
	}
	at := v.StartOffset + len("{")
	rest, _, multiline := strings.Cut(gap, "\n")
	if !multiline || strings.Contains(rest, "/*") {
		return f.splice(at, at, member)
	}
	lastLine := gap[strings.LastIndexByte(gap, '\n')+1:]
	indent := strings.TrimSuffix(lastLine, strings.TrimLeft(lastLine, " \t"))
	if len(obj.Members) == 0 {
		indent += "  "
	}
	at += len(rest) + len("\n")
	return f.splice(at, at, indent+member+"\n")
}

// splice replaces a range of the text, giving what it adds the file's line endings.
func (f *file) splice(from, to int, added string) []byte {
	if bytes.Contains(f.text, []byte("\r\n")) {
		added = strings.ReplaceAll(added, "\n", "\r\n")
	}
	return slices.Concat(f.text[:from], []byte(added), f.text[to:])
}

// exclusively runs a read-modify-write under $QED_HOME while no other process does.
// Readers need no lock, because files are replaced atomically.
func (s *Settings) exclusively(write func() error) error {
	if err := os.MkdirAll(s.Home, 0o700); err != nil {
		return fmt.Errorf("cannot save: %w; set QED_HOME to a folder that you can write to", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	lock := flock.New(filepath.Join(s.Home, "settings.lock"))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		if ctx.Err() != nil {
			return fmt.Errorf("cannot save: another qed holds %s; resume or quit it, then try again", lock.Path())
		}
		return fmt.Errorf("cannot save: %w", err)
	}
	defer func() { _ = lock.Unlock() }()
	return write()
}

// replaceFile writes atomically, through any link, and keeps the file's mode.
func replaceFile(path string, data []byte) error {
	target, err := filepath.EvalSymlinks(path)
	if missing(err) {
		if _, err := os.Readlink(path); err == nil {
			// The link's target does not exist yet, so there is nothing to lose by writing in place.
			return os.WriteFile(path, data, 0o600)
		}
		target, err = path, nil
	}
	if err == nil {
		err = renameio.WriteFile(target, data, 0o600, renameio.WithTempDir(filepath.Dir(target)))
	}
	if err != nil {
		return fmt.Errorf("cannot save %s: %w", path, err)
	}
	return nil
}
