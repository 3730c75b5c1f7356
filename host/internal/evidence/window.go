package evidence

import "github.com/qed/qed/host/internal/plain"

const duePercent = 80

// A Window is the evidence that no checkpoint has folded into claims.
type Window struct {
	index *Index
	from  int
	size  int
}

// Window measures against size the records after the last checkpoint and after the given number.
func (x *Index) Window(after, size int) Window {
	from, _ := x.search(max(after, x.fold.Through) + 1)
	return Window{x, from, size}
}

func (w Window) bytes() int {
	return w.index.totalBefore(len(w.index.entries)) - w.index.totalBefore(w.from)
}

// Due reports whether it is time for a checkpoint.
func (w Window) Due() bool { return w.bytes() >= w.size*duePercent/100 }

// Overflowed reports whether the verifier could no longer be shown all of it.
func (w Window) Overflowed() bool { return w.bytes() > w.size }

// Oldest returns the first records that fit in about want bytes: at least one, unless that exceeds most.
func (w Window) Oldest(want, most int) ([]*Item, error) {
	var items []*Item
	used := 0
	for i := w.from; i < len(w.index.entries); i++ {
		item, err := w.index.item(i)
		if err != nil {
			return nil, err
		}
		item.Content = plain.Cut(item.Content, w.size/8)
		used += len(plain.JSON(item)) + len(",")
		if used > most || used > want && len(items) > 0 {
			break
		}
		items = append(items, item)
	}
	return items, nil
}
