package mcp

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// overHTTP speaks streamable HTTP or, for sse, the transport that it replaced.
func overHTTP(l *link, sse bool) (sdk.Transport, error) {
	address, err := url.Parse(l.entry.HTTPURL)
	if err != nil || address.Host == "" {
		return nil, errors.New("its url is not a URL that starts with http:// or https://")
	}
	requests, abandon := context.WithCancel(context.Background())
	context.AfterFunc(l.life, func() { time.AfterFunc(grace, abandon) }) // The goodbye is a request too.
	l.endpoint = &endpoint{address: address, headers: l.entry.Headers, life: requests}
	client := &http.Client{Transport: l.endpoint}
	if sse {
		return lasting{&sdk.SSEClientTransport{Endpoint: l.entry.HTTPURL, HTTPClient: client, MaxEventSize: maxMessage}, l.life}, nil
	}
	return &sdk.StreamableClientTransport{
		Endpoint: l.entry.HTTPURL, HTTPClient: client,
		MaxRetries: 2, MaxEventSize: maxMessage, DisableStandaloneSSE: true,
	}, nil
}

// A lasting transport keeps its stream open for life. The SDK's would close it once the start is over.
type lasting struct {
	sdk.Transport
	life context.Context
}

func (t lasting) Connect(context.Context) (sdk.Connection, error) { return t.Transport.Connect(t.life) }

// An endpoint sends requests to one origin, with the entry's headers, for as long as life lasts.
type endpoint struct {
	address *url.URL
	headers map[string]string
	life    context.Context
	// misunderstood means that a request was refused in the way that a server of another revision refuses it.
	misunderstood atomic.Bool
}

func (e *endpoint) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme != e.address.Scheme || r.URL.Host != e.address.Host {
		return nil, errors.New("it redirects to another origin; if you trust that one, make it the url")
	}
	ctx, cancel := context.WithCancel(r.Context())
	stop := context.AfterFunc(e.life, cancel)
	release := func() { stop(); cancel() }
	r = r.Clone(ctx)
	for name, value := range e.headers {
		r.Header.Set(name, value)
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		release()
		return nil, err
	}
	switch response.StatusCode {
	case http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed:
		e.misunderstood.Store(true)
	}
	// A stream that is fetched carries every reply of a session, so only its events are bounded.
	if r.Method != http.MethodGet {
		response.Body = http.MaxBytesReader(nil, response.Body, maxMessage)
	}
	response.Body = body{response.Body, release}
	return response, nil
}

type body struct {
	io.ReadCloser
	release func()
}

func (b body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
