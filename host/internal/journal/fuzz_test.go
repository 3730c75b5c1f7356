package journal

import (
	"strings"
	"testing"
)

// A listing skims the file by rules of its own, and must not refuse what a full reading accepts.
func FuzzSkim(f *testing.F) {
	header, records, _ := strings.Cut(fixture, "\n")
	f.Add(records)
	f.Add(`{"kind":"shown","events":[{"said":{"Text":"/review"}}]}` + "\n" + `{"kind":"setting"}` + "\n" + `{"kind":"result"}` + "\n" + `{"kind":"goal"`)
	home := f.TempDir()
	f.Fuzz(func(t *testing.T, records string) {
		plant(t, home, "s", header+"\n"+records)
		listing := Describe(home, "s")
		j, _, err := load(t, home, "s", true)
		if err != nil {
			return
		}
		check(t, j.Close())
		if listing.Unreadable {
			t.Fatalf("the session opens, but is listed as %q", listing.Title)
		}
	})
}
