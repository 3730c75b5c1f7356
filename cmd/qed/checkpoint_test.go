package main_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

// How many pages of evidence bring a cramped machine's window to each state.
const (
	roomy      = 7
	due        = 10
	overflowed = 14
)

// cramped is a machine whose verifier has a small context, so that the window fills long before the conversation.
type cramped struct{ *machine }

func newCramped(t *testing.T) cramped {
	t.Helper()
	t.Parallel()
	m := newMachine(t)
	must(t, os.MkdirAll(m.qedHome, 0o700))
	must(t, os.WriteFile(filepath.Join(m.qedHome, "settings.json"), fmt.Appendf(nil, `{
		"model": {"maxRetrySeconds": 0},
		"goals": {"verifierModel": "small:judge"},
		"providers": {"small": {"plugin": "openai", "baseUrl": %q, "contextWindow": 8000}}
	}`, m.model.Origin+"/v1"), 0o600))
	must(t, os.WriteFile(filepath.Join(m.workspace, "page"), []byte(strings.Repeat("x", 1950)), 0o600))
	return cramped{m}
}

// turn queues a turn that reads so many pages. One of no pages still runs a tool.
func (m cramped) turn(pages int) {
	reply := "worker"
	for i := range pages {
		// Each call has a limit of its own, or they would be a loop.
		reply += fmt.Sprintf(` call read_file '{"file_path":"page","limit":%d}'`, i+1)
	}
	m.model.Script(reply + ` call glob '{"pattern":"page"}'`)
	m.model.Script("worker say 'So far so good.'")
}

// fold queues a checkpointer's reply. Its usage is too low to teach qed another size of token, which would move the window.
func (m cramped) fold(text string, parts ...string) {
	m.t.Helper()
	must(m.t, m.model.Queue(mock.Checkpointer, append([]string{"say", text, "usage", "100", "1"}, parts...)...))
}

// work runs a /goal line and returns the result.
func (m cramped) work(code int, line string) output {
	m.t.Helper()
	args := []string{"--trust", "-y", "-o", "json", "-p", "/goal " + line}
	if line == "resume" {
		args = append(args, "-c")
	}
	stdout, _ := m.run(code, args...)
	objects, err := readOutput(stdout)
	must(m.t, err)
	return objects[len(objects)-1]
}

// pause runs a new Goal, which pauses once the queued turns are over.
func (m cramped) pause() output {
	m.t.Helper()
	m.model.Script("worker status 401")
	return m.work(5, "read the page")
}

// succeed resumes the Goal and completes it, citing ref.
func (m cramped) succeed(ref string) output {
	m.t.Helper()
	m.model.Script(`worker call update_goal '{"status":"complete","reason":"done","evidenceRefs":["` + ref + `"]}'`)
	m.model.Script("verifier accept fine")
	return m.work(0, "resume")
}

func (m cramped) card() string {
	m.t.Helper()
	stdout, _ := m.run(0, "-c", "-p", "/goal")
	return stdout
}

// sent is the nth request of a kind, counting from 1.
func (m cramped) sent(kind mock.Kind, n int) string {
	m.t.Helper()
	all := m.model.Requests(kind)
	if n > len(all) {
		m.t.Fatalf("there are %d %s requests, want %d", len(all), kind, n)
	}
	return all[n-1].String()
}

// batch is the ids of the evidence in the nth checkpoint request.
func (m cramped) batch(n int) (ids []string) {
	m.t.Helper()
	for _, match := range regexp.MustCompile(`(?m)^evidence: .*"id":"(e\d+)"`).FindAllStringSubmatch(m.sent(mock.Checkpointer, n), -1) {
		ids = append(ids, match[1])
	}
	return ids
}

// want holds text to each pattern, or to its absence if it starts with "!".
func (m cramped) want(text string, patterns ...string) {
	m.t.Helper()
	for _, pattern := range patterns {
		if bare, absent := strings.CutPrefix(pattern, "!"); regexp.MustCompile("(?m)"+bare).MatchString(text) == absent {
			m.t.Errorf("want %#q in\n%.3000s", pattern, strings.ReplaceAll(text, "xxxxxxxxxx", ""))
		}
	}
}

func claim(text string, refs ...string) string {
	return fmt.Sprintf(`{"proofKind":"external_fact","claim":%q,"sourceRefs":["%s"]}`, text, strings.Join(refs, `","`))
}

func listed(each ...string) string { return `{"claims":[` + strings.Join(each, ",") + `]}` }

func many(n int, one string) string { return listed(slices.Repeat([]string{one}, n)...) }

