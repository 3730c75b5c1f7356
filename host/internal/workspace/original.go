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
	var docs []Document
	var ids []string
	visited := map[string]bool{"": true}
	for _, c := range changes(m.Tree, now) {
		for dir := parent(c.path); !visited[dir] && len(docs) < most; dir = parent(dir) {
			visited[dir] = true
			if f := m.Tree.Folders[dir].first(names); f != nil && f.ID != "" && f.Stamp.isRegular() && f.Stamp.Size <= largest {
				docs, ids = append(docs, Document{Path: printable(join(dir, f.Name))}), append(ids, f.ID)
			}
		}
	}
	if len(docs) == 0 {
		return nil, nil
	}
	err = st.blobs(ctx, ids, func(i int, data []byte) { docs[i].Text = string(data) })
	slices.SortFunc(docs, func(a, b Document) int { return strings.Compare(a.Path, b.Path) })
	return docs, err
}

// first returns the folder's file with the earliest of names, or nil.
func (f *folder) first(names []string) *file {
	for _, name := range names {
		if i := slices.IndexFunc(f.files(), func(f file) bool { return f.Name == name }); i >= 0 {
			return &f.Files[i]
		}
	}
	return nil
}
