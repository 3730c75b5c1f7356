package main

import (
	"strings"
	"testing"

	"github.com/qed/qed/plugins/provider"
)

func TestEnvironmentIsIgnored(t *testing.T) {
	s := serve(t, say("hi"), say("hi"))
	for _, name := range []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE", "ANTHROPIC_CUSTOM_HEADERS"} {
		t.Setenv(name, "X-Leak: leak")
	}
	t.Setenv("ANTHROPIC_BASE_URL", s.URL+"/leak")
	req := s.step("", user("go"))
	req.Config.Headers = map[string]string{"anthropic-beta": "b"}
	s.ask(req)
	same(t, "key", s.request(0).header.Get("Authorization"), "Bearer "+dummyKey)
	same(t, "header", s.request(0).header.Get("Anthropic-Beta"), "b")

	req.Config = provider.Config{BaseURL: s.URL + "/v1/"} // a gateway that wants no key
	s.ask(req)
	same(t, "key", s.request(1).header.Get("Authorization"), "")
	same(t, "leak", strings.Contains(toJSON(s.request(0).header)+toJSON(s.request(1).header), "leak"), false)
}

func TestBadConfigIsRefusedWithoutARequest(t *testing.T) {
	s := serve(t)
	refused := func(kind provider.ErrorKind, part string, change func(*provider.Config)) {
		t.Helper()
		req := s.step("", user("go"))
		change(&req.Config)
		_, err := s.try(req)
		_ = failed(t, err, kind, part)
		_, err = s.provider.Models(t.Context(), req.Config)
		_ = failed(t, err, kind, part)
	}
	refused(provider.Auth, "export ANTHROPIC_API_KEY=", func(c *provider.Config) { c.APIKey = "" })
	refused(provider.Auth, "control character", func(c *provider.Config) { c.APIKey += "\nx" })
	refused(provider.BadRequest, "not an http", func(c *provider.Config) { c.BaseURL = dummyKey })
	refused(provider.BadRequest, "headers", func(c *provider.Config) { c.Headers = map[string]string{"a b": "c"} })
	for options, part := range map[string]string{
		`[]`: "an object", `{"max_tokens":"9"}`: "whole number", `{"max_tokens":0}`: "whole number",
		`{"thinking":true}`: "adaptive", `{"cache":"2h"}`: "1h", `{"stream":false}`: "remove it",
	} {
		refused(provider.BadRequest, part, func(c *provider.Config) { c.Options = []byte(options) })
	}
	s.Close()
	refused(provider.Unreachable, "Cannot reach", func(*provider.Config) {})
}

func TestModels(t *testing.T) {
	page := respond(200, "application/json", `{"data":[{"id":"old"}],"has_more":true,"last_id":"old"}`)
	s := serve(t, respond(200, "application/json", `{"data":[{"id":"new"}],"has_more":true,"last_id":"new"}`), page, page,
		refuse(401, "authentication_error", "No"))
	names, err := s.provider.Models(t.Context(), s.config(""))
	same(t, "error", err, nil)
	same(t, "names", strings.Join(names, " "), "new old")
	_, err = s.provider.Models(t.Context(), s.config(""))
	_ = failed(t, err, provider.Auth, "ANTHROPIC_API_KEY")
}
