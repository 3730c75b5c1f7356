package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/qed/qed/plugins/provider"
)

// maxQuote is how many characters of a server's message are shown.
const maxQuote = 600

func failure(kind provider.ErrorKind, format string, args ...any) *provider.Error {
	return &provider.Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// declined is the model's refusal to answer, with the server's explanation if there is one.
type declined string

func (d declined) Error() string { return string(d) }

// newRefusal reads an error from a response's body, or from an event of its stream.
func newRefusal(res *http.Response, body []byte) *sdk.Error {
	r := new(sdk.Error)
	_ = r.UnmarshalJSON(body) // A body of another shape is quoted whole.
	r.StatusCode, r.Response, r.Message = res.StatusCode, res, cmp.Or(r.Message, string(body))
	return r
}

// explain gives err a kind, and a message that says what to do and holds no credential.
func (e *endpoint) explain(ctx context.Context, err error) error {
	var (
		known    *provider.Error
		refusal  *sdk.Error
		why      declined
		tooLarge *http.MaxBytesError
	)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, &known):
		return known
	case errors.As(err, &refusal):
		return e.explainRefusal(refusal)
	case errors.As(err, &why):
		return failure(provider.BadRequest, "The model declined to answer: %s Reword the request, /clear the conversation or use another model.", e.quote(string(why)))
	case errors.As(err, &tooLarge):
		return failure(provider.BadRequest, "%s sent an answer of more than %d MiB.", e.address(), maxAnswer>>20)
	}
	return failure(provider.Transient, "The answer from %s broke off: %s", e.address(), e.cause(err))
}

func (e *endpoint) explainRefusal(r *sdk.Error) *provider.Error {
	out := &provider.Error{Kind: kindOf(r)}
	what, advice := "answered "+strconv.Itoa(r.StatusCode), ""
	if r.StatusCode == http.StatusOK && r.Type() != "" {
		what = "reported an error"
	}
	switch {
	case out.Kind == provider.Auth:
		advice = e.keyAdvice()
	case out.Kind == provider.NoCredit:
		advice = "Add credit or raise the spend limit, or use another provider."
	case out.Kind == provider.ContextOverflow:
		out.ContextWindow = contextWindow(r)
	case out.Kind != provider.BadRequest:
		out.RetryAfter = provider.RetryAfter(r.Response.Header, []byte(r.RawJSON()))
	case r.StatusCode/100 == 3:
		advice = "Redirects are not followed: check " + e.urlSetting() + "."
	case r.StatusCode == http.StatusNotFound:
		advice = "Check the model's name and " + e.urlSetting() + "."
	case r.Type() == "" && r.StatusCode != http.StatusBadRequest:
		advice = "The Messages API does not answer like that: check " + e.urlSetting() + "."
	default:
		for name := range e.options.params {
			if mentions(r, strings.ToLower(name)) {
				advice = "Check providers." + e.Name + ".options."
			}
		}
	}
	out.Message = strings.TrimSpace(fmt.Sprintf("%s %s: %s %s", e.address(), what, e.quote(r.Message), advice))
	return out
}

// kindOf goes by the error's type as well as the status, which is 200 for an error in a stream.
func kindOf(r *sdk.Error) provider.ErrorKind {
	status, kind := r.StatusCode, string(r.Type())
	switch {
	// A spend limit is a 400 or a 429 that no wait will cure.
	case status == http.StatusPaymentRequired, kind == "billing_error", strings.HasSuffix(string(r.ErrorCode()), "spend_limit_reached"),
		mentions(r, "credit balance is too low", "api usage limits"):
		return provider.NoCredit
	case status == http.StatusUnauthorized, status == http.StatusForbidden, kind == "authentication_error", kind == "permission_error":
		return provider.Auth
	case status == http.StatusTooManyRequests, kind == "rate_limit_error":
		return provider.RateLimit
	case status == http.StatusRequestEntityTooLarge, kind == "request_too_large",
		mentions(r, "prompt is too long", "input is too long", "exceed context limit"),
		// Local servers and gateways speak this API too, in their own words.
		mentions(r, "exceeds the available context", "context size has been exceeded", "exceeds the context", "maximum context length",
			"maximum model length", "greater than the context length", "context length of only", "context length is only", "cannot truncate prompt",
			"no user query found in messages"):
		return provider.ContextOverflow
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout, status == http.StatusConflict,
		r.ErrorCode() == sdk.ErrorCodeBetaRequestBodyTimeout:
		return provider.Transient
	case status == http.StatusOK && kind != "invalid_request_error" && kind != "not_found_error" &&
		(kind != "" || strings.Contains(r.Response.Header.Get("Content-Type"), "event-stream")):
		return provider.Transient
	}
	return provider.BadRequest
}

func wording(r *sdk.Error) string { return strings.ToLower(strings.ReplaceAll(r.Message, "`", "")) }

func mentions(r *sdk.Error, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(wording(r), phrase) })
}

// number is the group of pattern in the refusal's message, or 0.
func number(r *sdk.Error, pattern string) (n int) {
	if m := regexp.MustCompile(pattern).FindStringSubmatch(wording(r)); m != nil {
		n, _ = strconv.Atoi(m[1])
	}
	return n
}

// contextWindow is the limit that an overflow names, or 0.
func contextWindow(r *sdk.Error) int {
	var body struct {
		Error struct {
			Window int `json:"n_ctx"`
		}
	}
	_ = json.Unmarshal([]byte(r.RawJSON()), &body) // Only llama-server has the field.
	return cmp.Or(body.Error.Window, number(r, `> (\d+)(?: maximum|, decrease|$)`),
		number(r, `(?:context (?:size|length|window)|model length|n_ctx)(?: is| of| only|[ :(])+(\d{3,})`))
}

// outputCeiling is the largest max_tokens that the model takes, if that is what the refusal is about.
func outputCeiling(r *sdk.Error) int {
	return number(r, `max_tokens: \d+ > (\d+), which is the maximum`)
}

// cause quotes a failure of the transport without the URL, whose query may hold a credential.
func (e *endpoint) cause(err error) string {
	if u, ok := errors.AsType[*url.Error](err); ok {
		err = u.Err
	}
	return e.quote(err.Error())
}

// quote makes one bounded, printable sentence of foreign text, with no credential in it.
func (e *endpoint) quote(said string) string {
	hide := func(secret string) {
		if len(secret) > 6 { // A shorter one is a placeholder, and may be part of any word.
			said = strings.ReplaceAll(said, secret, "[hidden]")
		}
	}
	hide(e.APIKey)
	for _, value := range e.Headers {
		hide(strings.TrimPrefix(value, "Bearer "))
	}
	for name := range e.base.Query() {
		hide(e.base.Query().Get(name))
	}
	said = strings.Join(strings.FieldsFunc(said, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }), " ")
	if short := fmt.Sprintf("%.*s", maxQuote, said); short != said {
		return short + "…"
	}
	return strings.TrimSuffix(cmp.Or(said, "no reason given"), ".") + "."
}
