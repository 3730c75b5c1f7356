package journal

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
)

func TestOneWriterAndAnyReader(t *testing.T) {
	home := t.TempDir()
	first := New(home, "/project")
	check(t, first.Append(&Record{Kind: User, Text: "hello"}))
	if _, _, err := load(t, home, first.ID, false); !errors.Is(err, ErrBusy) || !strings.Contains(err.Error(), "process "+strconv.Itoa(os.Getpid())) {
		t.Fatalf("a second writer: %v", err)
	}
	reader, records, err := load(t, home, first.ID, true)
	check(t, err)
	if len(records) != 1 || reader.Append(&Record{Kind: User}) == nil {
		t.Fatalf("a reader saw %d records, or could write", len(records))
	}
	check(t, errors.Join(reader.Close(), first.Close()))
	next, _, err := load(t, home, first.ID, false)
	check(t, err)
	check(t, next.Close())
}

func TestFilesAreMadeLateAndPrivate(t *testing.T) {
	home := t.TempDir()
	glance := New(home, "/project")
	check(t, errors.Join(glance.Sync(), glance.Close()))
	if left, _ := os.ReadDir(folder(home)); len(left) > 0 {
		t.Fatalf("an empty session left %v", left)
	}
	j := New(home, "/project")
	check(t, errors.Join(j.Append(&Record{Kind: User}), j.Sync(), j.Close()))
	for path, want := range map[string]os.FileMode{folder(home): 0o700, j.path: 0o600, j.lock.Path(): 0o600} {
		info, err := os.Stat(path)
		check(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
}

func TestSessionsThatDrawTheSameIDInOneSecondGetDifferentOnes(t *testing.T) {
	home := t.TempDir()
	// The clock stands still in here, and each session draws the same letters first.
	synctest.Test(t, func(t *testing.T) {
		begin := func() *Journal {
			cryptotest.SetGlobalRandom(t, 1)
			return New(home, "/project")
		}
		ended := begin()
		check(t, errors.Join(ended.Append(&Record{Kind: User}), ended.Close()))
		for _, j := range []*Journal{begin(), begin()} {
			check(t, errors.Join(j.Append(&Record{Kind: User}), j.Close()))
			if !regexp.MustCompile(`^\d{8}-\d{6}-[a-z2-7]{4}$`).MatchString(j.ID) {
				t.Errorf("the id is %s", j.ID)
			}
		}
	})
}

func TestKeysAreHidden(t *testing.T) {
	for _, c := range []struct {
		keys       []string
		text, want string
	}{
		{[]string{"sk-dummy1234"}, "A=sk-dummy1234\nsk-dummy1234", "A=[key]\n[key]"},
		{[]string{"sk-dummy1234\r\n"}, "sk-dummy1234.", "[key]."},
		{[]string{"DummyDummyDummyDummyDummy"}, "DummyDummyDummyDummyDummy", "[key]"},
		{[]string{`du"mm\y<1234&`}, `x du"mm\y<1234&`, "x [key]"},
		{[]string{"sk-dummy1", "sk-dummy1-longer"}, "sk-dummy1-longer", "[key]"},
		{[]string{"not-needed"}, "a\not-needed, not-needed", "a\not-needed, [key]"},
		{[]string{"", "ollama", "placeholder"}, "ollama placeholder", "ollama placeholder"},
	} {
		j := New(t.TempDir(), "/project")
		for _, key := range c.keys {
			j.Hide(key)
		}
		r := &Record{Kind: User, Text: c.text}
		check(t, j.Append(r))
		if stored, err := j.Read(r.Place); err != nil || stored.Text != c.want {
			t.Errorf("%q is stored as %+v, %v", c.text, stored, err)
		}
		check(t, j.Close())
	}
}

func TestAFailedWriteLeavesNoHalfRecord(t *testing.T) {
	// The limit on file size binds a whole process, so the test runs in one of its own.
	const child = "QED_TEST_FULL_DISK"
	if os.Getenv(child) == "" {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), child+"=1")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	var usual syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	home := t.TempDir()
	for room := uint64(0); ; room++ {
		j := New(home, "/project")
		j.path = strings.Replace(j.path, j.ID, strconv.FormatUint(room, 10), 1)
		check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: room, Max: usual.Max}))
		err := j.Append(&Record{Kind: User, Text: "lost"})
		check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
		if err == nil && room > 0 {
			check(t, j.Close())
			return
		}
		left := contents(t, j.path)
		if !errors.Is(err, syscall.EFBIG) || !strings.Contains(err.Error(), "cannot save the session") || left != "" && strings.Index(left, "\n") != len(left)-1 {
			t.Fatalf("with room for %d bytes: %v, leaving %q", room, err, left)
		}
		check(t, errors.Join(j.Append(&Record{Kind: User, Text: "kept"}), j.Close()))
		if records, err := reopens(t, home, contents(t, j.path)); err != nil || len(records) != 1 || records[0].Text != "kept" {
			t.Fatalf("once there was more room than %d bytes: %+v, %v", room, records, err)
		}
	}
}
