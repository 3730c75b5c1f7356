package headless

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/google/uuid"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/session"
)

// A jsonPrinter writes each object as it comes, on a line of its own, also inside the array.
type jsonPrinter struct {
	out   io.Writer
	array bool

	id string
	// model names the working model, which a terminal that attaches may change.
	model   func() string
	started bool
}

// A header opens every object.
type header struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype,omitempty"`
	SessionID string `json:"session_id"`
	UUID      string `json:"uuid"`
}

func (p *jsonPrinter) header(kind, subtype string) header {
	return header{Type: kind, Subtype: subtype, SessionID: p.id, UUID: uuid.NewString()}
}

func (p *jsonPrinter) begin(s *session.Session) {
	info := s.Info()
	p.id, p.model = info.ID, func() string { return s.Info().Model }
	p.emit(struct {
		header
		Cwd   string   `json:"cwd"`
		Model string   `json:"model"`
		Tools []string `json:"tools"`
		Mode  string   `json:"permission_mode"`
	}{p.header("system", "init"), info.Workspace, info.Model, s.ToolNames(), string(info.Mode)})
}

func (p *jsonPrinter) show(e event.Event) {
	switch e := e.(type) {
	case event.Step:
		content := []any{}
		if e.Text != "" {
			content = append(content, textBlock{"text", e.Text})
		}
		for _, call := range e.Calls {
			content = append(content, toolUse{"tool_use", call.ID, call.Name, json.RawMessage(call.Arguments)})
		}
		p.message(message{Role: "assistant", Model: p.model(), Content: content})
	case event.ToolEnded:
		if e.By == "" {
			p.message(message{Role: "user", Content: []any{toolResult{"tool_result", e.ID, e.IsError || e.Denied, e.Content}}})
		}
	case event.GoalChanged:
		p.emit(struct {
			header
			Event goalEvent `json:"event"`
		}{p.header("stream_event", ""), goalEvent{"goal_state", e.State()}})
	}
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type toolUse struct {
	Type  string          `json:"type"`
	ID    string          `json:"id"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`
}

type toolResult struct {
	Type    string `json:"type"`
	ID      string `json:"tool_use_id"`
	IsError bool   `json:"is_error"`
	Content string `json:"content"`
}

type goalEvent struct {
	Type  string          `json:"type"`
	State event.GoalState `json:"goal_state"`
}

type message struct {
	Role    string `json:"role"`
	Model   string `json:"model,omitempty"`
	Content []any  `json:"content"`
}

func (p *jsonPrinter) message(m message) {
	p.emit(struct {
		header
		Message message `json:"message"`
		// Parent is always null, since a subagent's messages are not written. Parsers for Claude Code expect it.
		Parent *string `json:"parent_tool_use_id"`
	}{header: p.header(m.Role, ""), Message: m})
}

type usage struct {
	Input  int64 `json:"input_tokens"`
	Output int64 `json:"output_tokens"`
	Cached int64 `json:"cache_read_input_tokens"`
	Total  int64 `json:"total_tokens"`
}

func (p *jsonPrinter) end(o *outcome) {
	code, problem := o.verdict()
	subtype, result := "success", o.answer.String()
	if code != 0 {
		subtype = "error_during_execution"
	}
	if o.goalDecides() {
		result = o.goal.Reason
	} else if problem != nil {
		result = problem.Error()
	}
	u, cost := o.info.Usage, o.info.Cost
	used := usage{u.Input, u.Output, u.Cached, u.Input + u.Output}
	p.emit(struct {
		header
		IsError   bool          `json:"is_error"`
		Result    string        `json:"result"`
		Turns     int           `json:"num_turns"`
		Duration  int64         `json:"duration_ms"`
		InModels  int64         `json:"duration_api_ms"`
		Usage     usage         `json:"usage"`
		Cost      *float64      `json:"total_cost_usd,omitempty"`
		Estimated bool          `json:"cost_estimated,omitempty"`
		Goal      *goal.Summary `json:"goal"`
	}{
		p.header("result", subtype), code != 0, result, o.info.Turns, o.took.Milliseconds(), o.info.InModels.Milliseconds(),
		used, cost.USD(), cost.Estimated && !cost.Incomplete, o.goal.Summary(),
	})
	if p.array {
		fmt.Fprintln(p.out, "\n]")
	}
}

func (p *jsonPrinter) emit(value any) {
	// Only a call's arguments could fail to encode, and the session promises that they are an object.
	line := plain.SafeJSON(string(plain.JSON(value)))
	switch {
	case !p.array:
		line += "\n"
	case p.started:
		line = ",\n" + line
	default:
		line = "[\n" + line
	}
	p.started = true
	fmt.Fprint(p.out, line)
}
