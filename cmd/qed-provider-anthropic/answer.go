package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"

	"github.com/qed/qed/plugins/provider"
)

// An answer turns a stream into events. The SDK's own accumulator would not do: it reports no error for
// a cut stream, and copies a block's text anew for every piece.
type answer struct {
	send    func(provider.Event) error
	sendErr error
	afresh  bool
	// updates means that the server was asked to give text only to the model's notes between calls.
	updates bool

	parts []*part
	usage usage
	stop  delta
}

// A part is a content block under way.
type part struct {
	start block
	// body is the text, the thinking or the arguments.
	body, signature strings.Builder
	// shown is the text that a block of thinking was passed on as, if any.
	shown string
}

type event struct {
	Type    string
	Index   int
	Message struct{ Usage *usage }
	Usage   *usage
	// Block is raw because the blocks of other tools reuse its field names with other types.
	Block json.RawMessage `json:"content_block"`
	Delta delta
}

type delta struct {
	Text, Thinking, Signature string

	PartialJSON string                       `json:"partial_json"`
	StopReason  sdk.StopReason               `json:"stop_reason"`
	StopDetails struct{ Explanation string } `json:"stop_details"`
}

// usage holds running totals. The three counts of input do not overlap.
type usage struct {
	Input   int64 `json:"input_tokens"`
	Written int64 `json:"cache_creation_input_tokens"`
	Read    int64 `json:"cache_read_input_tokens"`
	Output  int64 `json:"output_tokens"`
}

// A pulse tells the host of every read that brought bytes, since pings, comments and pieces of calls
// make no event of their own.
type pulse struct {
	io.Reader
	answer *answer
}

func (p pulse) Read(buffer []byte) (int, error) {
	n, err := p.Reader.Read(buffer)
	if n > 0 {
		p.answer.emit(provider.Event{})
	}
	return n, cmp.Or(p.answer.sendErr, err)
}

func (a *answer) emit(e provider.Event) {
	if a.sendErr == nil {
		a.sendErr = a.send(e)
	}
}

func (a *answer) read(res *http.Response) error {
	// The decoder hands over an event only at a blank line, which the last may lack.
	body := io.MultiReader(pulse{res.Body, a}, strings.NewReader("\n\n"))
	events := ssestream.NewDecoder(&http.Response{Body: io.NopCloser(body)})
	for events.Next() {
		data := bytes.TrimSpace(events.Event().Data)
		if events.Event().Type == "error" {
			return newRefusal(res, data)
		}
		if len(data) == 0 {
			continue
		}
		// Counts are decoded in place, so that one which an event omits keeps its value.
		e := event{Usage: &a.usage}
		e.Message.Usage = &a.usage
		if _, malformed := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &e)); malformed {
			return errors.New("an event is not JSON")
		}
		switch e.Type {
		case "error":
			return newRefusal(res, data)
		case "message_stop":
			return a.finish()
		}
		if err := a.add(e); err != nil {
			return err
		}
	}
	return cmp.Or(events.Err(), errors.New("the stream ended early"))
}

func (a *answer) add(e event) error {
	switch e.Type {
	case "message_start", "message_delta":
		if e.Delta.StopReason != "" {
			a.stop = e.Delta
		}
		u := a.usage
		a.emit(provider.Event{Usage: &provider.Usage{Input: u.Input + u.Written + u.Read, Cached: u.Read, CacheWritten: u.Written, Output: a.output()}})
	case "content_block_start":
		if e.Index != len(a.parts) {
			return errors.New("a content block is out of order")
		}
		p := new(part)
		_ = json.Unmarshal(e.Block, &p.start) // A field of another type is left empty.
		if p.start.Type == "tool_use" {
			a.showUpdate()
		}
		a.parts = append(a.parts, p)
		first := delta{Text: p.start.Text, Signature: p.start.Signature}
		if p.start.Thinking != nil {
			first.Thinking = *p.start.Thinking
		}
		a.extend(p, first)
	case "content_block_delta":
		if e.Index < 0 || e.Index >= len(a.parts) {
			return errors.New("a content block has no start")
		}
		a.extend(a.parts[e.Index], e.Delta)
	}
	return nil
}

// showUpdate passes on, as text, the note that introduces the call which is about to begin.
func (a *answer) showUpdate() {
	if !a.updates || len(a.parts) == 0 {
		return
	}
	p := a.parts[len(a.parts)-1]
	if note := strings.TrimSpace(p.body.String()); p.start.Type == "thinking" && note != "" {
		p.shown = note + "\n\n"
		a.emit(provider.Event{Text: p.shown})
	}
}

// output is 0 until the end, so that the host estimates a cut answer. The count at the start is a placeholder.
func (a *answer) output() int64 {
	if a.stop.StopReason == "" {
		return 0
	}
	return a.usage.Output
}

func (a *answer) extend(p *part, d delta) {
	p.body.WriteString(d.Text + d.Thinking + d.PartialJSON)
	p.signature.WriteString(d.Signature)
	if d.Text != "" || d.Thinking != "" {
		a.emit(provider.Event{Text: d.Text, Reasoning: d.Thinking})
	}
}

const raiseMaxTokens = "Lower the reasoning effort with /effort, or raise max_tokens if the provider's options set it."

// errOutOfTokens is no empty answer, after which the host would ask again in the same way, at the same price.
var errOutOfTokens error = failure(provider.BadRequest, "The model reached max_tokens before it began to answer. "+raiseMaxTokens)

func (a *answer) finish() error {
	switch a.stop.StopReason {
	case sdk.StopReasonRefusal:
		return declined(a.stop.StopDetails.Explanation)
	case sdk.StopReasonModelContextWindowExceeded:
		return failure(provider.ContextOverflow, "The answer filled the model's context window.")
	}
	cut, said := a.stop.StopReason == sdk.StopReasonMaxTokens, false
	kept := opaque{Afresh: a.afresh}
	for i, p := range a.parts {
		s, body := slot{block: block{Type: p.start.Type}}, p.body.String()
		switch s.Type {
		case "text":
			s.Bytes, said = len(body), said || textBlocks(body) != nil
		case "tool_use":
			if body == "" && cut && i == len(a.parts)-1 {
				body = "{" // Not a call without arguments: it must fail to parse.
			}
			a.emit(provider.Event{Call: &provider.Call{ID: p.start.ID, Name: p.start.Name, Arguments: cmp.Or(body, string(p.start.Input), "{}")}})
			said = true
		case "thinking":
			if p.signature.Len() == 0 && cut {
				continue // It was never signed, so it cannot be sent back.
			}
			s.Thinking, s.Signature, s.Bytes = &body, p.signature.String(), len(p.shown)
		case "redacted_thinking":
			s.Data = p.start.Data
		default:
			continue
		}
		kept.Layout = append(kept.Layout, s)
	}
	if cut && !said {
		return errOutOfTokens
	}
	if cut {
		a.emit(provider.Event{CutOff: true, Notice: "The answer was cut off at max_tokens. " + raiseMaxTokens})
	}
	a.emit(provider.Event{Opaque: kept.encode(), EndedTurn: a.stop.StopReason == sdk.StopReasonEndTurn})
	return nil
}
