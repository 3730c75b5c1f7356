package checkpoint

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/host/internal/llm/llmtest"
	"github.com/qed/qed/host/internal/plain"
)

func claim(text string, refs ...string) string {
	return string(plain.JSON(written{journal.ExternalFact, text, refs}))
}

func reply(claims ...string) string { return `{"claims":[` + strings.Join(claims, ",") + `]}` }

func many(n int, claim string) string { return reply(slices.Repeat([]string{claim}, n)...) }

func ids(n int) (list []string) {
	for i := range n {
		list = append(list, evidence.ID(i+1))
	}
	return list
}

var (
	one  = claim("it passed", "e1")
	good = reply(one)

	usable = []string{
		good, "```json\n" + good + "\n```", "Here:\r\n``` JSON\r\n" + good + "\r\n```\r\nDone.", "````\n" + good + "\n````", "```json\n" + good,
		"<think>{}</think>" + good, "```\n" + reply(claim("it printed ``` and </think>", "e1")) + "\n```",
		many(32, one), reply(claim(strings.Repeat("é", 2000), "e1")),
	}
	// correctable maps what the corrective call must name to a reply that earns it.
	correctable = map[string]string{
		"may have at most 16000":                            many(9, claim(strings.Repeat("x", 1900), "e1")),
		"claim 2 has 2001 characters, and may have at most": reply(one, claim(strings.Repeat("x", 2001), "e1")),
		"33 claims, and there may be at most 32":            many(33, one),
		`"e23", which is not in`:                            reply(claim("x", "e1", "e23")),
		"proofKind user_input, but its":                     strings.Replace(good, "external_fact", "user_input", 1),
	}
	malformed = []string{
		"Sure!", "[" + one + "]", "null", "{}", reply(), `{"claims":{}}`, `{"Claims":[` + one + `]}`, good[:30], good + good,
		`{"claims":[` + one + `],"note":1}`, reply(one, `{"id":"c1",`+one[1:]), reply(one, "null"), reply(one, `"text"`),
		reply(one, strings.Replace(one, "external_fact", "rumour", 1)), reply(one, claim(" ", "e1")),
		reply(one, claim("x")), reply(one, claim("x", []string{}...)), reply(one, claim("x", "")), reply(one, strings.Replace(one, `"e1"`, "1", 1)),
		reply(one, claim("x", "e1", "e2", "e1")), reply(one, claim("x", ids(33)...)),
		reply(claim(strings.Repeat("x", 2001), "e1"), claim("", "e1")),
	}
)

// answered runs a check and returns its fault, having required the given number of calls.
func answered(t *testing.T, calls int, first, second string) (*rig, goal.Fault) {
	t.Helper()
	r := newRig(t, 22, llmtest.Say(first), llmtest.Say(second), llmtest.Say(good))
	e := r.Run(t.Context())
	if len(r.model.Requests) != calls || (e.Fault == "") != (r.index.Claims() != nil) {
		t.Fatalf("%.200s: %d calls, %+v, %d claims kept", first, len(r.model.Requests), e, len(r.index.Claims()))
	}
	return r, e.Fault
}

func TestUsableRepliesGiveClaims(t *testing.T) {
	for _, text := range usable {
		if _, fault := answered(t, 1, text, good); fault != "" {
			t.Errorf("%.200s: %s", text, fault)
		}
	}
}

func TestTheRequestStatesEveryBound(t *testing.T) {
	r, _ := answered(t, 1, good, good)
	for _, bound := range []string{"32 claims", "2,000 characters", "16,000 bytes", "32 different ids"} {
		if !strings.Contains(r.model.Requests[0].System, bound) {
			t.Errorf("%q is missing", bound)
		}
	}
}

func TestOneCorrectiveCallNamesTheFault(t *testing.T) {
	for named, text := range correctable {
		r, fault := answered(t, 2, text, good)
		if sent := r.model.Requests[1].Messages; fault != "" || sent[1].Text != text || !strings.Contains(sent[2].Text, named) {
			t.Errorf("%s: %q after the correction %q", named, fault, sent[2].Text)
		}
		// A model that keeps to the structure but not to the sizes has too much to say.
		want := goal.UnusableReply
		if strings.Contains(r.model.Requests[1].Messages[2].Text, "at most") {
			want = goal.Capacity
		}
		if _, fault := answered(t, 2, text, text); fault != want {
			t.Errorf("%s, twice: %q", named, fault)
		}
	}
}

func TestAMalformedReplyGetsNoCorrectiveCall(t *testing.T) {
	for _, text := range malformed {
		if _, fault := answered(t, 1, text, good); fault != goal.UnusableReply {
			t.Errorf("%.200s: %q", text, fault)
		}
	}
}

func FuzzClaims(f *testing.F) {
	for _, text := range slices.Concat(usable, malformed) {
		f.Add(text)
	}
	for _, text := range correctable {
		f.Add(text)
	}
	f.Add(reply(claim("x", "c1", "e1"), claim("x", "e2")))
	sources := sourcesOf([]journal.Claim{{ID: "c1", Proof: journal.ExternalFact, Refs: []string{"e1"}}},
		[]*evidence.Item{{ID: "e1", Proof: journal.ExternalFact}, {ID: "e2", Proof: journal.DeliveredOutput}})
	f.Fuzz(func(t *testing.T, text string) {
		claims, err := readClaims(text, sources)
		if errors.As(err, new(*llm.Fault)) == (len(claims) > 0) || len(claims) > maxClaims {
			t.Fatalf("%d claims and %v", len(claims), err)
		}
		for _, c := range claims {
			// Each kind of proof has one record here, so a claim can rest on no other.
			if len(c.Refs) != 1 || sources[c.Refs[0]].Proof != c.Proof || c.Claim == "" || utf8.RuneCountInString(c.Claim) > maxClaimChars {
				t.Fatalf("kept %+v", c)
			}
		}
	})
}
