package openai

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/qed/qed/plugins/provider"
)

// An answer turns chunks into events. Text is passed on as it comes; calls wait until the answer is whole.
type answer struct {
	send  func(provider.Event) error
	tools []provider.Tool
	// output is nil for chat completions.
	output *output
	// fromModelServer is called when the answer names its model, counts tokens or is of the Responses API.
	// A server that does none of that is a bare imitation, which may take any request for a prompt.
	fromModelServer func()

	// sendErr is the first error from send, or errThoughtShown. Nothing is sent after it.
	sendErr error
	// unreported means that bytes have arrived since the last event.
	unreported bool

	// shown means that text or reasoning has been passed on.
	shown         bool
	reasoningForm string
	fingerprint   string

	think   thinkSplitter
	visible strings.Builder
	calls   calls
	details details
	extra   json.RawMessage
	usage   provider.Usage
	// reason is the finish reason, unless more of the answer came after it.
	reason string
	// done means that the server marked the end of the response.
	done bool
}

// A sendError is the caller's own, and goes back to it unchanged.
type sendError struct{ error }

func (a *answer) emit(e provider.Event) {
	if a.sendErr != nil {
		return
	}
	a.unreported = false
	if err := a.send(e); err != nil {
		a.sendErr = sendError{err}
	}
}

func (a *answer) emitText(visible, thinking string) {
	// A call without tools is a side call, from whose reply the host cuts such a thought itself.
	if a.think.unopened.missed && len(a.tools) > 0 && a.sendErr == nil {
		a.sendErr = errThoughtShown
	}
	if visible != "" || thinking != "" {
		a.visible.WriteString(visible)
		a.shown = true
		a.emit(provider.Event{Text: visible, Reasoning: thinking})
	}
}

// began reports whether any of the answer has come, after which the request cannot be made again.
func (a *answer) began() bool { return a.shown || len(a.calls.list) > 0 }

// addText takes in a piece of the content, and of the reasoning that the server has set apart from it.
func (a *answer) addText(content, thinking string) {
	if thinking != "" {
		a.think.unopened.ruleOut()
	}
	visible, tagged := a.think.split(content)
	a.emitText(visible, thinking+tagged)
}

// add takes in c, which was parsed from data.
func (a *answer) add(c chunk, data []byte) error {
	if c.failed() {
		return newRefusal(0, nil, data)
	}
	a.fingerprint = cmp.Or(c.Fingerprint, a.fingerprint)
	reported := cmp.Or(c.Usage, c.Groq.Usage)
	if c.Model != "" || reported != nil {
		a.fromModelServer()
	}
	for _, choice := range c.Choices {
		if isError(choice.Error) {
			return newRefusal(0, nil, choice.Error)
		}
		if choice.Index > 0 {
			continue
		}
		d := choice.Delta
		// Some servers repeat a streamed answer as a message at the end.
		if d == nil && a.visible.Len() == 0 && len(a.calls.list) == 0 {
			d = choice.Message
		}
		if d != nil {
			a.addDelta(d)
		}
		a.reason = cmp.Or(choice.FinishReason, a.reason)
		reported = cmp.Or(reported, choice.Usage)
	}
	a.report(reported)
	return a.sendErr
}

// report passes on a running total. It goes out at once, so that an answer that is cancelled is still billed.
func (a *answer) report(reported *usage) {
	if u := reported.tokens(); u != nil && *u != a.usage {
		a.usage = *u
		a.emit(provider.Event{Usage: u})
	}
}

func (a *answer) addDelta(d *delta) {
	content, thinking := splitContent(d.Content)
	thinking, form := reasoningIn(d, thinking)
	a.reasoningForm = cmp.Or(a.reasoningForm, form)
	var detailed strings.Builder
	for _, piece := range d.ReasoningDetails {
		if len(piece) > 0 {
			a.details.add(piece)
			detailed.WriteString(cmp.Or(text(piece["text"]), text(piece["summary"])))
		}
	}
	a.addText(content+d.Refusal, cmp.Or(thinking, detailed.String()))

	for _, piece := range d.ToolCalls {
		a.calls.add(piece)
	}
	if present(d.ExtraContent) {
		a.extra = d.ExtraContent
	}
	if content != "" || thinking != "" || len(d.ToolCalls) > 0 {
		a.reason = ""
	}
}

// finish sends what had to wait, if the answer is whole.
func (a *answer) finish() error {
	// Some servers say "stop" on every chunk, so that alone does not show that a call is whole.
	if !a.done && (a.reason == "" || a.reason == "stop" && a.calls.anyOpen()) {
		return errCut
	}
	a.emitText(a.think.flush())
	calls := a.calls.whole(a.reason == "length")

	switch a.reason {
	case "error", "abort", "network_error", "insufficient_system_resource":
		return gaveUp(a.reason)
	case "model_context_window_exceeded":
		return failure(provider.ContextOverflow, "The answer ran past the model's context window.")
	case "content_filter":
		return failure(provider.BadRequest, "The server's content filter stopped the answer. Reword the request or use another model.")
	case "length":
		limit := "max_tokens"
		if a.output != nil {
			limit = "max_output_tokens"
		}
		a.emit(provider.Event{CutOff: true, Notice: "The answer was cut off at the server's token limit. " +
			"Raise " + limit + " in the provider's options, or the server's context size."})
	}
	for _, call := range calls {
		a.emit(provider.Event{Call: &call})
	}
	kept := opaque{ReasoningDetails: a.details.encode(), ExtraContent: a.extra, Output: a.output.kept(), ReasoningForm: a.keptForm()}
	a.emit(provider.Event{Opaque: kept.encode(), EndedTurn: a.reason == "stop" && len(calls) == 0})
	if len(a.tools) > 0 && len(calls) == 0 && looksLikeCall(a.visible.String(), a.tools) {
		a.emit(provider.Event{Notice: "The model wrote a tool call as text, so it was not run. The server's tool parser " +
			"seems to be off: start llama-server with --jinja, or vLLM with --enable-auto-tool-choice and --tool-call-parser."})
	}
	return a.sendErr
}

func gaveUp(reason string) error {
	return failure(provider.Transient, "The server gave up on the answer (%.60q).", reason)
}

// looksLikeCall finds the markers of the common chat templates, except where one is quoted as code,
// and JSON that gives arguments to one of tools.
func looksLikeCall(visible string, tools []provider.Tool) bool {
	markers := []string{"<tool_call>", "<tool_calls>", "<minimax:tool_call>", "<seed:tool_call>", "<function=", "<function_calls>",
		"<invoke name=", "[TOOL_CALLS]", "<|python_tag|>", "<|tool_call", "<|channel|>commentary", "<｜tool▁call", "<｜DSML｜"}
	if slices.ContainsFunc(markers, func(marker string) bool {
		return strings.Count(visible, marker) > strings.Count(visible, "`"+marker)
	}) {
		return true
	}
	return slices.ContainsFunc(tools, func(t provider.Tool) bool {
		name := `"` + t.Name + `"`
		return strings.Contains(visible, name) && regexp.MustCompile(
			`"(?:name|tool|function)"\s*:\s*`+regexp.QuoteMeta(name)+`\s*,\s*"(?:arguments|parameters|args|input)"\s*:`).MatchString(visible)
	})
}