func TestClaimsAreMadeKeptAndCited(t *testing.T) {
	m := newCramped(t)
	m.turn(roomy)
	m.turn(due - roomy)
	m.fold("```json\n" + listed(claim("The page is all x.", "e1", "e2"), claim("It was read again.", "e3")) + "\n```")
	m.want(m.pause().field("goal"), `"sideTokensUsed":101`, `"turnCount":2`, "!(?i)checkpoint")
	m.want(m.sent(mock.Checkpointer, 1), `^model: judge`, `^tools: $`, `^goal: {"objective":"read the page","revision":1}`,
		`^system: .*32 different ids`, `^system: .*32 claims`, `^system: .*2,000 characters`, `^system: .*16,000 bytes`)

	// A new process finds the claims, and the window begins where they end.
	m.model.Script(`worker call get_goal '{}'`)
	m.turn(0)
	m.succeed("c2")
	m.want(m.sent(mock.Worker, 7), `^tool: .*"id":"c1".*The page is all x.*"id":"c2"`)
	m.want(m.sent(mock.Verifier, 1), `^claims: .*The page is all x.*"id":"c1"`, `^claims: .*"id":"c2"`)
}

func TestAnOverflowIsFoldedOldestFirstAndStaysCitable(t *testing.T) {
	m := newCramped(t)
	m.turn(35)
	m.fold(listed(claim("The first batch.", "e1")))
	m.fold("I would rather not.")
	m.turn(0)
	m.fold(listed(claim("Two batches.", "c1")))
	m.fold(listed(claim("More batches.", "c1")), "always")
	m.want(m.pause().field("goal"), "!(?i)checkpoint")

	first, failed, halved := m.batch(1), m.batch(2), m.batch(3)
	if next := fmt.Sprint("e", len(first)+1); first[0] != "e1" || failed[0] != next || halved[0] != next || len(halved) > (len(failed)+1)/2 {
		t.Errorf("want the oldest, then the next, then half of those: got %s, %s, %s", first, failed, halved)
	}
	m.want(m.sent(mock.Checkpointer, 3), `^previousClaims: .*The first batch.*"id":"c1"`)
	m.succeed("e1")
	m.want(m.sent(mock.Verifier, 1), `^evidence: .*"id":"e1"`)
}

func TestOneCorrectiveCallNamesTheFault(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ reply, fault string }{
		"too many bytes":   {many(9, claim(strings.Repeat("y", 1900), "e1")), `\d+ bytes`},
		"a claim too long": {listed(claim(strings.Repeat("é", 2001), "e1")), "2001 characters"},
		"too many claims":  {many(33, claim("Read.", "e1")), "33 claims"},
		"an unknown id":    {listed(claim("Read.", "e999")), "e999"},
		"a changed kind":   {strings.Replace(listed(claim("Read.", "e1")), "external_fact", "user_input", 1), "user_input.*external_fact"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newCramped(t)
			// The same fault again earns no third call; after the next turn, a correction is taken.
			m.turn(due)
			m.fold(c.reply, "times", "3")
			m.turn(0)
			m.fold(listed(claim(strings.Repeat("é", 2000), "e1")))
			m.want(m.pause().field("goal"), "!(?i)checkpoint")
			m.want(m.sent(mock.Checkpointer, 2), "^assistant: ", "^user: .*"+c.fault)
			m.want(m.sent(mock.Checkpointer, 3), "!^assistant: ")
		})
	}
}

func TestAMalformedReplyGetsNoCorrectiveCall(t *testing.T) {
	t.Parallel()
	good := claim("Read.", "e1")
	beside := func(old, with string) string { return listed(good, strings.Replace(good, old, with, 1)) }
	var ids []string
	for i := range 33 {
		ids = append(ids, fmt.Sprint("e", i+1))
	}
	for name, reply := range map[string]string{
		"prose":                      "All is well.",
		"an array":                   "[" + good + "]",
		"no claims":                  listed(),
		"an extra key":               `{"claims":[` + good + `],"note":1}`,
		"an extra key in a claim":    beside(`{`, `{"id":"c1",`),
		"an unknown kind":            beside("external_fact", "hearsay"),
		"an empty claim":             beside("Read.", " "),
		"no ids":                     beside(`"e1"`, ``),
		"a number for an id":         beside(`"e1"`, `1`),
		"an empty id":                beside(`"e1"`, `""`),
		"an id twice":                beside(`"e1"`, `"e1","e1"`),
		"too many ids":               listed(good, claim("Read.", ids...)),
		"beside a correctable fault": listed(claim("Read.", "e999"), claim("", "e1")),
	} {
		t.Run(name, func(t *testing.T) {
			m := newCramped(t)
			m.turn(due)
			m.fold(reply)
			m.model.Script("worker call get_goal '{}'")
			m.want(m.pause().field("goal"), `"lastCheckpointFailure":"unusable reply`, "!checkpointStalls")
			m.want(m.sent(mock.Worker, 4), `^tool: .*"claims":\[\]`)
		})
	}
}

func TestTheWholeCheckSharesOneCeiling(t *testing.T) {
	m := newCramped(t)
	// Both requests must be made within the limit, also on a busy machine.
	must(t, os.WriteFile(filepath.Join(m.workspace, "..", "system.json"), []byte(`{"model": {"goalCheckpointTimeoutSeconds": 5}}`), 0o600))
	m.turn(due)
	m.fold(listed(claim("Read.", "e999")))
	m.fold(`{"claims":[`, "hang")
	m.want(m.pause().field("goal"), `"lastCheckpointFailure":"timeout after 5s`, `"pauseKind":"turn_failed"`)
}
