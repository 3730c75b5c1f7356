package openai

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"github.com/qed/qed/plugins/provider"
)

// maxQuote is how many characters of a server's message are shown.
const maxQuote = 600

// unreachable marks an error that came before any connection was made.
type unreachable struct{ error }

func (u unreachable) Unwrap() error { return u.error }

func failure(kind provider.ErrorKind, format string, args ...any) *provider.Error {
	return &provider.Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// explain gives err a kind, and a message that says what to do and holds no credential.
func (e *endpoint) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if s, ok := errors.AsType[sendError](err); ok {
		return s.error
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if known, ok := errors.AsType[*provider.Error](err); ok {
		return known
	}
	if r, ok := errors.AsType[*refusal](err); ok {
		return e.explainRefusal(r)
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return failure(provider.BadRequest, "The answer from %s passed the limit of %d MiB.", public(e.base), maxAnswer>>20)
	}
	cause := err
	if u, ok := errors.AsType[*url.Error](err); ok {
		cause = u.Err // The rest repeats the URL, query and all.
	}
	if errors.As(err, new(x509.UnknownAuthorityError)) {
		return failure(provider.Unreachable, "Cannot trust %s: %s If your company has its own certificate authority, set SSL_CERT_FILE to its PEM file (on macOS, add it to the keychain).",
			public(e.base), e.quote(cause.Error()))
	}
	if _, ok := errors.AsType[unreachable](err); ok {
		return failure(provider.Unreachable, "Cannot reach %s: %s Check that the server is running and that %s is right.",
			public(e.base), e.quote(cause.Error()), e.urlSetting())
	}
	return failure(provider.Transient, "The answer from %s broke off: %s", public(e.base), e.quote(cause.Error()))
}

func (e *endpoint) explainRefusal(r *refusal) *provider.Error {
	what := "reported an error"
	if r.status != 0 {
		what = strings.TrimSpace(fmt.Sprintf("answered %d %s", r.status, http.StatusText(r.status)))
	}
	if said := e.quote(r.message); said != "" {
		what += ": " + said
	} else {
		what += "."
	}
	kind := r.kind()
	err := &provider.Error{Kind: kind, Message: strings.TrimSpace(public(e.base) + " " + what + " " + e.advice(r, kind))}
	if kind == provider.ContextOverflow {
		err.ContextWindow = r.contextWindow()
	}
	if kind == provider.RateLimit || kind == provider.Transient {
		err.RetryAfter = provider.RetryAfter(r.header, []byte(r.body))
	}
	return err
}

func (e *endpoint) advice(r *refusal, kind provider.ErrorKind) string {
	checkURL := fmt.Sprintf("Check the base URL (%s; it usually ends in /v1)", e.urlSetting())
	switch {
	case kind == provider.Auth && strings.HasSuffix(e.base.Hostname(), ".aliyuncs.com"):
		return fmt.Sprintf("%s A key works only in its own region, which %s chooses.", e.keyAdvice(), e.urlSetting())
	case kind == provider.Auth:
		return e.keyAdvice()
	case r.hasNoQuota():
		return "The account's quota for this model is zero, so waiting will not help: turn on billing, or use another model."
	case r.droppedTask():
		return "Ollama says that when a conversation outgrows its context window. " + raiseOllamaWindow
	case kind == provider.ContextOverflow && r.mentions("exceed_context_size"):
		return "To raise the limit, start llama-server with a larger -c."
	case kind == provider.NoCredit:
		return "The account is out of credit: add some, or use another provider."
	case kind != provider.BadRequest:
		return ""
	case !e.options.responses && r.asksForResponses():
		return fmt.Sprintf(`Put "api": "responses" in providers.%s.options.`, e.config.Name)
	case e.options.responses && r.status == http.StatusNotFound:
		return checkURL + ", the model name, and that the server has the Responses API."
	case r.status == http.StatusNotFound, r.status == http.StatusMethodNotAllowed:
		return checkURL + " and the model name."
	case r.status == http.StatusOK:
		return "That is not an answer of this API. " + checkURL + "."
	case r.status/100 == 3:
		target, err := url.Parse(r.header.Get("Location"))
		if err != nil {
			return checkURL + "."
		}
		return fmt.Sprintf("Redirects are not followed, and this one leads to %s %s.", e.quote(public(target)), checkURL)
	case r.mentions("stream_options"):
		return fmt.Sprintf(`To leave it out, put "stream_options": null in providers.%s.options.`, e.config.Name)
	case r.mentions("reasoning_content"):
		return fmt.Sprintf(`"sendReasoning" in providers.%s.options says whether to send it.`, e.config.Name)
	}
	for name := range e.options.params {
		if r.mentions(strings.ToLower(name)) {
			return fmt.Sprintf("Check providers.%s.options.", e.config.Name)
		}
	}
	return ""
}

// quote makes foreign text one bounded sentence of printable characters. It redacts first, so that
// the cut cannot leave half a key.
func (e *endpoint) quote(said string) string {
	words := strings.FieldsFunc(e.redact(said), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	runes := []rune(strings.Join(words, " "))
	switch {
	case len(runes) > maxQuote:
		return string(runes[:maxQuote]) + "…"
	case len(runes) == 0 || strings.ContainsRune(".!?。", runes[len(runes)-1]):
		return string(runes)
	}
	return string(runes) + "."
}
