package openai

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"unicode"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"golang.org/x/net/http/httpguts"

	"github.com/qed/qed/plugins/provider"
)

const (
	defaultBaseURL = "https://api.openai.com/v1"
	maxAnswer      = 256 << 20
	maxErrorBody   = 64 << 10
)

// An endpoint is a checked Config: where requests go, and with which credentials.
type endpoint struct {
	config  provider.Config
	base    *url.URL
	options options
	http    *http.Client
}

func newEndpoint(c provider.Config, client *http.Client) (*endpoint, error) {
	c.Name = cmp.Or(c.Name, "openai")
	c.APIKey = strings.TrimSpace(c.APIKey)
	e := &endpoint{config: c, http: client}

	base, err := url.Parse(cmp.Or(strings.TrimSpace(c.BaseURL), defaultBaseURL))
	if err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https" {
		// The value is not quoted: it may hold a password, or be a key pasted in the wrong place.
		return nil, failure(provider.BadRequest,
			"%s is not an http or https URL. Write it like http://localhost:8080/v1.", e.urlSetting())
	}
	base.Path = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/chat/completions"), "/responses")
	e.base = base

	for name, value := range c.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, failure(provider.BadRequest, "providers.%s.headers: %q has a character that HTTP forbids in its name or value.", c.Name, name)
		}
	}
	known := serverAt(base.Hostname())
	if strings.ContainsFunc(c.APIKey, unicode.IsControl) {
		return nil, failure(provider.Auth, "The API key holds a line break or a control character. %s", e.keyAdvice())
	}
	if known != "" && c.APIKey == "" && !e.hasKeyHeader() {
		return nil, failure(provider.Auth, "%s needs an API key. %s", base.Hostname(), e.keyAdvice())
	}
	if e.options, err = parseOptions(c.Options, known, c.Name); err != nil {
		return nil, failure(provider.BadRequest, "providers.%s.options: %v.", c.Name, err)
	}
	return e, nil
}

// serverAt names the hosted service at host, or returns "". All of them need a key.
func serverAt(host string) string {
	switch strings.ToLower(host) {
	case "api.openai.com":
		return "openai"
	case "api.deepseek.com":
		return "deepseek"
	case "ollama.com":
		return "ollama"
	case "openrouter.ai":
		return "openrouter"
	case "generativelanguage.googleapis.com":
		return "gemini"
	case "dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com", "dashscope-us.aliyuncs.com", "cn-hongkong.dashscope.aliyuncs.com":
		return "dashscope"
	case "api.moonshot.ai", "api.moonshot.cn":
		return "moonshot"
	case "api.groq.com":
		return "groq"
	case "api.mistral.ai":
		return "mistral"
	}
	return ""
}

func (e *endpoint) hasKeyHeader() bool {
	for name := range e.config.Headers {
		if name = strings.ToLower(name); name == "authorization" || strings.HasSuffix(name, "api-key") {
			return true
		}
	}
	return false
}

// do makes one request. It returns a response only for a 2xx status, and a *refusal for any other.
func (e *endpoint) do(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	var connected, mayBeStale atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn:              func(string) { connected.Store(false) },
		GotConn:              func(c httptrace.GotConnInfo) { connected.Store(true); mayBeStale.Store(c.Reused) },
		GotFirstResponseByte: func() { mayBeStale.Store(false) },
	})
	opts := []option.RequestOption{
		option.WithHTTPClient(e.http),
		option.WithBaseURL(e.base.String()),
		option.WithAPIKey(e.config.APIKey),
		option.WithMaxRetries(0),
		option.WithMiddleware(screen),
	}
	for name, values := range e.base.Query() {
		opts = append(opts, option.WithQuery(name, values[0]))
	}
	if body != nil {
		opts = append(opts, option.WithRequestBody("application/json", body))
	}
	for name, value := range e.config.Headers {
		opts = append(opts, option.WithHeader(name, value))
	}
	// Not NewClient, which would send OPENAI_ORG_ID and OPENAI_CUSTOM_HEADERS to every server.
	api := sdk.Client{Options: opts}
	var res *http.Response
	err := api.Execute(ctx, method, path, nil, &res)
	if err != nil && mayBeStale.Load() && ctx.Err() == nil {
		// llama-server closes a connection after a stream without saying so, and the next step can race with that.
		e.http.CloseIdleConnections()
		err = api.Execute(ctx, method, path, nil, &res)
	}
	if err != nil && !connected.Load() {
		return nil, unreachable{err}
	}
	return res, err
}

// screen bounds what is read of a response, and takes refusals before the SDK does: it would read them
// without a limit, and lose the status and message of any that is not shaped like OpenAI's own.
func screen(req *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	res, err := next(req)
	if err != nil {
		return nil, err
	}
	if res.StatusCode/100 == 2 {
		res.Body = http.MaxBytesReader(nil, res.Body, maxAnswer)
		return res, nil
	}
	defer func() { _ = res.Body.Close() }()
	body, _ := io.ReadAll(io.LimitReader(res.Body, maxErrorBody)) // The status stands even if the body is cut.
	return nil, newRefusal(res.StatusCode, res.Header, body)
}

func (e *endpoint) urlSetting() string {
	setting := "providers." + e.config.Name + ".baseUrl"
	if e.config.Name == "openai" {
		return "OPENAI_BASE_URL or " + setting
	}
	return setting
}

func (e *endpoint) keyAdvice() string {
	switch c := e.config; {
	case c.APIKeyEnv == "":
		return fmt.Sprintf("Put the key in an environment variable and name that in providers.%s.apiKeyEnv.", c.Name)
	case c.APIKey == "":
		return fmt.Sprintf("%s is not set: run `export %[1]s=YOUR_KEY` and start qed again.", c.APIKeyEnv)
	default:
		return fmt.Sprintf("Check the key in %s.", c.APIKeyEnv)
	}
}

// redact removes credentials from text that came from elsewhere.
func (e *endpoint) redact(text string) string {
	password, _ := e.base.User.Password()
	secrets := []string{e.config.APIKey, password}
	for _, value := range e.config.Headers {
		secrets = append(secrets, strings.TrimPrefix(value, "Bearer "))
	}
	for _, values := range e.base.Query() {
		secrets = append(secrets, values...)
	}
	for _, secret := range secrets {
		// Shorter values are placeholders such as "x" or "ollama", and replacing them would garble the text.
		if len(secret) >= 7 {
			text = strings.ReplaceAll(text, secret, "[hidden]")
		}
	}
	return text
}

// public is u without the parts that may hold credentials.
func public(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}
