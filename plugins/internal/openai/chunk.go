package openai

import (
	"encoding/json"

	"github.com/qed/qed/plugins/provider"
)

// A chunk is one event of a stream, or a whole answer. Fields whose type differs between servers stay raw.
type chunk struct {
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage"`
	Groq    struct {
		Usage *usage `json:"usage"`
	} `json:"x_groq"`
	Object      string          `json:"object"`
	Model       string          `json:"model"`
	Fingerprint string          `json:"system_fingerprint"`
	Error       json.RawMessage `json:"error"`
	// These are the fields of an error that has no envelope.
	Code    json.RawMessage `json:"code"`
	Message json.RawMessage `json:"message"`
	Detail  json.RawMessage `json:"detail"`
}

type choice struct {
	Index        int             `json:"index"`
	Delta        *delta          `json:"delta"`
	Message      *delta          `json:"message"`
	FinishReason string          `json:"finish_reason"`
	Usage        *usage          `json:"usage"`
	Error        json.RawMessage `json:"error"`
}

type delta struct {
	// Content is a string or a list of parts.
	Content          json.RawMessage              `json:"content"`
	Refusal          string                       `json:"refusal"`
	Reasoning        string                       `json:"reasoning"`
	ReasoningContent string                       `json:"reasoning_content"`
	ReasoningDetails []map[string]json.RawMessage `json:"reasoning_details"`
	ExtraContent     json.RawMessage              `json:"extra_content"`
	ToolCalls        []callPiece                  `json:"tool_calls"`
}

type callPiece struct {
	Index    json.RawMessage `json:"index"`
	ID       json.RawMessage `json:"id"`
	Function struct {
		Name string `json:"name"`
		// Arguments is a piece of JSON text in a string, or the whole object.
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content"`
}

type usage struct {
	Prompt     int64        `json:"prompt_tokens"`
	Completion int64        `json:"completion_tokens"`
	Total      int64        `json:"total_tokens"`
	Details    inputDetails `json:"prompt_tokens_details"`
	CacheHits  int64        `json:"prompt_cache_hit_tokens"`
	Cached     int64        `json:"cached_tokens"`
	charge
}

type inputDetails struct {
	Cached  int64 `json:"cached_tokens"`
	Written int64 `json:"cache_write_tokens"`
}

// A charge is the cost of a call as OpenRouter reports it, in US dollars.
type charge struct {
	// Cost is raw because other servers have an object of that name.
	Cost json.RawMessage `json:"cost"`
	// With the user's own key at the model's maker, Cost is only OpenRouter's fee.
	OwnKey      bool `json:"is_byok"`
	CostDetails struct {
		Upstream float64 `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

func (c charge) dollars() (cost float64, reported bool) {
	if !present(c.Cost) || json.Unmarshal(c.Cost, &cost) != nil {
		return 0, false
	}
	if c.OwnKey {
		cost += c.CostDetails.Upstream
	}
	return cost, true
}

// tokens returns nil for a missing or all-zero report, so that the host estimates instead.
func (u *usage) tokens() *provider.Usage {
	if u == nil || u.Prompt <= 0 && u.Completion <= 0 {
		return nil
	}
	t := &provider.Usage{Input: max(u.Prompt, 0), Output: max(u.Completion, 0)}
	t.Cached = min(max(u.Details.Cached, u.CacheHits, u.Cached, 0), t.Input)
	t.CacheWritten = min(max(u.Details.Written, 0), t.Input-t.Cached)
	t.CostUSD, t.HasCost = u.dollars()
	if t.Input > 0 && u.Total > t.Input {
		// Some servers count reasoning only in the total.
		t.Output = max(t.Output, u.Total-t.Input)
	}
	return t
}

// splitContent separates the visible text of a content field from its thinking parts.
func splitContent(content json.RawMessage) (visible, thinking string) {
	if !present(content) || content[0] != '[' {
		return text(content), ""
	}
	var parts []struct {
		Text     string
		Thinking json.RawMessage
	}
	_ = json.Unmarshal(content, &parts) // Parts of another shape hold no text.
	for _, part := range parts {
		thought, _ := splitContent(part.Thinking)
		visible, thinking = visible+part.Text, thinking+thought
	}
	return visible, thinking
}

// present is false for a value that is missing or null.
func present(value json.RawMessage) bool {
	return len(value) > 0 && string(value) != "null"
}

func isString(value json.RawMessage) bool { return len(value) > 0 && value[0] == '"' }

// text is the content of a JSON string, "" for null, and the source of any other value.
func text(value json.RawMessage) string {
	var s string
	if present(value) && json.Unmarshal(value, &s) != nil {
		return string(value)
	}
	return s
}

// isError tells an error from the blanks that some servers put in its place on every chunk.
func isError(value json.RawMessage) bool {
	switch text(value) {
	case "", "{}", "false":
		return false
	}
	return true
}
