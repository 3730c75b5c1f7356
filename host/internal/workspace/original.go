package workspace

import (
	"context"
	"slices"
	"strings"
)

// A Document is a text file as it once was.
type Document struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// Guides returns, for each folder between the root and a changed file, the first of the named files that it had
// when the snapshot was taken, as it was then. The root itself is left out.
func (s *Snapshot) Guides(ctx context.Context, names ...string) ([]Document, error) {
	const most, largest = 20, 128 << 10
	s.mu.Lock()
	m, now := s.manifest, s.seen
	s.mu.Unlock()
	st, err := s.store()
	if err != nil || m == nil {
		return nil, err
	}
	var guides []change
	visited := map[string]bool{"": true}
	for _, c := range changes(m.Tree, now) {
		for dir := parent(c.path); !visited[dir] && len(guides) < most; dir = parent(dir) {
			visited[dir] = true
			if f := m.Tree.Folders[dir].first(names); f != nil && f.ID != "" && f.Stamp.isRegular() && f.Stamp.Size <= largest {
				guides = append(guides, change{path: join(dir, f.Name), old: f})
			}
		}
	}
	var docs []Document
	err = st.originals(ctx, guides, func(c change, data []byte) {
		docs = append(docs, Document{Path: printable(c.path), Text: string(data)})
	})
	slices.SortFunc(docs, func(a, b Document) int { return strings.Compare(a.Path, b.Path) })
	return docs, err
}

// first returns the folder's file with the earliest of names, or nil.
func (f *folder) first(names []string) *file {
	for _, name := range names {
		if file := find(f.files(), name); file != nil {
			return file
		}
	}
	return nil
}
