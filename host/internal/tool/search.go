package tool

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/plain"
)

const (
	mostFiles      = 1000
	defaultMatches = 100
	// matchWidth is how much of a long line is shown, and longestLine how much is matched in one piece.
	matchWidth  = 400
	longestLine = 4 << 20
)

var errFull = errors.New("the listing is full")

// A listing holds the lines of a search's result.
type listing struct {
	text              strings.Builder
	count, most, room int
	// shortened means that a line is not shown whole.
	shortened bool
}

func (l *listing) add(line string) error {
	line = validUTF8(line)
	if l.count == l.most || l.count > 0 && l.text.Len()+len(line) >= l.room {
		return errFull
	}
	l.count++
	l.text.WriteString(line + "\n")
	return nil
}

// result takes the error that ended the search.
func (l *listing) result(err error) (Result, error) {
	switch {
	case errors.Is(err, errFull):
		return Result{Output: noted(l.text.String(), "Cut after %d results; there are more. Narrow the pattern or the path.", l.count), Truncated: true}, nil
	case l.count == 0:
		return Result{Output: "No matches. Ignored files are left out unless path names them or their ignored folder."}, err
	}
	return Result{Output: l.text.String(), Truncated: l.shortened}, err
}

// each visits the files under p that match pattern and that the tool may reveal.
func (o FileOptions) each(ctx context.Context, tool string, p place, pattern string, visit func(file place, entry fs.DirEntry) error) error {
	base, _ := doublestar.SplitPattern(pattern)
	return walk{
		enter: func(dir string) bool {
			onPath := base == "." || strings.HasPrefix(dir+"/", base+"/") || strings.HasPrefix(base, dir+"/")
			return onPath && (strings.Contains(pattern, "**") || strings.Count(dir, "/") < strings.Count(pattern, "/"))
		},
		visit: func(rel string, entry fs.DirEntry) error {
			if !doublestar.MatchUnvalidated(pattern, rel) {
				return nil
			}
			file := place{filepath.Join(p.named, rel), filepath.Join(p.real, rel), filepath.Join(p.shown, rel)}
			if o.hides(tool, file) {
				return nil
			}
			return visit(file, entry)
		},
	}.from(ctx, o.Workspace, p.real)
}

func (o FileOptions) hides(tool string, p place) bool {
	return o.Hidden(tool, p.real) || p.named != p.real && o.Hidden(tool, p.named)
}

func checkGlob(pattern string) error {
	// Matching tries every combination of alternatives.
	const mostBraces = 8
	if !doublestar.ValidatePattern(pattern) || strings.Count(pattern, "{") > mostBraces {
		return fmt.Errorf("%q is not a valid glob; close every [ and {, or escape it with a backslash, and use at most %d {} groups",
			plain.Line(pattern, 80), mostBraces)
	}
	return nil
}

func searchTitle(pattern string, p place) string {
	if p.shown == "." {
		return pattern
	}
	return pattern + " in " + p.shown
}

type globArgs struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitempty"`
}

func (o FileOptions) glob(a globArgs) (Call, error) {
	if err := checkGlob(a.Pattern); err != nil {
		return Call{}, err
	}
	// A pattern that leads out of path moves the search, and the gate must see where to.
	pattern := path.Clean(a.Pattern)
	if base, rest := doublestar.SplitPattern(pattern); strings.HasPrefix(pattern, "../") {
		a.Path, pattern = path.Join(a.Path, base), rest
	} else if path.IsAbs(pattern) || strings.HasPrefix(pattern, "~/") {
		a.Path, pattern = base, rest
	}
	p, err := locate(o.Workspace, a.Path)
	if err != nil {
		return Call{}, err
	}
	call := o.call(permit.Read, p, func(ctx context.Context, limit int) (Result, error) {
		found := listing{most: mostFiles, room: limit - noteRoom}
		return found.result(o.each(ctx, "glob", p, pattern, func(file place, _ fs.DirEntry) error { return found.add(file.shown) }))
	})
	call.Title = searchTitle(pattern, p)
	return call, nil
}

type grepArgs struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitempty"`
	Glob    string `json:"glob,omitempty"`
	Limit   int    `json:"limit,omitempty"`
}

func (o FileOptions) grep(a grepArgs) (Call, error) {
	re, err := regexp.Compile(a.Pattern)
	if err != nil {
		return Call{}, fmt.Errorf("%s; the syntax is RE2, with no look-around, and a backslash makes a symbol literal", plain.Line(err.Error(), 200))
	}
	if a.Limit < 0 {
		return Call{}, errors.New("limit counts matches and cannot be negative")
	}
	names := cmp.Or(a.Glob, "*")
	if err := checkGlob(names); err != nil {
		return Call{}, err
	}
	if !strings.Contains(names, "/") {
		names = "**/" + names
	}
	p, err := locate(o.Workspace, a.Path)
	if err != nil {
		return Call{}, err
	}
	call := o.call(permit.Read, p, func(ctx context.Context, limit int) (Result, error) {
		s := search{re: re, mask: o.Mask, buf: bufio.NewReaderSize(nil, longestLine)}
		s.most, s.room = cmp.Or(a.Limit, defaultMatches), limit-noteRoom
		if info, err := os.Stat(p.real); err == nil && !info.IsDir() {
			if o.hides("grep_search", p) {
				return Result{}, errors.New("a permission rule denies reading this file")
			}
			return s.result(s.file(ctx, p))
		}
		return s.result(o.each(ctx, "grep_search", p, path.Clean(names), func(file place, entry fs.DirEntry) error {
			// One binary or unreadable file does not spoil a search of many.
			if entry.Type().IsRegular() && errors.Is(s.file(ctx, file), errFull) {
				return errFull
			}
			return ctx.Err()
		}))
	})
	call.Title = searchTitle(a.Pattern, p)
	return call, nil
}

type search struct {
	listing
	re   *regexp.Regexp
	mask Mask
	buf  *bufio.Reader
}

func (s *search) file(ctx context.Context, p place) error {
	var full error
	listed := 0
	err := eachLine(ctx, p.real, s.buf, func(number int, line []byte) bool {
		line = bytes.TrimSuffix(line, []byte("\n"))
		if number != listed && s.re.Match(line) {
			listed, full = number, s.add(fmt.Sprintf("%s:%d:%s", p.shown, number, s.excerpt(line)))
		}
		return full == nil
	})
	return cmp.Or(full, err)
}

// excerpt shortens a long line to the part around its first match.
func (s *search) excerpt(line []byte) string {
	text := s.mask.apply(string(line))
	if len(text) <= matchWidth {
		return text
	}
	s.shortened = true
	// The match is gone if it lay in a key.
	if match := s.re.FindStringIndex(text); match != nil && match[0] > matchWidth/4 {
		skip := match[0] - matchWidth/4
		text = "…" + plain.Tail(text, len(text)-skip)
	}
	if len(text) > matchWidth {
		text = plain.Head(text, matchWidth) + "…"
	}
	return text
}
