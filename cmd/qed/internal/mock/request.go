package mock

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
)

// A Request is one call of the model, as it arrived.
type Request struct {
	Header   http.Header `json:"-"`
	Body     []byte      `json:"-"`
	Model    string
	Stream   bool
	Tools    []Tool
	Messages []Message

	// input is a side call's message of JSON.
	input object
	// known counts the messages that the request before had too.
	known int
}

// A Tool is one that a request offers.
type Tool struct {
	Function struct {
		Name, Description string
		Parameters        json.RawMessage
	}
}

// A Message is one entry of the conversation.
type Message struct {
	Role, Content string
	Reasoning     string `json:"reasoning_content"`
	CallID        string `json:"tool_call_id"`
	Calls         []struct {
		ID       string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

func parse(header http.Header, body []byte) (*Request, error) {
	r := &Request{Header: header, Body: body}
	if err := json.Unmarshal(body, r); err != nil {
		return nil, fmt.Errorf("unreadable request: %w", err)
	}
	if !r.Stream || len(r.Messages) == 0 {
		return nil, errors.New("a request must be streamed and hold a message")
	}
	if len(r.Tools) == 0 && len(r.Messages) > 1 {
		// Any other text leaves input nil, and makes this a Side request.
		_ = json.Unmarshal([]byte(r.Messages[1].Content), &r.input)
	}
	return r, nil
}

func (r *Request) kind() Kind {
	has := func(key string) bool { _, ok := r.input[key]; return ok }
	switch {
	case slices.Contains(r.ToolNames(), "update_goal"):
		return Worker
	case has("proposal"):
		return Verifier
	case has("previousClaims"):
		return Checkpointer
	case has("conversation"):
		return Compaction
	}
	return Side
}

// ToolNames lists the tools on offer, in order.
func (r *Request) ToolNames() []string {
	var names []string
	for _, t := range r.Tools {
		names = append(names, t.Function.Name)
	}
	return names
}

func (r *Request) answersEveryCall() error {
	var open []string
	for _, m := range r.Messages {
		switch {
		case m.Role == "tool" && !slices.Contains(open, m.CallID):
			return fmt.Errorf("result %s answers no call", m.CallID)
		case m.Role == "tool":
			open = slices.DeleteFunc(open, func(id string) bool { return id == m.CallID })
		case len(open) > 0:
			return fmt.Errorf("calls %s have no result", open)
		}
		for _, c := range m.Calls {
			open = append(open, c.ID)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("calls %s have no result", open)
	}
	return nil
}

// extend notes how much of r is old, which must be all of it.
func (r *Request) extend(old *Request) error {
	switch {
	case old == nil:
		return nil
	case !reflect.DeepEqual(r.Tools, old.Tools):
		return fmt.Errorf("the tools changed, from %s to %s", old.ToolNames(), r.ToolNames())
	case len(r.Messages) < len(old.Messages):
		return fmt.Errorf("it has %d messages, and the one before had %d", len(r.Messages), len(old.Messages))
	}
	for i, was := range old.Messages {
		is := r.Messages[i]
		switch {
		case reflect.DeepEqual(is, was):
			r.known++
		case i == len(old.Messages)-1 && is.Role == "user" && was.Role == "user" && strings.HasPrefix(is.Content, was.Content):
			// A message that got no answer is joined with the next.
		default:
			return fmt.Errorf("message %d changed\nfrom %s\nto   %s", i, was, is)
		}
	}
	return nil
}

// String is the message on one line that starts with its role.
func (m Message) String() string {
	line := m.Role + ": " + m.Content
	for _, c := range m.Calls {
		line += fmt.Sprintf(" [%s %s]", c.Function.Name, c.Function.Arguments)
	}
	return strings.ReplaceAll(line, "\n", " ")
}

// Added is a line for each message that the worker's request before this one lacked.
func (r *Request) Added() string {
	var b strings.Builder
	for _, m := range r.Messages[r.known:] {
		fmt.Fprintln(&b, m)
	}
	return b.String()
}

// String is the request in lines for patterns to match: "model:", "authorization:", "tools:", then one for each message.
// A side call's JSON takes a line for each key, or for each item of a key's array, with the keys of objects sorted:
//
//	evidence: {"content":"ok","exitCode":0,"id":"e1","proofKind":"external_fact"}
func (r *Request) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "model: %s\nauthorization: %s\ntools: %s\n", r.Model, r.Header.Get("Authorization"), strings.Join(r.ToolNames(), " "))
	for i, m := range r.Messages {
		if i != 1 || r.input == nil {
			fmt.Fprintln(&b, m)
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(r.input)) {
			items, ok := r.input[key].([]any)
			if !ok {
				items = []any{r.input[key]}
			}
			for _, item := range items {
				fmt.Fprintf(&b, "%s: %s\n", key, encode(item))
			}
		}
	}
	return b.String()
}
