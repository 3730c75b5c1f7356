package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	lookupLimit = 20 * time.Second
	// lookupGrace is how long after its start an answer may wait for a lookup. A hosted model writes for longer than that.
	lookupGrace = 300 * time.Millisecond
)

// A windowLookup asks a server for a model's context window, once, while the first answer arrives.
type windowLookup struct {
	once sync.Once
	// settled is done when the lookup has ended or its grace has run out.
	settled context.Context
	tokens  atomic.Int64
}

// start returns at once. The lookup outlives the call that began it, and ends at its own limit or with the plugin.
func (l *windowLookup) start(e *endpoint, model string) {
	l.once.Do(func() {
		var settle func()
		l.settled, settle = context.WithTimeout(context.Background(), lookupGrace)
		go func() {
			defer settle()
			ctx, cancel := context.WithTimeout(context.Background(), lookupLimit)
			defer cancel()
			l.tokens.Store(int64(lookUpWindow(ctx, e, model)))
		}()
	})
}

// result is the window, or 0 if it is not known yet. It may be called only after start.
func (l *windowLookup) result() int {
	<-l.settled.Done()
	return int(l.tokens.Load())
}

// listsWindows is false for the servers whose list of models is known to hold none.
func (e *endpoint) listsWindows() bool {
	hosted := serverAt(e.base.Hostname())
	return hosted != "openai" && !slices.Contains([]string{"deepseek", "gemini", "dashscope", "ollama"}, cmp.Or(hosted, e.config.Name))
}

// A listedModel is an entry of a server's list of models. Each server has its own name for the window.
type listedModel struct {
	ID      string `json:"id"`
	OwnedBy string `json:"owned_by"`

	VLLM       int `json:"max_model_len"`
	OpenRouter int `json:"context_length"`
	Groq       int `json:"context_window"`
	Mistral    int `json:"max_context_length"`
}

// lookUpWindow returns 0 after any failure, since the host has other ways to learn the window.
func lookUpWindow(ctx context.Context, e *endpoint, name string) int {
	models, _ := listModels(ctx, e)
	if slices.ContainsFunc(models, func(m listedModel) bool { return m.OwnedBy == "llamacpp" }) || e.config.Name == "llamacpp" {
		// Its list gives the size that the model was trained for, and not the one that it was started with.
		var props struct {
			Slot struct {
				Window int `json:"n_ctx"`
			} `json:"default_generation_settings"`
		}
		_ = e.exchangeJSON(ctx, "../props", nil, &props)
		return props.Slot.Window
	}
	if i := slices.IndexFunc(models, func(m listedModel) bool { return m.ID == name }); i >= 0 {
		m := models[i]
		return cmp.Or(m.VLLM, m.OpenRouter, m.Groq, m.Mistral)
	}
	return 0
}

func listModels(ctx context.Context, e *endpoint) ([]listedModel, error) {
	var body json.RawMessage
	if err := e.exchangeJSON(ctx, "models", nil, &body); err != nil {
		return nil, err
	}
	var list struct {
		Object string
		Data   []listedModel
	}
	// Some servers leave out the envelope, and some the data of an empty list. A field of a surprising type stays empty.
	_ = json.Unmarshal(body, &list)
	_ = json.Unmarshal(body, &list.Data)
	if list.Data == nil && list.Object != "list" {
		return nil, unexpected(body)
	}
	return list.Data, nil
}

// exchangeJSON posts question, or makes a GET request if there is none, and decodes the response into answer.
func (e *endpoint) exchangeJSON(ctx context.Context, path string, question, answer any) (err error) {
	method, body := http.MethodGet, []byte(nil)
	if question != nil {
		method = http.MethodPost
		if body, err = json.Marshal(question); err != nil {
			return err
		}
	}
	res, err := e.do(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer func() { _ = res.Body.Close() }()
	if body, err = io.ReadAll(res.Body); err != nil {
		return err
	}
	if json.Unmarshal(body, answer) != nil {
		return unexpected(body)
	}
	return nil
}
