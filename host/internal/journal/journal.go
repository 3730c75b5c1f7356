package journal

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const extension = ".jsonl"

func folder(home string) string { return filepath.Join(home, "sessions") }

func pathOf(home, id string) string { return filepath.Join(folder(home), id+extension) }

func lockOf(path string) string { return strings.TrimSuffix(path, extension) + ".lock" }

// A Journal is one session's file. Read may be called at any time; the other methods need one owner.
type Journal struct {
	Header
	path string
	file *os.File
	lock *flock.Flock
	// reserved means that New made the lock's file, which goes again unless something is stored.
	reserved bool
	// size is where the last whole record ends. torn means that the file goes on past it,
	// and unended that the record lacks its line feed.
	size     int64
	torn     bool
	unended  bool
	readOnly bool
	secrets  [][]byte
	// folderSynced means that the file's name is known to be on disk.
	folderSynced bool
}

// New returns an empty journal. Its file is made with its first record, so that a glance leaves no session behind.
func New(home, workspace string) *Journal {
	now := time.Now()
	for {
		id := now.Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
		path := pathOf(home, id)
		// A home that cannot be written to is no reason to refuse a glance. The first record will report it.
		if err := reserve(path); !errors.Is(err, os.ErrExist) {
			header := Header{Version: Version, ID: id, Workspace: workspace, Created: now.UTC()}
			return &Journal{Header: header, path: path, reserved: err == nil}
		}
	}
}

// reserve takes a session's id by making its lock's file, which only one process can do. It cannot wait for the
// first record, since by then the id has been printed and has named a socket.
func reserve(path string) error {
	_ = os.MkdirAll(filepath.Dir(path), 0o700) // Making the file meets the same fault.
	f, err := os.OpenFile(lockOf(path), os.O_RDONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return f.Close()
}

// Open passes each record of a session to visit. Unless readOnly, it makes this process the one writer.
func Open(home, id string, readOnly bool, visit func(*Record)) (*Journal, error) {
	j := &Journal{path: pathOf(home, id), readOnly: readOnly}
	if err := j.open(visit); err != nil {
		return nil, errors.Join(err, j.Close())
	}
	j.ID = id
	return j, nil
}

func (j *Journal) open(visit func(*Record)) (err error) {
	mode := os.O_RDONLY
	if !j.readOnly {
		mode = os.O_RDWR
		if err := j.acquire(); err != nil {
			return err
		}
	}
	if j.file, err = os.OpenFile(j.path, mode, 0); err != nil {
		return err
	}
	return j.replay(visit)
}

// ErrBusy means that another process is writing the session.
var ErrBusy = errors.New("in use")

func (j *Journal) acquire() error {
	lock := flock.New(lockOf(j.path), flock.SetPermissions(0o600))
	held, err := lock.TryLock()
	// A process that lists sessions takes a shared lock for a moment. Only a writer is a reason to give up.
	for tries := 0; err == nil && !held && !hasWriter(lock.Path()) && tries < 1000; tries++ {
		time.Sleep(time.Millisecond)
		held, err = lock.TryLock()
	}
	if err != nil {
		return err
	}
	if !held {
		pid, _ := os.ReadFile(lock.Path()) // The refusal stands without it.
		return fmt.Errorf("session %s is %w by another qed (process %s). Quit that one, or start a new session; /goal status, report and diff work from here with -p",
			strings.TrimSuffix(filepath.Base(j.path), extension), ErrBusy, pid)
	}
	j.lock = lock
	_ = os.WriteFile(lock.Path(), []byte(strconv.Itoa(os.Getpid())), 0o600) // A full disk must not stop a session from being read.
	return nil
}

func hasWriter(lockFile string) bool {
	probe := flock.New(lockFile, flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryRLock()
	_ = probe.Close() // Closing the file gives the lock up in any case.
	return err == nil && !free
}

// Held reports whether a process has the session open for writing.
func Held(home, id string) bool { return hasWriter(lockOf(pathOf(home, id))) }

func (j *Journal) create() (err error) {
	if err := os.MkdirAll(filepath.Dir(j.path), 0o700); err != nil {
		return err
	}
	if j.lock == nil {
		if err := j.acquire(); err != nil {
			return err
		}
	}
	j.file, err = os.OpenFile(j.path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	return err
}

// Append writes r and sets its Place. It then survives the process; after Sync it survives the machine.
// A record that fails is left out whole.
func (j *Journal) Append(r *Record) error {
	if err := j.append(r); err != nil {
		return fmt.Errorf("cannot save the session: %w", err)
	}
	return nil
}

func (j *Journal) append(r *Record) (err error) {
	if j.readOnly {
		return errors.New("it is open only for reading")
	}
	if j.file == nil {
		if err := j.create(); err != nil {
			return err
		}
	}
	if j.size == 0 {
		if _, err := j.write(j.Header, nil); err != nil {
			return err
		}
	}
	if err := j.storeImages(r.Images); err != nil {
		return err
	}
	r.Place, err = j.write(r, j.secrets)
	return err
}

func (j *Journal) write(v any, secrets [][]byte) (Place, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return Place{}, err
	}
	line, at := hide(encoded.Bytes(), secrets), j.size
	place := Place{at, len(line)}
	if j.unended {
		line = append([]byte{'\n'}, line...)
		place.offset++
	}
	if err := j.trim(); err != nil {
		return Place{}, err
	}
	if _, err := j.file.WriteAt(line, at); err != nil {
		j.torn = true
		_ = j.trim() // The next write tries again.
		return Place{}, err
	}
	j.size, j.unended = at+int64(len(line)), false
	return place, nil
}

func (j *Journal) trim() (err error) {
	if j.torn {
		err = j.file.Truncate(j.size)
		j.torn = err != nil
	}
	return err
}

// Stamp is the time that the file system gave the last write, or zero.
func (j *Journal) Stamp() time.Time {
	info, err := j.file.Stat()
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Sync waits until what was appended is on disk.
func (j *Journal) Sync() error {
	if j.file == nil || j.readOnly {
		return nil
	}
	if err := errors.Join(j.file.Sync(), j.syncFolder()); err != nil {
		return fmt.Errorf("cannot save the session: %w", err)
	}
	return nil
}

// syncFolder waits for the first Sync, so that making the file does not hold up the first request.
func (j *Journal) syncFolder() error {
	if j.folderSynced {
		return nil
	}
	folder, err := os.Open(filepath.Dir(j.path))
	if err != nil {
		return err
	}
	err = errors.Join(folder.Sync(), folder.Close())
	j.folderSynced = err == nil
	return err
}

// Read returns the record at p.
func (j *Journal) Read(p Place) (*Record, error) {
	line := make([]byte, p.length)
	var r Record
	_, err := j.file.ReadAt(line, p.offset)
	if err == nil {
		err = json.Unmarshal(line, &r)
	}
	if err != nil {
		return nil, fmt.Errorf("%s, at byte %d: %w", j.path, p.offset, err)
	}
	return &r, nil
}

// Close gives the session up.
func (j *Journal) Close() (err error) {
	if j.file != nil {
		err = j.file.Close()
	}
	if j.lock != nil {
		err = errors.Join(err, j.lock.Unlock())
	}
	if j.reserved && j.file == nil {
		_ = os.Remove(lockOf(j.path)) // One that stays only keeps its id from being drawn again.
		j.reserved = false
	}
	return err
}
