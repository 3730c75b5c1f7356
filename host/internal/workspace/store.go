package workspace

import (
	"bufio"
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/google/renameio/v2"

	"github.com/qed/qed/host/internal/git"
)

const (
	version      = 1
	storesFolder = "snapshots"
	savedFolder  = "undo"
)

// A store is the path of a bare repository of ours. A snapshot's holds blobs and
// a manifest, and never changes once it is made.
type store string

// A manifest is stored as a gob, which unlike JSON holds any file name.
type manifest struct {
	Format string
	Rules  rules
	Tree   tree
}

func (s store) path(name string) string { return filepath.Join(string(s), name) }

func (s store) create(format string) error {
	config := "[core]\nbare = true\ncompression = 1\nprotectNTFS = false\nprotectHFS = false\n"
	if format != "sha1" {
		config += "repositoryFormatVersion = 1\n[extensions]\nobjectFormat = " + format + "\n"
	}
	return errors.Join(
		os.MkdirAll(s.path("objects/pack"), 0o700),
		os.MkdirAll(s.path("objects/info"), 0o700),
		os.MkdirAll(s.path("refs"), 0o700),
		os.WriteFile(s.path("HEAD"), []byte("ref: refs/heads/none\n"), 0o600),
		os.WriteFile(s.path("config"), []byte(config+"[fastimport]\nunpackLimit = 0\n"), 0o600),
	)
}

// git runs in the store, out of reach of the user's configuration.
func (s store) git() git.Repo {
	env := []string{"GIT_DIR=.", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_FLUSH=0", "HOME=" + string(s), "XDG_CONFIG_HOME="}
	return git.Repo{Dir: string(s), Env: env, Isolated: true}
}

// copyTo reads all of git's output into w.
func copyTo(w io.Writer) func(*bufio.Reader) error {
	return func(r *bufio.Reader) error {
		_, err := r.WriteTo(w)
		return err
	}
}

// cQuote spells a path for a line of git's input.
func cQuote(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(path) + `"`
}

// write stores a manifest or a delta under the given name.
func (s store) write(name string, value any) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(value); err != nil {
		return err
	}
	return renameio.WriteFile(s.path(name), encoded.Bytes(), 0o600, renameio.WithTempDir(string(s)))
}

func (s store) read(name string, into any) error {
	f, err := os.Open(s.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return ErrGone
	} else if err != nil {
		return err
	}
	defer f.Close()
	if err := gob.NewDecoder(f).Decode(into); err != nil {
		return fmt.Errorf("the snapshot %s is damaged: %w", s, err)
	}
	return nil
}

// keep makes the store hold every blob of m, copying only what repos lack.
func (s store) keep(ctx context.Context, dir string, m *manifest, repos []repo, lim limits) error {
	wanted := map[string][]located{}
	pairs(tree{}, m.Tree, func(in string, _, f *file) {
		if f.ID != "" {
			wanted[f.ID] = append(wanted[f.ID], located{join(in, f.Name), f})
		}
	})
	var lenders []string
	for _, r := range repos {
		if r.format != m.Format {
			continue
		}
		var unlinked error
		for _, objects := range r.objectFolders() {
			unlinked = errors.Join(unlinked, s.link(ctx, objects, wanted))
		}
		if unlinked == nil {
			continue
		}
		// Across file systems objects can only be borrowed. What is merely
		// staged is copied, since the next gc may take it.
		lenders = append(lenders, r.objects())
		for _, id := range r.committed(ctx) {
			delete(wanted, id)
		}
	}
	absent, err := s.git().Missing(ctx, slices.Collect(maps.Keys(wanted)))
	if err != nil {
		return err
	}
	var files []located
	var size int64
	for _, id := range absent {
		files = append(files, wanted[id]...)
		size += wanted[id][0].Stamp.Size
	}
	if size > lim.copied {
		return tooMuchToCopy(lim)
	}
	if err := s.copyIn(ctx, dir, m.Format, files); err != nil {
		return err
	}
	return s.borrow(lenders...)
}

func tooMuchToCopy(lim limits) error {
	return tooLarge(fmt.Sprintf("over %d MiB of it is not in git", lim.copied>>20))
}

// link hard-links the packs and the wanted loose objects of a repository. That
// takes no space, and they outlive whatever happens to the repository. It takes
// the loose ones off wanted, since asking git about each is slow.
func (s store) link(ctx context.Context, objects string, wanted map[string][]located) error {
	folders, err := os.ReadDir(objects)
	if err != nil {
		return err
	}
	var linked sync.Map
	err = each(ctx, folders, func(d fs.DirEntry) error {
		from, to := filepath.Join(objects, d.Name()), s.path("objects/"+d.Name())
		entries, _ := os.ReadDir(from) // What is not linked gets copied.
		if err := os.MkdirAll(to, 0o700); err != nil {
			return err
		}
		for _, e := range entries {
			name := e.Name()
			isPack := d.Name() == "pack" && (strings.HasSuffix(name, ".pack") || strings.HasSuffix(name, ".idx"))
			if !isPack && wanted[d.Name()+name] == nil {
				continue
			}
			if err := os.Link(from+"/"+name, to+"/"+name); err == nil {
				linked.Store(d.Name()+name, nil)
			} else if !os.IsExist(err) && !os.IsNotExist(err) {
				return err
			}
		}
		return nil
	})
	for id := range linked.Range {
		delete(wanted, id.(string))
	}
	return err
}

func (s store) borrow(objects ...string) error {
	var list strings.Builder
	for _, path := range objects {
		list.WriteString(cQuote(path) + "\n")
	}
	return os.WriteFile(s.path("objects/info/alternates"), []byte(list.String()), 0o600)
}

// copyIn names each file anew by the bytes that it stores, in case they changed.
func (s store) copyIn(ctx context.Context, dir, format string, files []located) error {
	if len(files) == 0 {
		return nil
	}
	write := func(w *bufio.Writer) error {
		var data []byte
		for _, f := range files {
			var err error
			if data, err = contents(data, join(dir, f.path), f.Stamp); err != nil {
				f.ID = ""
				continue
			}
			f.ID = blobID(format, data)
			fmt.Fprintln(w, "blob")
			if err := writeData(w, data); err != nil {
				return err
			}
		}
		return nil
	}
	return s.git().Stream(ctx, write, copyTo(io.Discard), "fast-import", "--quiet", "--depth=0")
}

func writeData(w *bufio.Writer, data []byte) error {
	fmt.Fprintf(w, "data %d\n", len(data))
	_, _ = w.Write(data) // The next write repeats the error.
	return w.WriteByte('\n')
}

// originals gives use what each file of list held before its change.
func (s store) originals(ctx context.Context, list []change, use func(c change, data []byte)) error {
	if len(list) == 0 {
		return nil
	}
	write := func(w *bufio.Writer) error {
		for _, c := range list {
			fmt.Fprintln(w, c.old.ID)
		}
		return nil
	}
	read := func(r *bufio.Reader) error {
		for _, c := range list {
			var size int
			if _, err := fmt.Fscanln(r, &size); err != nil {
				return ErrGone
			}
			data := make([]byte, size+1)
			if _, err := io.ReadFull(r, data); err != nil {
				return err
			}
			use(c, data[:size])
		}
		return nil
	}
	return s.git().Stream(ctx, write, read, "cat-file", "--buffer", "--batch=%(objectsize)")
}
