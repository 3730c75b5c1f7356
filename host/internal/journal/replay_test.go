package journal

import (
	"bytes"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qed/qed/host/internal/goal"
)

//go:embed testdata/v1.jsonl
var fixture string

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func plant(t testing.TB, home, id, content string) (path string) {
	path = filepath.Join(folder(home), id+extension)
	check(t, os.MkdirAll(folder(home), 0o700))
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func contents(t testing.TB, path string) string {
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func load(t testing.TB, home, id string, readOnly bool) (j *Journal, records []Record, err error) {
	j, err = Open(home, id, readOnly, func(r *Record) { records = append(records, *r) })
	for _, r := range records {
		if err == nil {
			if again, err := j.Read(r.Place); err != nil || again.Kind != r.Kind || again.Text != r.Text {
				t.Fatalf("%+v is read back as %+v, %v", r, again, err)
			}
		}
	}
	return j, records, err
}

// reopens requires that a file either is refused and left alone, or takes a record and keeps all that it had.
func reopens(t testing.TB, home, content string) ([]Record, error) {
	path := plant(t, home, "s", content)
	j, before, err := load(t, home, "s", false)
	if contents(t, path) != content {
		t.Fatalf("opening changed %q", content)
	}
	if err != nil {
		return nil, err
	}
	added := Record{Kind: User, Text: "more"}
	check(t, j.Append(&added))
	check(t, j.Close())
	j, after, err := load(t, home, "s", true)
	check(t, err)
	check(t, j.Close())
	if len(after) != len(before)+1 || !reflect.DeepEqual(after[len(before)], added) || j.torn {
		t.Fatalf("after an append to %q the records are %+v", content, after)
	}
	return before, nil
}

func TestFormat1IsStillRead(t *testing.T) {
	records, err := reopens(t, t.TempDir(), fixture)
	check(t, err)
	var g *goal.Goal
	for _, r := range records {
		g = r.After(g)
	}
	if g.Tokens.Used != 125 || g.SideTokens.Used != 8 || g.Checks[0] != "make" || *records[3].Outcome.ExitCode != 0 || records[5].Fold.Claims[0].Refs[0] != "e1" {
		t.Fatalf("read as %+v and %+v", g, records)
	}
}

func TestAJournalOpensAfterTruncationAtEveryByte(t *testing.T) {
	home := t.TempDir()
	for n := range len(fixture) {
		// A line that lacks only its line feed is whole.
		want := strings.Count(fixture[:n+1], "\n") - 1
		records, err := reopens(t, home, fixture[:n])
		if want < 0 && (err == nil || !strings.Contains(err.Error(), "holds no session")) || want >= 0 && (err != nil || len(records) != want) {
			t.Fatalf("cut at %d: %d records, want %d; %v", n, len(records), want, err)
		}
	}
}

func TestWhatPowerLossAndEditorsLeave(t *testing.T) {
	zeros := strings.Repeat("\x00", 4096)
	for name, content := range map[string]string{
		"zeros at the end":       fixture + zeros,
		"a start and then zeros": fixture + `{"kind":"us` + zeros,
		"zeros and then an end":  fixture + zeros + "text\"}\n",
		"no final newline":       strings.TrimSpace(fixture),
		"CRLF":                   strings.ReplaceAll(fixture, "\n", "\r\n"),
		"BOM":                    "\ufeff" + fixture,
		"blank lines and spaces": strings.ReplaceAll(fixture, "\n", " \n\n"),
	} {
		if records, err := reopens(t, t.TempDir(), content); err != nil || len(records) != 9 {
			t.Errorf("%s: %d records, %v", name, len(records), err)
		}
	}
}

func TestDamageIsReportedWithFileAndLineAndNeverOverwritten(t *testing.T) {
	home := t.TempDir()
	lines := strings.SplitAfter(fixture, "\n")
	for i := range len(lines) - 1 {
		for _, bad := range []string{lines[i][:20], "\x00\x00\x00", "null", `{"kind":"result"}`, `{"kind":"new"}`, `{"kind":"goal","goal":{"id":"g","status":"done"}}`} {
			_, err := reopens(t, home, strings.Join(slices.Insert(slices.Clone(lines), i, bad+"\n"), ""))
			if want := fmt.Sprintf("%s:%d: the session is damaged", filepath.Join(folder(home), "s.jsonl"), i+1); err == nil || !strings.Contains(err.Error(), want) {
				t.Fatalf("%q at line %d: %v", bad, i+1, err)
			}
		}
	}
	if _, err := reopens(t, home, fixture+"garbage\n"); err == nil {
		t.Fatal("a finished last line that is no record was passed over")
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	_, err := reopens(t, t.TempDir(), strings.Replace(fixture, `"version":1`, `"version":3`, 1))
	if err == nil || !strings.Contains(err.Error(), "upgrade qed") {
		t.Fatal(err)
	}
}

func TestContinuePassesOverATornHeaderButNotADamagedOne(t *testing.T) {
	for newest, want := range map[string]string{
		"": "old", fixture[:30]: "old", "\x00\x00\x00": "old", strings.Replace(fixture, "/project", "/other", 1): "old",
		fixture: "new", fixture[1:]: "new",
	} {
		home := t.TempDir()
		check(t, os.Chtimes(plant(t, home, "old", fixture), time.Time{}, time.Unix(1, 0)))
		plant(t, home, "new", newest)
		sessions, err := Newest(home, In("/project"))
		check(t, err)
		if id := slices.Collect(sessions)[0].ID; id != want {
			t.Errorf("beside %.40q: %q", newest, id)
		}
		if all, _, err := List(home, Everywhere); err != nil || all[len(all)-1].Title != "fix the build" {
			t.Errorf("beside %.40q the list is %+v, %v", newest, all, err)
		}
	}
}

func TestListCountsTheSessionsOfOtherWorkspaces(t *testing.T) {
	home := t.TempDir()
	plant(t, home, "ours", fixture)
	plant(t, home, "theirs", strings.Replace(fixture, "/project", "/other", 1))
	if ours, others, err := List(home, In("/project")); err != nil || len(ours) != 1 || ours[0].ID != "ours" || others != 1 {
		t.Errorf("got %+v and %d others, %v", ours, others, err)
	}
}

func FuzzOpen(f *testing.F) {
	for _, seed := range []string{"", "\n", fixture, fixture[:200], fixture + "\x00\n", fixture + "{}", fixture + " ", `{"version":1}`} {
		f.Add([]byte(seed))
	}
	home := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte) {
		if records, _ := reopens(t, home, string(content)); len(records) > bytes.Count(content, []byte("\n")) {
			t.Fatalf("%d records from %q", len(records), content)
		}
	})
}
