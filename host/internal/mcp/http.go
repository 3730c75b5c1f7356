package mcp

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func (v *server) overHTTP(l *link) (sdk.Transport, error) {
	address, err := url.Parse(v.entry.HTTPURL)
	if err != nil {
		return nil, errors.New("its httpUrl is not a URL")
	}
	headers, err := expand(v.entry.Headers)
	if err != nil {
		return nil, err
	}
	l.secret = address.RawQuery
	requests, abandon := context.WithCancel(context.Background())
	context.AfterFunc(l.life, func() { time.AfterFunc(grace, abandon) }) // The goodbye is a request too.
	return &sdk.StreamableClientTransport{
		Endpoint:   v.entry.HTTPURL,
		HTTPClient: &http.Client{Transport: &endpoint{address, headers, requests}},
		MaxRetries: 2, MaxEventSize: maxMessage, DisableStandaloneSSE: true,
	}, nil
}

// An endpoint sends requests to one origin, with the entry's headers, for as long as life lasts.
type endpoint struct {
	address *url.URL
	headers map[string]string
	life    context.Context
}

func (e *endpoint) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme != e.address.Scheme || r.URL.Host != e.address.Host {
		return nil, errors.New("it redirects to another origin; if you trust that one, put it in httpUrl")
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
	response.Body = body{http.MaxBytesReader(nil, response.Body, maxMessage), release}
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
