package openai

import (
	"cmp"
	"encoding/json"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/qed/qed/plugins/provider"
)

// A refusal is a server's way of saying no: a status, or an error inside a response that began well.
// Its patterns are compiled when used, because refusals are rare and every start of qed would pay otherwise.
type refusal struct {
	// status is 0 when neither the response nor the body has one that means failure.
	status  int
	header  http.Header
	message string
	// body is in lower case. Codes and wordings are sought in all of it, since gateways nest them at any depth.
	body string
	// worthRetrying means that the fault was in the model's answer, whatever the status says.
	worthRetrying bool
}

func (r *refusal) Error() string { return r.message }

func newRefusal(status int, header http.Header, body []byte) *refusal {
	body = body[:min(len(body), maxErrorBody)]
	r := &refusal{status: status, header: header, body: strings.ToLower(string(body))}
	var value any
	if json.Unmarshal(body, &value) == nil {
		r.message = cmp.Or(messageIn(value), string(body))
	} else {
		markup := regexp.MustCompile(`(?is)<(style|script)\b.*?</(style|script)>|<[!/a-z][^>]*>`)
		r.message = html.UnescapeString(markup.ReplaceAllString(string(body), " "))
	}
	if status == 0 {
		r.status, _ = strconv.Atoi(r.find(`"(?:code|status|status_code|http_code)"\s*:\s*"?([45]\d\d)\b`))
	}
	return r
}

// unexpected is the error for a successful response that does not hold what was asked for.
func unexpected(body []byte) *refusal {
	r := newRefusal(0, nil, body)
	if r.status == 0 && !r.mentions(`"error"`) {
		r.status = http.StatusOK
	}
	return r
}

// messageIn finds the words meant for a person in an error of any shape.
func messageIn(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case []any:
		if len(v) > 0 {
			return messageIn(v[0])
		}
	case map[string]any:
		// OpenRouter says only "Provider returned error", and keeps the cause here.
		metadata, _ := v["metadata"].(map[string]any)
		cause := messageIn(metadata["raw"])
		for _, name := range []string{"message", "error", "detail", "errors", "msg"} {
			if message := messageIn(v[name]); message != "" {
				return strings.TrimSpace(message + " " + cause)
			}
		}
	}
	return ""
}

func (r *refusal) mentions(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(r.body, p) })
}

// find returns the first group of the first pattern that matches the body.
func (r *refusal) find(patterns ...string) string {
	for _, pattern := range patterns {
		if m := regexp.MustCompile(pattern).FindStringSubmatch(r.body); m != nil {
			return m[1]
		}
	}
	return ""
}

func (r *refusal) kind() provider.ErrorKind {
	switch s := r.status; {
	case r.worthRetrying:
		return provider.Transient
	case r.hasNoQuota():
		return provider.NoCredit
	case r.throttled():
		return provider.RateLimit
	case s == http.StatusPaymentRequired, r.mentions("insufficient_quota", "insufficient balance", "insufficient credits",
		"credit balance is too low", "billing_hard_limit", "exceeded_current_quota", "arrearage"):
		return provider.NoCredit
	case s == http.StatusForbidden && r.mentions("moderation", "flagged", "content_policy"),
		s == 0 && r.mentions("invalid_prompt", "_policy", "data_residency", "invalid_encrypted_content",
			"datainspectionfailed", "data_inspection_failed"):
		// The key is good, and waiting will not help: the server objects to what was sent.
		return provider.BadRequest
	case s == http.StatusUnauthorized, s == http.StatusForbidden,
		r.mentions("invalid_api_key", "api_key_invalid", "api key not valid", "pass a valid api key", "authentication_error"):
		return provider.Auth
	case r.overflowed():
		return provider.ContextOverflow
	case s == http.StatusTooManyRequests, s <= http.StatusOK && r.mentions("rate_limit", "rate limit", "too_many_requests", "resource_exhausted"):
		return provider.RateLimit
	case s == http.StatusNotImplemented, r.mentions("--jinja"), s == 0 && r.mentions("invalid_request", "invalidparameter", "model_not_found"):
		return provider.BadRequest
	case s == 0, s >= http.StatusInternalServerError, s == http.StatusRequestTimeout, s == http.StatusConflict:
		return provider.Transient
	}
	return provider.BadRequest
}

// hasNoQuota finds a limit of zero, which no waiting lifts, although the refusal may name a time to try again.
func (r *refusal) hasNoQuota() bool {
	return (r.status == 0 || r.status == http.StatusTooManyRequests) && r.find(`(\blimit(?:\\?")?:? ?0)(?:[^\d.]|\.\D|\.?$)`) != ""
}

// botchedCall finds the refusal of a call that the model wrote and the server could not parse.
func (r *refusal) botchedCall() bool { return r.mentions("tool_use_failed", "output_parse_failed") }

// droppedTask finds Ollama's complaint about a conversation from which it has itself dropped the user's message.
func (r *refusal) droppedTask() bool { return r.mentions("no user query found in messages") }

// throttled finds DashScope's limits per minute, which bear the code that elsewhere means an empty account.
func (r *refusal) throttled() bool {
	return (r.status == 0 || r.status == http.StatusTooManyRequests) && !r.mentions("free allocated quota", "free tier") &&
		r.mentions("#token-limit", "allocated quota exceeded", `"throttling`)
}

func (r *refusal) overflowed() bool {
	if r.status == http.StatusTooManyRequests {
		// A request larger than a whole minute's allowance will not pass however long it waits.
		return r.mentions("request too large for")
	}
	return r.status == http.StatusRequestEntityTooLarge || r.droppedTask() || r.mentions(
		"context_length_exceeded", "exceed_context_size", "maximum context length", "maximum prompt length",
		"exceeds the context", "exceeds the available context", "exceed context limit", "greater than the context length",
		"context size has been exceeded", "context length exceeded", "context window exceed", "exceeded model token limit",
		"longer than the maximum model length", "longer than the model's context", "reduce the length of the messages",
		"prompt is too long", "prompt too long", "input is too long", "range of input length",
		"exceeds the maximum number of tokens", "larger context length", "context length of only", "context length is only",
		"cannot truncate prompt", "too long to fit", "too long and exceeds limit", "tokens + `max_new_tokens` must be", "`inputs` must have less than",
	) || r.find(
		`(token count of \d+ exceeds)`,
		// vLLM subtracts the prompt from its window and objects to the result. -1 is more likely the user's own option.
		`(max_tokens must be at least 1, got -(?:[2-9]|\d\d))`,
	) != ""
}

// contextWindow is the limit that an overflow names, or 0. The size of the request usually stands close by.
func (r *refusal) contextWindow() int {
	const number = `(\d{1,3}(?:,\d{3})+|\d{3,})`
	limit, _ := strconv.Atoi(strings.ReplaceAll(r.find(
		`n_ctx\\?"?\s*[:=(]\s*`+number,
		`must (?:be (?:<|\\u003c)=|have less than) `+number,
		number+` maximum\b`,
		`(?:context (?:length|size|window)|(?:prompt|model) length|tokens allowed|limit)(?: is| of| only|[ :(])+`+number+`(?:$|[^\d ,]|, | [^+])`,
		`context limit: \d+ \+ \d+ (?:>|\\u003e) `+number,
		`input length should be \[\d+, ?`+number,
	), ",", ""))
	return limit
}
