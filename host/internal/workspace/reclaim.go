package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Reclaim removes the stores under home that nobody has used for 30 days and, beyond the 50 last used, for one day.
// It spares those whose ids needed returns, which is called only if there is something to remove.
// What it fails to remove waits for the next time.
func Reclaim(home string, needed func() (ids map[string]bool, err error)) {
	stores := filepath.Join(home, storesFolder)
	idle := idleStores(stores, time.Now())
	if len(idle) == 0 {
		return
	}
	spared, err := needed()
	if err != nil {
		return
	}
	for _, id := range idle {
		if spared[id] {
			// It counts as used, so that the question does not come up again at once.
			_ = os.Chtimes(filepath.Join(stores, id), time.Time{}, time.Now())
		} else {
			_ = os.RemoveAll(filepath.Join(stores, id))
		}
	}
}

func idleStores(stores string, now time.Time) (ids []string) {
	const day, kept = 24 * time.Hour, 50
	entries, _ := os.ReadDir(stores)
	var infos []fs.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for i, info := range infos {
		if idle := now.Sub(info.ModTime()); idle > 30*day || i >= kept && idle > day {
			ids = append(ids, info.Name())
		}
	}
	return ids
}
