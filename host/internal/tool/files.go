package tool

import (
	"context"
	"errors"
	"io/fs"

	"github.com/qed/qed/host/internal/permit"
)

// FileOptions are the surroundings of the file tools.
type FileOptions struct {
	// Workspace is absolute.
	Workspace string
	// MaxOutput is the most bytes in one result.
	MaxOutput func() int
	// Hidden names the files that a search leaves out, and that no error may quote. The path is absolute.
	Hidden func(tool, path string) bool
	Mask   Mask
}

// Files returns read_file, write_file, edit, glob and grep_search.
func Files(o FileOptions) []Tool {
	return []Tool{
		reading(define("read_file", o.readFile)),
		define("write_file", o.writeFile),
		define("edit", o.edit),
		reading(define("glob", o.glob)),
		reading(define("grep_search", o.grep)),
	}
}

func reading(t Tool) Tool {
	t.Overlap = Reads
	return t
}

// call gives the file tools what they share: the gate's view of p, bounded output and errors that name p.
func (o FileOptions) call(kind permit.Kind, p place, run func(ctx context.Context, limit int) (Result, error)) Call {
	return Call{Action: p.action(kind), Title: p.shown, Run: func(ctx context.Context) Result {
		limit := outputLimit(o.MaxOutput)
		var result Result
		err := ctx.Err()
		if err == nil {
			err = p.unmoved()
		}
		if err == nil {
			result, err = run(ctx, limit)
		}
		if err != nil {
			return failure(o.explain(p, err), o.MaxOutput)
		}
		conversationOf(ctx).Saw(result.Seen)
		result.Output = bounded(result.Output, limit)
		return result
	}}
}

func (o FileOptions) explain(p place, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return o.withNearPath(p, p.explain(err))
	}
	return p.explain(err)
}
