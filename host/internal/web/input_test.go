package web

import (
	"encoding/json"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/qed/qed/host/internal/refusal"
)

func (s *site) decide(body string) (d decision) {
	s.Helper()
	status, _, text := s.send(http.MethodPost, s.url("/input"), strings.NewReader(body))
	if status != http.StatusOK || json.Unmarshal([]byte(text), &d) != nil {
		s.Fatalf("%s: %d %s", body, status, text)
	}
	return d
}

func TestAnInputIsSubmittedOnceWhateverComesWithItsID(t *testing.T) {
	s := newSite(t, `"worker": [{"text": "First."}, {"text": "Second."}]`).serve(false)
	for _, body := range []string{`{"id": "a", "text": "one"}`, `{"id": "a", "text": "one"}`, `{"id": "a"}`} {
		if d := s.decide(body); d != (decision{Input: 1}) {
			t.Errorf("%s: %+v", body, d)
		}
	}
	// A reloaded page has been told that this one was not sent, so it must not arrive after all.
	for _, body := range []string{`{"id": "b"}`, `{"id": "b", "text": "late"}`} {
		if s.decide(body).Error == "" {
			t.Errorf("%s was taken", body)
		}
	}
	s.decide(`{"id": "c", "text": "two"}`)
	if c := s.attach().until("Second.", `"busy":false`); strings.Count(c.transcript, `"said"`) != 2 || strings.Contains(c.transcript, "late") {
		t.Error(c.transcript)
	}
	s.post(http.StatusBadRequest, "/input", `{"text": "no id"}`)
}

func TestARefusedFormNamesItsField(t *testing.T) {
	s := newSite(t, "").serve(false)
	for fields, want := range map[string]refusal.Topic{
		`"objective": " "`: refusal.Objective,
		`"objective": "` + strings.Repeat("x", 1<<20) + `"`:       refusal.Objective,
		`"objective": "x", "protect": ["none/*"]`:                 "--protect",
		`"objective": "x", "fresh": true`:                         "--fresh",
		`"objective": "x", "tokens": "0"`:                         "--token-budget",
		`"objective": "x", "cost": "5"`:                           "--max-cost",
		`"objective": "x", "expects": {"id": "g", "revision": 1}`: refusal.Stale,
	} {
		id := string(want) + fields[:14]
		if d := s.decide(`{"id": ` + strconv.Quote(id) + `, "goal": {"verb": "set", ` + fields + `}}`); d.Error == "" || d.About != want {
			t.Errorf("%.80s: %+v", fields, d)
		}
	}
}

func TestAMessageThatIsRefusedAfterItWaitedIsHandedBack(t *testing.T) {
	s := newSite(t, "")
	s.Model = ""
	c := s.serve(false).attach()
	s.decide(`{"id": "a", "text": "/model"}`)
	s.decide(`{"id": "b", "text": "hello"}`)
	s.choose(http.StatusNoContent, c.until(`"queued":["hello"]`).dialog(), reject)
	if c.until(`{"kind":"returned","text":"hello"}`, "No model is set").now.Queued != nil {
		t.Errorf("still queued: %q", c.now.Queued)
	}
}

func TestASessionThatDoesNotExistIsNotFound(t *testing.T) {
	s := newSite(t, "").serve(false)
	for _, path := range []string{"/events", "/review", "/draft"} {
		if status, _, text := s.send(http.MethodGet, s.url(path)+"&session=../nothing", nil); status != http.StatusNotFound {
			t.Errorf("%s: %d %s", path, status, text)
		}
	}
}

func TestEveryFileOfAPatchIsListedWithItsOwnLines(t *testing.T) {
	const patch = "# Not in this patch: big.bin (added; over 8 MiB)\n" +
		"diff --git a/a b/c b/a b/c\nnew file mode 100644\n--- /dev/null\n+++ b/a b/c\n@@ -0,0 +1,3 @@\n+one\n+diff --git a/x b/x\n+three\n" +
		"diff --git \"a/\\303\\251\" \"b/\\303\\251\"\n--- \"a/\\303\\251\"\n+++ \"b/\\303\\251\"\n@@ -1 +1 @@\n--- old\n+new\n" +
		"diff --git a/p.png b/p.png\ndeleted file mode 100644\nGIT binary patch\nliteral 0\n"
	want := []file{
		{Path: "big.bin (added; over 8 MiB)", Note: "not in the patch"},
		{Path: "a b/c", Note: "new", Added: 3, Hunks: "@@ -0,0 +1,3 @@\n+one\n", Omitted: 2},
		{Path: "é", Added: 1, Removed: 1, Hunks: "@@ -1 +1 @@\n--- old\n+new\n"},
		{Path: "p.png", Note: "deleted, binary"},
	}
	if got := filesOf(patch, 90); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
