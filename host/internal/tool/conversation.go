package tool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"sync"

	"github.com/cespare/xxhash/v2"
)

// Versions maps the real paths of files to fingerprints of their contents.
type Versions = map[string]string

// A Conversation is what the file tools remember of one caller: the working model, a subagent or a run of a skill.
// The zero value is a model that has seen nothing. It is safe for concurrent use.
type Conversation struct {
	// Verbatim is for a program, which wants a file's text without line numbers and with its long lines whole.
	Verbatim bool

	mu   sync.Mutex
	seen Versions
	// touched are the paths that calls have read, written or run in, until they are taken.
	touched []string
}

type conversationKey struct{}

// WithConversation makes the calls that run under the returned context a part of c.
func WithConversation(ctx context.Context, c *Conversation) context.Context {
	return context.WithValue(ctx, conversationKey{}, c)
}

// conversationOf makes a call that is part of no conversation one of its own.
func conversationOf(ctx context.Context) *Conversation {
	if c, _ := ctx.Value(conversationKey{}).(*Conversation); c != nil {
		return c
	}
	return &Conversation{Verbatim: true}
}

// Saw notes that the caller knows these files as they were then. It restores a conversation from its results.
func (c *Conversation) Saw(files Versions) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.seen == nil {
		c.seen = Versions{}
	}
	maps.Copy(c.seen, files)
}

// forget drops all that the caller has seen.
func (c *Conversation) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen = nil
}

// Touch notes that a call has worked on a file or in a folder.
func (c *Conversation) Touch(path string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.touched = append(c.touched, path)
}

// TakeTouched returns the paths that were touched since it was last called.
func (c *Conversation) TakeTouched() (paths []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	paths, c.touched = c.touched, nil
	return paths
}

// behind reports whether the caller knows the file as other than this version. One that it has never seen it cannot
// be wrong about, and one that is gone has nothing to lose.
func (c *Conversation) behind(path, version string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	seen, ok := c.seen[path]
	return ok && version != "" && seen != version
}

var errChanged = errors.New("the file has changed since you last read it, so nothing was written; " +
	"read it again with read_file, without offset or limit, and keep those changes")

func versionOfText(content string) string { return fmt.Sprintf("%x", xxhash.Sum64String(content)) }

// versionOf goes by the content, so that saving a file unchanged is no change. For a file that is too large to
// read at every call it goes by size and time. It is empty if the file cannot be read.
func versionOf(path string) string {
	f, err := openRegular(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > largestEdit {
		return fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano())
	}
	digest := xxhash.New()
	if _, err := io.Copy(digest, io.LimitReader(f, largestEdit)); err != nil {
		return ""
	}
	return fmt.Sprintf("%x", digest.Sum64())
}
