package tool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"strings"
	"sync"

	"github.com/qed/qed/host/internal/permit"
)

const (
	// largestEdit bounds the files that are held in memory whole.
	largestEdit = 16 << 20
	largestDiff = 64 << 10
)

var errTooLarge = errors.New("edit handles files of up to 16 MiB; use a command for this one")

// A change is the new content of a file, worked out but not yet written.
type change struct {
	// before and after are text, and content is after as the file will hold it.
	before, after, content string
	summary                string
	// whole means that content was not derived from the file, so it drops whatever the caller has not seen there.
	whole bool
	// version is that of the file that the change was worked out from.
	version string
}

type writeArgs struct {
	Path    string  `json:"file_path"`
	Content *string `json:"content"`
}

func (o FileOptions) writeFile(a writeArgs) (Call, error) {
	// A large content has left several copies behind on its way here. Their memory can serve the write.
	if len(*a.Content) > largestEdit/4 {
		runtime.GC()
	}
	return o.change(a.Path, func(p place) (change, error) {
		c := change{after: *a.Content, content: *a.Content, whole: true, summary: fmt.Sprintf("Wrote %d bytes to %s.", len(*a.Content), p.shown)}
		var err error
		c.before, err = readWhole(p.real)
		switch {
		case errors.Is(err, errTooLarge), strings.ContainsRune(c.before, 0):
			c.before = "[content that cannot be shown]\n"
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return c, err
		case strings.Contains(c.before, "\r\n") && !strings.Contains(c.content, "\r\n"):
			// read_file does not show the difference, so the model could not have known.
			c.summary += " It had CRLF line endings and now has none."
		}
		return c, nil
	})
}

// changing lets one file change at a time. Calls run side by side, and two paths may name one file.
var changing sync.Mutex

// change plans afresh for Preview and for Run, so that what someone saved in between is not overwritten.
func (o FileOptions) change(path string, plan func(place) (change, error)) (Call, error) {
	if strings.HasSuffix(path, "/") {
		return Call{}, errors.New("file_path ends in a slash; name a file")
	}
	p, err := locate(o.Workspace, path)
	if err != nil {
		return Call{}, err
	}
	// previewed is the version that the user was shown a diff of.
	var previewed *string
	checked := func(ctx context.Context) (change, error) {
		version := versionOf(p.real)
		c, err := plan(p)
		if err != nil {
			return c, err
		}
		c.version = version
		unseen := conversationOf(ctx).behind(p.real, version) || previewed != nil && *previewed != version
		if c.whole && unseen && c.before != c.after {
			return c, errChanged
		}
		return c, o.Mask.checkStandIns(c.before, c.after)
	}
	call := o.call(permit.Edit, p, func(ctx context.Context, _ int) (Result, error) {
		changing.Lock()
		defer changing.Unlock()
		c, err := checked(ctx)
		if err != nil {
			return Result{}, err
		}
		result := Result{Output: c.summary, Diff: bounded(o.Mask.apply(diff(p, c.before, c.after)), largestDiff)}
		// An edit keeps what the caller has not seen, and so does not bring the caller up to date.
		if c.whole || !conversationOf(ctx).behind(p.real, c.version) {
			result.Seen = Versions{p.real: versionOfText(c.content)}
		}
		return result, replaceFile(p.real, c.version, c.content)
	})
	call.Preview = func(ctx context.Context) (string, error) {
		c, err := checked(ctx)
		if err != nil {
			return "", o.explain(p, err)
		}
		previewed = &c.version
		return o.Mask.apply(diff(p, c.before, c.after)), p.explain(writable(p.real))
	}
	return call, nil
}

func readWhole(path string) (string, error) {
	f, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return "", err
	}
	if info.Size() > largestEdit {
		return "", errTooLarge
	}
	var b strings.Builder
	b.Grow(int(info.Size()))
	if _, err = io.Copy(&b, io.LimitReader(f, largestEdit+1)); b.Len() > largestEdit {
		return "", errTooLarge
	}
	return b.String(), err
}
