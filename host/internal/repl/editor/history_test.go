package editor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestVersion1IsReadAndATornLineCostsNoOther(t *testing.T) {
	fixture, err := os.ReadFile("testdata/history-v1.jsonl")
	h := History{Path: filepath.Join(t.TempDir(), "history")}
	if err != nil || os.WriteFile(h.Path, append(fixture, `{"version":1,"te`...), 0o600) != nil || h.Add("three") != nil {
		t.Fatal("cannot write the history")
	}
	if got, err := h.Load(); err != nil || !slices.Equal(got, []string{"one", "two\nlines", "three"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTwoWritersKeepItBoundedPrivateAndWhole(t *testing.T) {
	const each = 100
	path := filepath.Join(t.TempDir(), "history")
	var writers sync.WaitGroup
	for _, name := range []string{"a", "b"} {
		writers.Go(func() {
			for i := range each {
				if err := (&History{Path: path}).Add(fmt.Sprintf("%s %d %s", name, i, strings.Repeat("x", 2000))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	if info, err := os.Stat(path); err != nil || info.Size() > mostHistory || info.Mode().Perm() != 0o600 {
		t.Fatalf("%+v, %v", info, err)
	}
	texts, _ := (&History{Path: path}).Load()
	next := map[byte]int{'a': each - 1, 'b': each - 1}
	for _, text := range slices.Backward(texts) {
		if want := fmt.Sprintf("%c %d ", text[0], next[text[0]]); !strings.HasPrefix(text, want) {
			t.Fatalf("%q was lost", want)
		}
		next[text[0]]--
	}
	if len(texts) < 60 {
		t.Errorf("only %d entries are left", len(texts))
	}
}
