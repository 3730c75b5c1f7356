package openai

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/qed/qed/plugins/internal/prefix"
	"github.com/qed/qed/plugins/provider"
)

// Ollama never refuses a request of its OpenAI API for being too long. It drops messages from the front, then cuts
// what is left, and says nothing. Its own API tells the window, and can be asked whether a conversation fits.

const (
	ollamaPort        = "11434"
	ollamaFingerprint = "fp_ollama"
	raiseOllamaWindow = "To raise it, start Ollama with OLLAMA_CONTEXT_LENGTH=32768, or set the context length in the Ollama app."
	// In a smaller window, qed's instructions and one file leave little room.
	comfortableWindow = 16_000
)

// An ollamaModel is what is known of a model that Ollama may be serving.
type ollamaModel struct {
	// recognised means that an answer bore Ollama's fingerprint, though neither name nor port suggested it.
	recognised atomic.Bool
	warned     atomic.Bool
	counted    atomic.Pointer[countedRequest]
}

// A countedRequest is the latest request that the server read whole, and the tokens that it made of it.
type countedRequest struct {
	fixedBytes int
	messages   prefix.Seen
	tokens     int
}

// A fitCheck makes sure that Ollama reads the whole of one request.
type fitCheck struct {
	*ollamaModel
	endpoint *endpoint
	req      *provider.Request
	answer   *answer
	// fitsIn is the window that the request is known to fit, or 0.
	fitsIn int
}

func (f *fitCheck) applies() bool {
	e := f.endpoint
	// Ollama's hosted service refuses what is too long.
	return serverAt(e.base.Hostname()) == "" && (e.config.Name == "ollama" || e.base.Port() == ollamaPort || f.recognised.Load())
}

// before refuses a request that would be cut. The window is asked for every time, since the user may have raised it.
func (f *fitCheck) before(ctx context.Context) error {
	if !f.applies() {
		return nil
	}
	if err := f.ensureVision(ctx); err != nil {
		return err
	}
	loaded, err := f.loadedModels(ctx)
	window := f.windowByName(loaded)
	if err == nil && window == 0 {
		// Only a loaded model has a window, and a request with no prompt loads it. The real request reports any failure.
		_ = f.endpoint.exchangeJSON(ctx, "../api/generate", map[string]any{"model": f.req.Model, "stream": false}, new(any))
		window = f.windowJustUsed(ctx)
	}
	f.tell(window)
	return f.ensureFit(ctx, window)
}

// after voids an answer if the server lost part of the request after all: the window was not known before, or the
// answer ran past it, for which Ollama makes room by forgetting the start.
func (f *fitCheck) after(ctx context.Context) error {
	if f.answer.fingerprint == ollamaFingerprint {
		f.recognised.Store(true)
	}
	if !f.applies() {
		return nil
	}
	window := f.windowJustUsed(ctx)
	f.tell(window)
	used := f.answer.usage
	if window > 0 && int(used.Input+max(used.Output, 1)) > window {
		return f.overflow(window)
	}
	if err := f.ensureFit(ctx, window); err != nil {
		return err
	}
	if used.Input > 0 {
		f.counted.Store(&countedRequest{fixedBytes(f.req), prefix.Seen{}.Add(f.req.Messages), int(used.Input)})
	}
	if window > 0 && window < comfortableWindow && !f.warned.Swap(true) {
		f.answer.emit(provider.Event{Notice: fmt.Sprintf("Ollama runs %s with a context window of only %d tokens. %s", f.req.Model, window, raiseOllamaWindow)})
	}
	return nil
}

// tell passes a window on to the host, if it is known.
func (f *fitCheck) tell(window int) {
	if window > 0 {
		f.answer.emit(provider.Event{ContextWindow: window})
	}
}

// A loadedModel is an entry of Ollama's list of the models that it has in memory.
type loadedModel struct {
	Name    string
	Window  int     `json:"context_length"`
	Weights weights `json:"details"`
}

// weights is all that Ollama tells of a loaded model's file.
type weights struct {
	Family       string
	Size         string `json:"parameter_size"`
	Quantization string `json:"quantization_level"`
}

func (f *fitCheck) loadedModels(ctx context.Context) ([]loadedModel, error) {
	var list struct{ Models []loadedModel }
	err := f.endpoint.exchangeJSON(ctx, "../api/ps", nil, &list)
	return list.Models, err
}

// windowByName returns 0 for a model that is not listed.
func (f *fitCheck) windowByName(loaded []loadedModel) int {
	for _, m := range loaded {
		if strings.EqualFold(m.Name, f.req.Model) || strings.EqualFold(m.Name, f.req.Model+":latest") {
			return m.Window
		}
	}
	return 0
}

