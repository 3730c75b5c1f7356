package openai

import (
	"cmp"
	"encoding/json"
	"strings"
)

// An output is what the events of the Responses API have shown so far. They are turned into the deltas of
// chat completions, so that one set of rules holds for both.
type output struct {
	// items are those that are done. The encrypted reasoning of one that has only begun may be partial.
	items      []item
	callsBegun int
	// wrote and thought say that text, and that reasoning, came as deltas.
	wrote, thought bool
}

type outputEvent struct {
	Type     string          `json:"type"`
	Delta    string          `json:"delta"`
	Item     item            `json:"item"`
	Response response        `json:"response"`
	Error    json.RawMessage `json:"error"`
}

type response struct {
	Status     string                  `json:"status"`
	Error      json.RawMessage         `json:"error"`
	Incomplete struct{ Reason string } `json:"incomplete_details"`
	Output     []item                  `json:"output"`
	Usage      struct {
		Input   int64        `json:"input_tokens"`
		Output  int64        `json:"output_tokens"`
		Total   int64        `json:"total_tokens"`
		Details inputDetails `json:"input_tokens_details"`
		charge
	} `json:"usage"`
}

type part struct {
	Type    string `json:"type"`
	Text    string `json:"text"`
	Refusal string `json:"refusal,omitempty"`
}

const paragraph = "\n\n"

// addEvent takes in one event, which is JSON. One of an unknown type is skipped.
func (a *answer) addEvent(data []byte) error {
	var e outputEvent
	_ = json.Unmarshal(data, &e) // A field of a surprising type is left empty.
	if e.Type == "error" || isError(e.Error) {
		return newRefusal(0, nil, data)
	}
	switch o, kind := a.output, strings.TrimPrefix(e.Type, "response."); kind {
	case "output_text.delta", "refusal.delta":
		o.wrote = o.wrote || e.Delta != ""
		a.addText(e.Delta, "")
	case "reasoning_summary_text.delta", "reasoning_text.delta", "reasoning.delta":
		o.thought = o.thought || e.Delta != ""
		if kind != "reasoning_summary_text.delta" {
			a.reasoningForm = inItem
		}
		a.addText("", e.Delta)
	case "reasoning_summary_part.added":
		if o.thought {
			a.addText("", paragraph)
		}
	case "output_item.added":
		if e.Item.Type == itemCall {
			o.callsBegun++
		} else if e.Item.Type == itemMessage && o.wrote {
			a.addText(paragraph, "")
		}
	case "output_item.done":
		o.items = append(o.items, e.Item)
	case "completed", "incomplete", "failed":
		e.Response.Status = cmp.Or(e.Response.Status, kind)
		return a.addResponse(e.Response)
	}
	return a.sendErr
}

// addWhole takes in a response that was not streamed.
func (a *answer) addWhole(data []byte) error {
	var r response
	if _ = json.Unmarshal(data, &r); r.Output == nil && !isError(r.Error) {
		return unexpected(data)
	}
	return a.addResponse(r)
}

// addResponse ends the answer. Some servers list the output only here, and others everywhere but here.
func (a *answer) addResponse(r response) error {
	a.report(&usage{Prompt: r.Usage.Input, Completion: r.Usage.Output, Total: r.Usage.Total, Details: r.Usage.Details, charge: r.Usage.charge})
	if isError(r.Error) {
		// Only the error is read: the rest echoes the request, whose words could pass for a cause.
		return newRefusal(0, nil, []byte(`{"error":`+string(r.Error)+`}`))
	}
	o := a.output
	if len(r.Output) > len(o.items) {
		o.items = r.Output
	}
	var texts, thoughts []string
	for _, it := range o.items {
		switch it.Type {
		case itemMessage:
			texts = append(texts, strings.Join(partTexts(it.Content), ""))
		case itemReasoning:
			thoughts = append(append(thoughts, partTexts(it.Summary)...), partTexts(it.Content)...)
			if len(partTexts(it.Content)) > 0 {
				a.reasoningForm = inItem
			}
		case itemCall:
			c := &call{id: it.CallID, name: it.Name}
			c.arguments.write(text(it.Arguments))
			a.calls.list = append(a.calls.list, c)
		}
	}
	if !o.thought {
		a.addText("", strings.Join(thoughts, paragraph))
	}
	if !o.wrote {
		a.addText(strings.Join(texts, paragraph), "")
	}
	switch {
	case r.Incomplete.Reason == "max_output_tokens":
		a.reason = "length"
	case r.Incomplete.Reason == "content_filter":
		a.reason = "content_filter"
	case r.Status != "completed" && r.Status != "":
		return gaveUp(cmp.Or(r.Incomplete.Reason, r.Status))
	case len(a.calls.list) < o.callsBegun:
		return errCut
	default:
		a.reason = "stop"
	}
	a.done = true
	return a.sendErr
}

func partTexts(content json.RawMessage) (texts []string) {
	if isString(content) {
		return []string{text(content)}
	}
	var parts []part
	_ = json.Unmarshal(content, &parts) // Parts of another shape hold no text.
	for _, p := range parts {
		texts = append(texts, p.Text+p.Refusal)
	}
	return texts
}

// kept is what the next request needs beyond the text and the calls: encrypted reasoning, phases, and
// the order of it all. It is nil if there is none of the first two.
func (o *output) kept() []item {
	if o == nil {
		return nil
	}
	var kept []item
	needed := false
	for _, it := range o.items {
		switch {
		case it.Type == itemReasoning && it.Encrypted != "":
			if !present(it.Summary) {
				it.Summary = json.RawMessage("[]")
			}
			kept, needed = append(kept, item{Type: it.Type, Summary: it.Summary, Encrypted: it.Encrypted}), true
		case it.Type == itemMessage, it.Type == itemCall:
			kept, needed = append(kept, item{Type: it.Type, Phase: it.Phase}), needed || it.Phase != ""
		}
	}
	if !needed {
		return nil
	}
	return kept
}
