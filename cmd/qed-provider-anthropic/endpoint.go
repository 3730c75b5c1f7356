package main

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"golang.org/x/net/http/httpguts"

	"github.com/qed/qed/plugins/provider"
)

const (
	officialHost = "api.anthropic.com"
	maxAnswer    = 256 << 20
	maxErrorBody = 64 << 10
)

// An endpoint is a checked Config: where requests go, and with which credentials.
type endpoint struct {
	provider.Config
	base    *url.URL
	options options
	api     sdk.Client
}

func newEndpoint(config provider.Config) (*endpoint, error) {
	e := &endpoint{Config: config}
	e.Name = cmp.Or(e.Name, "anthropic")
	var err error
	e.base, err = url.Parse(cmp.Or(strings.TrimSpace(e.BaseURL), "https://"+officialHost))
	if err != nil || e.base.Hostname() == "" || !strings.HasPrefix(e.base.Scheme, "http") {
		// The value may hold a password, so it is not shown.
		return nil, failure(provider.BadRequest, "%s is not an http or https URL. Write it like https://%s.", e.urlSetting(), officialHost)
	}
	for _, suffix := range []string{"/", "/messages", "/v1"} {
		e.base.Path = strings.TrimSuffix(e.base.Path, suffix)
	}
	if e.options, err = parseOptions(e.Options); err != nil {
		return nil, failure(provider.BadRequest, "providers.%s.options: %v.", e.Name, err)
	}
	return e, e.authorize()
}

// authorize makes the SDK's client by hand: NewClient looks for credentials in the environment and the home folder.
func (e *endpoint) authorize() error {
	opts := []option.RequestOption{
		option.WithBaseURL(e.base.String()),
		option.WithMaxRetries(0),
		option.WithoutOpenTelemetry(),
		option.WithMiddleware(e.screen),
		// A redirect would take the key and the conversation somewhere that the user did not choose.
		option.WithHTTPClient(&http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}),
	}
	for name := range e.base.Query() {
		opts = append(opts, option.WithQuery(name, e.base.Query().Get(name)))
	}
	hasKey := e.APIKey != ""
	if hasKey {
		opts = append(opts, option.WithAPIKey(e.APIKey))
	}
	// The SDK sends the key in Authorization, and many gateways still read only the older header.
	if hasKey && !e.official() {
		opts = append(opts, option.WithHeader("X-Api-Key", e.APIKey))
	}
	for name, value := range e.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return failure(provider.BadRequest, "providers.%s.headers: the name or value of %q cannot be sent over HTTP.", e.Name, name)
		}
		hasKey = hasKey || strings.EqualFold(name, "Authorization") || strings.EqualFold(name, "X-Api-Key")
		opts = append(opts, option.WithHeader(name, value))
	}
	switch {
	case !httpguts.ValidHeaderFieldValue(e.APIKey):
		return failure(provider.Auth, "The API key has a control character in it. %s", e.keyAdvice())
	case !hasKey && (e.APIKeyEnv != "" || e.official()):
		return failure(provider.Auth, "%s needs an API key. %s", e.Name, e.keyAdvice())
	}
	e.api = sdk.Client{Options: opts}
	return nil
}

func (e *endpoint) official() bool { return strings.EqualFold(e.base.Hostname(), officialHost) }

// screen lets through only what may be an answer, and bounds it. Left alone, the SDK takes a redirect or
// a web page for success, and reads errors of any size.
func (e *endpoint) screen(req *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	res, err := next(req.WithContext(httptrace.WithClientTrace(req.Context(), trace)))
	if err != nil {
		if errors.As(err, new(x509.UnknownAuthorityError)) {
			err = failure(provider.Unreachable, "Cannot trust %s: %s If your company has its own certificate authority, "+
				"set SSL_CERT_FILE to its PEM file (on macOS, add it to the keychain).", e.address(), e.cause(err))
		} else if !connected.Load() {
			err = failure(provider.Unreachable, "Cannot reach %s: %s Check the network and %s.", e.address(), e.cause(err), e.urlSetting())
		}
		return nil, err
	}
	want := "application/json"
	if req.Method == http.MethodPost {
		want = "text/event-stream"
	}
	if got, _, _ := mime.ParseMediaType(res.Header.Get("Content-Type")); got == want && res.StatusCode == http.StatusOK {
		res.Body = http.MaxBytesReader(nil, res.Body, maxAnswer)
		return res, nil
	}
	defer func() { _ = res.Body.Close() }()
	body, _ := io.ReadAll(io.LimitReader(res.Body, maxErrorBody)) // A cut body does not void the status.
	return nil, newRefusal(res, body)
}

// address leaves out the parts of the URL that may hold credentials.
func (e *endpoint) address() string { return e.base.Scheme + "://" + e.base.Host + e.base.Path }

func (e *endpoint) urlSetting() string {
	if e.Name == "anthropic" {
		return "ANTHROPIC_BASE_URL or providers.anthropic.baseUrl"
	}
	return "providers." + e.Name + ".baseUrl"
}

func (e *endpoint) keyAdvice() string {
	if e.APIKeyEnv == "" {
		return fmt.Sprintf("Name the variable that holds the key in providers.%s.apiKeyEnv.", e.Name)
	}
	if e.APIKey == "" {
		return fmt.Sprintf("Run `export %s=YOUR_KEY` and start qed again.", e.APIKeyEnv)
	}
	return fmt.Sprintf("Check the key in %s.", e.APIKeyEnv)
}
