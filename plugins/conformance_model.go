package plugins

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/qed/qed/plugins/provider"
)

// These checks talk to the provider's real model.

const (
	trialTool = "read_note"
	// trialWord is in no prompt, so an answer that holds it has read the tool's result.
	trialWord = "marigold"
)

var trialTools = []provider.Tool{{
	Name: trialTool, Description: "Returns the text of a note.",
	Parameters: json.RawMessage(`{"type":"object","properties":{"title":{"type":"string"}},"required":["title"]}`),
}}

func (t trial) request(tools []provider.Tool, messages ...provider.Message) *provider.Request {
	return &provider.Request{Model: t.model, System: "This is a test of the connection. Do just what is asked.", Messages: messages, Tools: tools}
}

func user(text string) provider.Message { return provider.Message{Role: provider.RoleUser, Text: text} }

func (t trial) greeting() *provider.Request {
	return t.request(nil, user("Say hello in one sentence."))
}

// A trialReply is an answer as the next request would hold it, and what was seen on the way.
type trialReply struct {
	provider.Message
	pieces int
	usage  *provider.Usage
}

// ask also checks what must hold of every answer.
func (t trial) ask(ctx context.Context, req *provider.Request) (trialReply, error) {
	r := trialReply{Message: provider.Message{Role: provider.RoleAssistant}}
	err := t.call(ctx, req, func(e provider.Event) error {
		if e.Text != "" {
			r.pieces++
		}
		r.Text, r.Reasoning, r.usage = r.Text+e.Text, r.Reasoning+e.Reasoning, cmp.Or(e.Usage, r.usage)
		if e.Opaque != nil {
			r.Opaque = e.Opaque
		}
		if e.Call != nil {
			r.Calls = append(r.Calls, *e.Call)
		}
		if len(r.Text)+len(r.Reasoning) > 256<<10 || len(r.Calls) > 100 {
			return errors.New("the answer to a short question does not end")
		}
		return nil
	})
	switch u := r.usage; {
	case err != nil:
	case strings.TrimSpace(r.Text) == "" && len(r.Calls) == 0:
		err = errors.New("the answer has neither text nor a call")
	case !utf8.ValidString(r.Text) || !utf8.ValidString(r.Reasoning):
		err = errors.New("the answer is not UTF-8")
	case len(r.Calls) > 0 && len(req.Tools) == 0:
		err = errors.New("the answer calls a tool, and none was offered")
	case u != nil && (min(u.Input, u.Output, u.Cached) < 0 || u.Cached > u.Input):
		err = fmt.Errorf("the usage %+v is impossible: no count is negative, and Input includes Cached", *u)
	}
	return r, err
}

func (t trial) text(ctx context.Context) (string, error) {
	r, err := t.ask(ctx, t.greeting())
	usage := "no usage, so qed estimates it"
	if r.usage != nil {
		usage = fmt.Sprintf("%d tokens in, %d out", r.usage.Input, r.usage.Output)
	}
	return fmt.Sprintf("%.60q; pieces: %d; %s", r.Text, r.pieces, usage), err
}

func (t trial) roundTrip(ctx context.Context) (string, error) {
	req := t.request(trialTools, user("Call "+trialTool+` with the title "flower", then tell me the word in that note.`))
	r, err := t.ask(ctx, req)
	if err != nil {
		return "", err
	}
	if len(r.Calls) == 0 {
		return "", fmt.Errorf("no call came, only the text %.200q; the plugin, the server or the model lacks tools", t.hideKey(r.Text))
	}
	req.Messages = append(req.Messages, r.Message)
	for i := range r.Calls {
		call := &r.Calls[i]
		var args struct{ Title string }
		if call.Name != trialTool || json.Unmarshal([]byte(call.Arguments), &args) != nil || args.Title == "" {
			return "", fmt.Errorf("got the call %.60q with %.200q; want %s with a title, whole in one event", call.Name, call.Arguments, trialTool)
		}
		call.ID = cmp.Or(call.ID, fmt.Sprintf("call%05d", i))
		req.Messages = append(req.Messages, provider.Message{Role: provider.RoleTool, CallID: call.ID, Text: "The word is " + trialWord + "."})
	}
	if r, err = t.ask(ctx, req); err != nil {
		return "", fmt.Errorf("sending the result: %w", err)
	}
	if !strings.Contains(strings.ToLower(r.Text), trialWord) {
		return "", fmt.Errorf("the result said %q, and the answer %.200q does not", trialWord, t.hideKey(r.Text))
	}
	return "the model called " + trialTool + " and read its result", nil
}

// foreignHistory is what a plugin gets after /model: calls without its opaque data, and roles that do not alternate.
func (t trial) foreignHistory(ctx context.Context) (string, error) {
	_, err := t.ask(ctx, t.request(trialTools,
		user("Read the notes a and b."),
		provider.Message{Role: provider.RoleAssistant, Calls: []provider.Call{
			{ID: "other:0", Name: trialTool, Arguments: `{"title":"a"}`}, {ID: "other:1", Name: trialTool, Arguments: `{}`},
		}},
		provider.Message{Role: provider.RoleTool, CallID: "other:0", Text: "Café at noon."},
		provider.Message{Role: provider.RoleTool, CallID: "other:1", Text: "Error: title is required", IsError: true},
		user("Never mind b."), user("Say what a holds.")))
	return "another provider's conversation is accepted", err
}

func (t trial) cancellation(ctx context.Context) (string, error) {
	cancelled := errors.New("cancelled")
	err := t.call(ctx, t.request(nil, user("Count from 1 to 500.")), func(provider.Event) error { return cancelled })
	if !errors.Is(err, cancelled) {
		return "", cmp.Or(err, errors.New("the answer had no event to cancel at"))
	}
	if _, err := t.ask(ctx, t.greeting()); err != nil {
		return "", fmt.Errorf("the call after a cancelled one: %w", err)
	}
	return "the same process answers after a call is cancelled", nil
}
