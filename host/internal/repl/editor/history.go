package editor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/peterh/liner"
)

const (
	historyVersion = 1
	// A file that grows past mostHistory bytes loses its older half.
	mostHistory = 256 << 10
	mostEntry   = 16 << 10
	// A shorter key is a stand-in, such as "none", that ordinary text may contain.
	leastSecret = 8
)

// A History is a file of what was entered, one JSON object a line. Any number of processes may share it.
type History struct {
	Path string
	// Secrets keep out any entry that contains one.
	Secrets []string
}

type entry struct {
	Version int    `json:"version"`
	Text    string `json:"text"`
}

// Load returns the newest entries, oldest first. It passes over lines that are torn or of another version.
func (h *History) Load() (texts []string, err error) {
	data, err := os.ReadFile(h.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for line := range bytes.Lines(data) {
		var e entry
		if json.Unmarshal(line, &e) == nil && e.Version == historyVersion && e.Text != "" {
			texts = append(texts, e.Text)
		}
	}
	texts = slices.Compact(texts)
	return texts[max(len(texts)-liner.HistoryLimit, 0):], err
}

// Add appends text, unless it is too long or holds a secret.
func (h *History) Add(text string) error {
	if len(text) > mostEntry || slices.ContainsFunc(h.Secrets, func(s string) bool { return len(s) >= leastSecret && strings.Contains(text, s) }) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(h.Path), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	lock := flock.New(h.Path+".lock", flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return fmt.Errorf("cannot lock %s: %w", h.Path, err)
	}
	defer lock.Close()

	data, err := os.ReadFile(h.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	line, _ := json.Marshal(entry{historyVersion, text}) // a string always encodes
	if len(data) > 0 && data[len(data)-1] != '\n' {
		line = append([]byte("\n"), line...)
	}
	line = append(line, '\n')
	if len(data)+len(line) > mostHistory {
		_, newer, _ := bytes.Cut(data[len(data)-mostHistory/2:], []byte("\n"))
		return renameio.WriteFile(h.Path, append(newer, line...), 0o600)
	}
	file, err := os.OpenFile(h.Path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(line)
	return errors.Join(err, file.Close())
}
