package checkpoint

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/qed/qed/host/internal/evidence"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/host/internal/plain"
)

// The request states each of these.
const (
	maxClaims     = 32
	maxClaimChars = 2000
	maxBytes      = 16_000
	maxRefs       = 32
)

// A written claim is one as the model wrote it.
type written struct {
	Proof journal.Proof `json:"proofKind"`
	Claim string        `json:"claim"`
	Refs  []string      `json:"sourceRefs"`
}

// sourcesOf maps each id in a request to what a claim that cites it inherits.
func sourcesOf(previous []journal.Claim, items []*evidence.Item) map[string]journal.Claim {
	sources := map[string]journal.Claim{}
	for _, c := range previous {
		sources[c.ID] = c
	}
	for _, item := range items {
		sources[item.ID] = journal.Claim{Proof: item.Proof, Refs: []string{item.ID}, Ran: item.Ran}
	}
	return sources
}

// readClaims checks the shape of the whole reply before any bound: a model that has the shape can be told of
// a bound, while one that lacks it would only waste a second call.
func readClaims(text string, sources map[string]journal.Claim) ([]journal.Claim, error) {
	list, problem := parse(unfenced(text))
	if problem != "" {
		return nil, &llm.Fault{Problem: problem}
	}
	excess, wrong := excesses(list), wrongSources(list, sources)
	if problems := slices.Concat(excess, wrong); problems != nil {
		fault := &llm.Fault{Problem: strings.Join(problems[:min(len(problems), 8)], "; "), Correctable: true}
		if wrong == nil {
			// The model has the structure, and only more to say than the claims can hold.
			return nil, failure{goal.Capacity, fault}
		}
		return nil, fault
	}
	claims := make([]journal.Claim, len(list))
	for i, w := range list {
		c := journal.Claim{ID: "c" + strconv.Itoa(i+1), Proof: w.Proof, Claim: w.Claim}
		// The earlier claims' ids are about to be reused, so a claim keeps the records behind them instead.
		for _, ref := range w.Refs {
			source := sources[ref]
			for _, id := range source.Refs {
				if len(c.Refs) < maxRefs && !slices.Contains(c.Refs, id) {
					c.Refs = append(c.Refs, id)
				}
			}
			if !source.Ran.IsZero() && (c.Ran.IsZero() || source.Ran.Before(c.Ran)) {
				c.Ran = source.Ran
			}
		}
		claims[i] = c
	}
	return claims, nil
}

// unfenced returns what stands between the first Markdown fence and the last, or the end if there is only one.
func unfenced(text string) string {
	const fence = "```"
	text = strings.TrimSpace(text)
	_, body, fenced := strings.Cut(text, fence)
	if !fenced || strings.HasPrefix(text, "{") {
		return text
	}
	body = strings.TrimLeftFunc(body, func(r rune) bool { return r == '`' || r == ' ' || unicode.IsLetter(r) })
	if end := strings.LastIndex(body, fence); end >= 0 {
		body = body[:end]
	}
	return strings.TrimRight(body, "`")
}

// parse reads keys itself, because encoding/json would match them in any letter case.
func parse(text string) (list []written, problem string) {
	var top map[string]json.RawMessage
	var objects []map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &top) != nil || json.Unmarshal(top["claims"], &objects) != nil || len(objects) == 0 {
		return nil, `it is not a JSON object with a non-empty "claims" array`
	}
	if len(top) > 1 {
		return nil, `it has a key other than "claims"`
	}
	for i, object := range objects {
		w, problem := parseClaim(object)
		if problem != "" {
			return nil, fmt.Sprintf("claim %d %s", i+1, problem)
		}
		list = append(list, w)
	}
	return list, ""
}

func parseClaim(object map[string]json.RawMessage) (w written, problem string) {
	kinds := []journal.Proof{journal.ExternalFact, journal.DeliveredOutput, journal.UserInput}
	switch {
	case json.Unmarshal(object["proofKind"], &w.Proof) != nil || !slices.Contains(kinds, w.Proof):
		return w, "has no known proofKind"
	case json.Unmarshal(object["claim"], &w.Claim) != nil || strings.TrimSpace(w.Claim) == "":
		return w, "is empty"
	case json.Unmarshal(object["sourceRefs"], &w.Refs) != nil || len(w.Refs) == 0 || slices.Contains(w.Refs, ""):
		return w, "needs sourceRefs, a list of ids"
	case len(w.Refs) > maxRefs:
		return w, fmt.Sprintf("has more than %d sourceRefs", maxRefs)
	case len(slices.Compact(slices.Sorted(slices.Values(w.Refs)))) < len(w.Refs):
		return w, "repeats an id"
	case len(object) > 3:
		return w, "has an extra key"
	}
	return w, ""
}

// excesses names each bound on number or size that the claims are over.
func excesses(list []written) (problems []string) {
	if size := len(plain.JSON(list)); size > maxBytes {
		problems = append(problems, fmt.Sprintf("the claims have %d bytes, and may have at most %d", size, maxBytes))
	}
	if len(list) > maxClaims {
		problems = append(problems, fmt.Sprintf("there are %d claims, and there may be at most %d", len(list), maxClaims))
	}
	for i, w := range list {
		if n := utf8.RuneCountInString(w.Claim); n > maxClaimChars {
			problems = append(problems, fmt.Sprintf("claim %d has %d characters, and may have at most %d", i+1, n, maxClaimChars))
		}
	}
	return problems
}

func wrongSources(list []written, sources map[string]journal.Claim) (problems []string) {
	for i, w := range list {
		for _, ref := range w.Refs {
			if source, ok := sources[ref]; !ok {
				problems = append(problems, fmt.Sprintf("claim %d cites %q, which is not in the request", i+1, plain.Line(ref, 40)))
			} else if source.Proof != w.Proof {
				problems = append(problems, fmt.Sprintf("claim %d has the proofKind %s, but its source %s is %s", i+1, w.Proof, ref, source.Proof))
			}
		}
	}
	return problems
}

// full reports whether there is no room for another claim of the greatest length.
func full(claims []journal.Claim) bool {
	size := 0
	for _, c := range claims {
		size += len(plain.JSON(written{c.Proof, c.Claim, c.Refs}))
	}
	return len(claims) >= maxClaims || size > maxBytes-maxClaimChars
}
