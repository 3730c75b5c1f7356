package replay

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/tailscale/hujson"

	"github.com/qed/qed/plugins/provider"
)

// A step is the answer to one model call: its events, then its error if it has one.
type step struct {
	offset int
	expect []string
	events []provider.Event
	err    error
}

var errorKinds = []provider.ErrorKind{
	provider.Auth, provider.NoCredit, provider.RateLimit, provider.ContextOverflow,
	provider.Transient, provider.BadRequest, provider.Unreachable,
}

func (s *script) step(v hujson.Value) (step, error) {
	out := step{offset: v.StartOffset}
	var first provider.Event
	var reply string
	expect := func(v hujson.Value) error {
		out.expect = append(out.expect, "")
		return scalar(s, &out.expect[len(out.expect)-1], "a string, or a list of strings")(v)
	}
	err := s.object(v, fields{
		"text":      scalar(s, &first.Text, `a string; to answer with JSON, use "json" instead of "text"`),
		"reasoning": scalar(s, &first.Reasoning, "a string"),
		"json":      s.jsonObject(&reply),
		"expect": func(v hujson.Value) error {
			if v.Value.Kind() == '[' {
				return s.list(v, expect)
			}
			return expect(v)
		},
		"calls": func(v hujson.Value) error {
			return s.list(v, func(v hujson.Value) error {
				call, err := s.call(v)
				out.events = append(out.events, provider.Event{Call: call})
				return err
			})
		},
		"usage": func(v hujson.Value) error {
			u := new(provider.Usage)
			first.Usage = u
			return s.object(v, fields{"input": s.count(&u.Input), "output": s.count(&u.Output), "cached": s.count(&u.Cached)})
		},
		"error": func(v hujson.Value) error {
			failure, err := s.failure(v)
			out.err = failure
			return err
		},
	})
	first.Text += reply
	if err == nil && first.Text == "" && out.events == nil && out.err == nil {
		err = s.errorAt(v.StartOffset, `a step needs "text", "json", "calls" or "error"`)
	}
	out.events = slices.Insert(out.events, 0, first)
	return out, err
}

func (s *script) call(v hujson.Value) (*provider.Call, error) {
	call := &provider.Call{Arguments: "{}"}
	err := s.object(v, fields{"name": scalar(s, &call.Name, "a string"), "args": s.jsonObject(&call.Arguments)})
	if err == nil && call.Name == "" {
		err = s.errorAt(v.StartOffset, `a call needs the "name" of a tool`)
	}
	return call, err
}

func (s *script) failure(v hujson.Value) (*provider.Error, error) {
	var e provider.Error
	var seconds, window int64
	err := s.object(v, fields{
		"kind":              scalar(s, &e.Kind, "a string"),
		"message":           scalar(s, &e.Message, "a string"),
		"retryAfterSeconds": s.count(&seconds),
		"contextWindow":     s.count(&window),
	})
	if err == nil && !slices.Contains(errorKinds, e.Kind) {
		err = s.errorAt(v.StartOffset, `an error needs a "kind", one of %q`, errorKinds)
	}
	e.Message = cmp.Or(e.Message, "scripted error: "+string(e.Kind))
	e.RetryAfter, e.ContextWindow = time.Duration(seconds)*time.Second, int(window)
	return &e, err
}

func (s *script) count(into *int64) reader {
	return func(v hujson.Value) error {
		n, err := strconv.ParseFloat(compact(v), 64)
		if err != nil || n < 0 || n > 1e9 || n != math.Trunc(n) {
			return s.errorAt(v.StartOffset, "expected a whole number from 0 to 1000000000")
		}
		*into = int64(n)
		return nil
	}
}

func (s *script) jsonObject(into *string) reader {
	return func(v hujson.Value) error {
		if v.Value.Kind() != '{' {
			return s.errorAt(v.StartOffset, "expected an object, in { } and without quotes around it")
		}
		*into = compact(v)
		return nil
	}
}
