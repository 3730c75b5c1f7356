package verify

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"strings"
	"sync"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/llm"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/plugins/reply"
)

const maxReasonBytes = 4000

// Ask puts one request to the verifier. Of the judgement v it fills in only what the reply says.
func Ask(ctx context.Context, client *llm.Client, call llm.Call, request any, v *journal.Judgement) error {
	call.System, call.Whole = instructions, true
	return client.Ask(ctx, call, request, func(text string) error { return readVerdict(text, v) })
}

// readVerdict fills v from the verifier's reply.
func readVerdict(text string, v *journal.Judgement) error {
	object, err := reply.LastObject(text)
	if err != nil {
		return unreadable("it does not end in a whole JSON object")
	}
	var verdict struct {
		Decision     string
		Reason       string
		Requirements []journal.Requirement
	}
	if err := json.Unmarshal(object, &verdict); err != nil {
		return unreadable(`"decision" and "reason" must be strings, and each requirement needs a boolean "met" and a list of "evidence" ids`)
	}
	decision := goal.Decision(strings.ToLower(strings.TrimSpace(verdict.Decision)))
	if decision != goal.Accept && decision != goal.Reject {
		return unreadable(`"decision" must be "accept" or "reject"`)
	}

	var unmet []string
	for _, r := range verdict.Requirements {
		if !r.Met {
			unmet = append(unmet, r.Requirement)
		}
	}
	if decision == goal.Accept && unmet == nil && alsoRejects(text, string(object)) {
		return unreadable(`it gives both "reject" and "accept"; give the one decision that holds now`)
	}
	reason := cmp.Or(strings.TrimSpace(verdict.Reason), "The verifier gave no reason.")
	if unmet != nil {
		decision, reason = goal.Reject, reason+"\nNot met: "+strings.Join(unmet, "; ")
	}
	v.Decision, v.Reason, v.Requirements = decision, plain.Cut(reason, maxReasonBytes), verdict.Requirements
	return nil
}

var (
	// In a JSON string the quotes would be escaped, so this matches only a key and its value.
	rejectionInJSON = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)"decision"\s*:\s*"\s*reject`) })
	rejectionInText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(decision|verdict)\W{1,8}reject`) })
)

// alsoRejects reports whether a reply that ends in an accepting object holds a rejection too, as in "… once it is
// fixed, I would answer {…}". The opposite order needs no such care: a rejection costs a turn, and proves nothing false.
func alsoRejects(text, object string) bool {
	return rejectionInJSON().MatchString(object) || rejectionInText().MatchString(strings.Replace(text, object, "", 1))
}

func unreadable(problem string) error { return &llm.Fault{Problem: problem, Correctable: true} }
