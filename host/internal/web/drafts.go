package web

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// A draft is what has been typed and not sent, as page/kept.js describes it. It is kept in a file because a browser
// cannot keep it over a restart: to a browser, each port is another site.

// draftPath goes by the workspace for the server's own session, since the next run may have another session.
func (s *server) draftPath(v *view) string {
	name := v.session.Info().ID
	if v == s.own {
		name = fmt.Sprintf("%.12x", sha256.Sum256([]byte(s.settings.Workspace)))
	}
	return filepath.Join(s.settings.Home, "drafts", name+".json")
}

func (s *server) readDraft(v *view, _ *http.Request) (any, error) {
	kept, err := os.ReadFile(s.draftPath(v))
	if errors.Is(err, fs.ErrNotExist) || err == nil && !json.Valid(kept) {
		return struct{}{}, nil
	}
	return json.RawMessage(kept), err
}

func (s *server) keepDraft(v *view, r *http.Request) (any, error) {
	var kept json.RawMessage
	if err := s.decode(r, &kept); err != nil {
		return nil, err
	}
	s.storing.Lock()
	defer s.storing.Unlock()
	path := s.draftPath(v)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return nil, renameio.WriteFile(path, []byte(s.mask(string(kept))), 0o600)
}
