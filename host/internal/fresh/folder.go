package fresh

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

//go:embed remove.sh
var removeScript string

const folderPrefix = "qed-fresh-"

// A folder is a temporary one that does not outlive qed. A small shell waits to remove it, and holds a lock on it
// meanwhile. If that shell is lost too, as in a power cut, the next copy finds the folder unlocked and removes it.
type folder struct {
	path    string
	remover *exec.Cmd
	signal  io.Closer
}

// newFolder keeps out of original, since tools look for modules and settings in each folder above them.
func newFolder(original string) (*folder, error) {
	parent, err := filepath.EvalSymlinks(os.TempDir())
	if err != nil || !filepath.IsAbs(parent) || strings.HasPrefix(parent+"/", original+"/") {
		if parent, err = filepath.EvalSymlinks("/tmp"); err != nil {
			return nil, err
		}
	}
	removeAbandoned(parent)
	path, err := os.MkdirTemp(parent, folderPrefix)
	if err != nil {
		return nil, err
	}
	f, err := claim(path)
	if err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return f, nil
}

// claim starts the shell that will remove path. It fails if another has done so.
func claim(path string) (*folder, error) {
	lock, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	f := &folder{path: path, remover: exec.Command("bash", "--norc", "-c", removeScript, "qed-remover", path)}
	f.remover.Dir, f.remover.Env, f.remover.ExtraFiles = "/", []string{"PATH=" + os.Getenv("PATH")}, []*os.File{lock}
	f.remover.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if f.signal, err = f.remover.StdinPipe(); err != nil {
		return nil, err
	}
	return f, f.remover.Start()
}

func (f *folder) remove() error {
	if err := errors.Join(f.signal.Close(), f.remover.Wait()); err != nil {
		return fmt.Errorf("the fresh copy in %s could not be removed (%w)", f.path, err)
	}
	return nil
}

func removeAbandoned(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		path := filepath.Join(parent, entry.Name())
		if !strings.HasPrefix(entry.Name(), folderPrefix) || !isOurs(path) {
			continue
		}
		// An empty one may be so new that it has no lock yet.
		if inside, _ := os.ReadDir(path); len(inside) == 0 {
			continue
		}
		if f, err := claim(path); err == nil {
			_ = f.remove() // The next copy tries again.
		}
	}
}

func isOurs(path string) bool {
	var stat syscall.Stat_t
	return syscall.Lstat(path, &stat) == nil && int(stat.Uid) == os.Getuid()
}