// windowJustUsed is the window of a model that Ollama has just loaded or run, or 0. Models that were made from the
// same weights share one entry, which bears the name of the one that was loaded first.
func (f *fitCheck) windowJustUsed(ctx context.Context) int {
	loaded, _ := f.loadedModels(ctx)
	window := f.windowByName(loaded)
	if window > 0 || len(loaded) == 0 {
		return window
	}
	var shown struct{ Details weights }
	if f.endpoint.exchangeJSON(ctx, "../api/show", map[string]string{"model": f.req.Model}, &shown) != nil {
		return 0
	}
	for _, m := range loaded {
		// Where several look alike, only the smallest window is sure to hold.
		if m.Weights == shown.Details && (window == 0 || m.Window < window) {
			window = m.Window
		}
	}
	return window
}

func (f *fitCheck) ensureFit(ctx context.Context, window int) error {
	if window == 0 || window == f.fitsIn || f.mostTokens() < window {
		return nil
	}
	// The server keeps what it has read in its cache, so the real request does not pay for reading it again.
	err := f.endpoint.exchangeJSON(ctx, "../api/chat", f.uncutRequest(), new(any))
	r, refused := errors.AsType[*refusal](err)
	const usualBytesPerToken = 4
	// Where the question cannot be asked, an estimate has to do.
	if refused && r.overflowed() || err != nil && (fixedBytes(f.req)+messageBytes(f.req.Messages))/usualBytesPerToken > window {
		return f.overflow(window)
	}
	f.fitsIn = window
	return nil
}

func (f *fitCheck) overflow(window int) error {
	return &provider.Error{Kind: provider.ContextOverflow, ContextWindow: window, Message: fmt.Sprintf(
		"Ollama runs %s with a context window of %d tokens, and would cut the request. %s", f.req.Model, window, raiseOllamaWindow)}
}

// mostTokens is a bound on the request's tokens, which holds because no token is shorter than a byte.
func (f *fitCheck) mostTokens() int {
	fixed := fixedBytes(f.req)
	if last := f.counted.Load(); last != nil && last.fixedBytes == fixed && last.messages.Shared(f.req.Messages) == len(last.messages) {
		return last.tokens + messageBytes(f.req.Messages[len(last.messages):])
	}
	return fixed + messageBytes(f.req.Messages)
}

// A chat template adds up to so many tokens around each message, call or tool, and so many of its own.
const templateOverhead, templatePreamble = 64, 1024

// No model makes a token of fewer pixels than this.
const leastPixelsPerToken = 14 * 14

// fixedBytes is the size of what precedes the messages.
func fixedBytes(req *provider.Request) int {
	n := len(req.System) + templatePreamble
	for _, t := range req.Tools {
		n += len(t.Name) + len(t.Description) + len(t.Parameters) + templateOverhead
	}
	return n
}

func messageBytes(messages []provider.Message) (n int) {
	for _, m := range messages {
		n += len(m.Text) + len(m.Reasoning) + templateOverhead
		for _, c := range m.Calls {
			n += len(c.Name) + len(c.Arguments) + templateOverhead
		}
		for _, image := range m.Images {
			n += image.Width*image.Height/leastPixelsPerToken + templateOverhead
		}
	}
	return n
}

type ollamaMessage struct {
	Role       provider.Role `json:"role"`
	Content    *string       `json:"content"`
	Thinking   string        `json:"thinking,omitempty"`
	Images     [][]byte      `json:"images,omitempty"`
	ToolCalls  []any         `json:"tool_calls,omitempty"`
	ToolName   string        `json:"tool_name,omitempty"`
	ToolCallID string        `json:"tool_call_id,omitempty"`
}

// uncutRequest is the request in Ollama's own API, asking for one token and forbidding any cut.
// It must make the same prompt as the real request does.
func (f *fitCheck) uncutRequest() map[string]any {
	o := f.endpoint.options
	h := history{system: f.req.System, ids: callIDs{}}
	var messages []ollamaMessage
	toolOf := map[string]string{}
	for _, m := range h.extend(f.req.Messages, o.dialect) {
		native := ollamaMessage{Role: m.Role, Content: m.Content, Thinking: m.Reasoning, ToolName: toolOf[m.ToolCallID], ToolCallID: m.ToolCallID}
		for _, c := range m.ToolCalls {
			toolOf[c.ID] = c.Function.Name
			native.ToolCalls = append(native.ToolCalls, map[string]any{
				"id": c.ID, "function": map[string]any{"name": c.Function.Name, "arguments": json.RawMessage(c.Function.Arguments)},
			})
		}
		for _, image := range m.images {
			native.Images = append(native.Images, image.Data)
		}
		messages = append(messages, native)
	}
	body := map[string]any{
		"model": f.req.Model, "messages": messages, "tools": chatTools(f.req),
		"stream": false, "truncate": false, "options": map[string]int{"num_predict": 1},
	}
	switch o.effort {
	case "":
	case "none":
		body["think"] = false
	default:
		body["think"] = o.effort
	}
	return body
}
