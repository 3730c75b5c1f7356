// Package provider is the API for qed's model providers: implement [Provider] and hand it to Serve.
// It hides the transport, and knows nothing of the host.
package provider

import (
	"context"
	"encoding/json"
	"slices"
	"time"
)

// A Provider answers model requests. It may be called from several goroutines at once.
type Provider interface {
	// Stream makes one attempt at req and passes the answer to send as it arrives. A nil error means that the
	// answer is whole. After any other the host discards what was sent, and retries if an [*Error] allows it.
	Stream(ctx context.Context, req *Request, send func(Event) error) error
}

// A Capable [Provider] has optional parts of the contract. One without this method has none.
type Capable interface {
	Capabilities() Capabilities
}

// Capabilities are the optional parts of the contract. The host uses only those that a provider declares.
type Capabilities struct {
	// Images means that the provider passes on the images of messages, or fails with [ImagesRefused].
	Images bool
}

// Config is the user's `providers.NAME` setting, with the key looked up.
type Config struct {
	Name    string
	BaseURL string
	APIKey  string
	// APIKeyEnv says where APIKey came from, for error messages: a variable, or the setting that holds a command.
	APIKeyEnv string
	Headers   map[string]string
	// Options is a JSON object whose meaning is up to the provider, or empty.
	Options json.RawMessage
}

// A Request is one model call.
type Request struct {
	Config Config
	Model  string
	System string
	// Messages is shared with later requests: copy whatever part of it you want to change.
	Messages []Message
	Tools    []Tool
	// Effort is how hard the model should think: "none", "minimal", "low", "medium", "high", "xhigh" or "max".
	// When it is empty, the provider sends nothing and the server decides.
	Effort string
	// MaxOutputTokens is a limit on the answer that the model is known to accept, or 0. It is for APIs that demand one.
	MaxOutputTokens int
}

// HasImages reports whether any message holds an image.
func (r *Request) HasImages() bool {
	return slices.ContainsFunc(r.Messages, func(m Message) bool { return len(m.Images) > 0 })
}

// A Tool is a function that the model may call.
type Tool struct {
	Name        string
	Description string
	// Parameters is a JSON Schema of type "object" with no alternatives at the top, in which every array has "items".
	Parameters json.RawMessage
}

// A Role says who wrote a message.
type Role string

// The roles. Every call of an assistant message is answered, in order, by the tool messages right after it.
// Otherwise roles need not alternate.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// A Message is one entry of the conversation.
type Message struct {
	Role Role
	Text string

	// Reasoning, Calls and Opaque belong to assistant messages. Reasoning and all opaque data are
	// replayed only to the provider that made them.
	Reasoning string
	Calls     []Call
	Opaque    []byte

	// CallID and IsError belong to tool messages.
	CallID  string
	IsError bool

	// Images belong to user and tool messages, and follow the text. Only a [Capable] provider gets any.
	Images []Image
}

// An Image is a picture of at most 2,000 pixels a side.
type Image struct {
	// ID is the same only for images with the same Data.
	ID string
	// MediaType is "image/png" or "image/jpeg".
	MediaType     string
	Data          []byte
	Width, Height int
}

// A Call is the model's request to run a tool.
type Call struct {
	// ID may be empty in an answer; the host then makes one.
	ID   string
	Name string
	// Arguments is JSON text. An answer may hold whatever the model wrote; a request always holds an object.
	Arguments string
	Opaque    []byte
}

// An Event is one piece of an answer. An empty event tells the host that the server is still sending.
type Event struct {
	// Text and Reasoning are appended to what came before.
	Text      string
	Reasoning string
	// Call is one whole tool call.
	Call *Call
	// Usage and Opaque replace what came before.
	Usage  *Usage
	Opaque []byte
	// Notice is a warning for the user. The model never sees it.
	Notice string
	// ContextWindow is the model's context window in tokens, if the server has told it. The host remembers it.
	ContextWindow int
	// EndedTurn means that the model chose to stop here. Without it, the host takes an empty answer for a fault.
	EndedTurn bool
	// CutOff means that the answer stopped at a limit on its tokens, so the host takes no verdict from it.
	CutOff bool
}

// Usage is what one call used. Input includes Cached and CacheWritten.
type Usage struct {
	Input  int64
	Output int64
	// Cached tokens were read from the prompt cache, and CacheWritten tokens were written to it.
	Cached       int64
	CacheWritten int64
	// CostUSD is the cost of the call in US dollars. It counts only with HasCost, since a call may be free.
	CostUSD float64
	HasCost bool
	// CostEstimated means that the cost is not what the server reported. The user's own prices then take its place.
	CostEstimated bool
}

// An ErrorKind tells the host what to do about a failure.
type ErrorKind string

// The host waits and retries after RateLimit and Transient, shortens the request after ContextOverflow,
// and gives up at once after the others. An error that is not an [*Error] counts as BadRequest.
const (
	Auth            ErrorKind = "auth"
	NoCredit        ErrorKind = "no_credit"
	RateLimit       ErrorKind = "rate_limit"
	ContextOverflow ErrorKind = "context_overflow"
	Transient       ErrorKind = "transient"
	BadRequest      ErrorKind = "bad_request"
	// Unreachable means that no connection could be made. The host retries briefly if the provider has never
	// answered, since the address is probably wrong, and otherwise as after Transient.
	Unreachable ErrorKind = "unreachable"
	// ImagesRefused means that the model or its server does not take the request's images.
	// The host tells the user, and retries without them.
	ImagesRefused ErrorKind = "images_refused"
)

// An Error is a failure of a known kind.
type Error struct {
	Kind ErrorKind
	// Message is shown to the user.
	Message string
	// RetryAfter is the delay that the server asked for, if any.
	RetryAfter time.Duration
	// ContextWindow is the limit in tokens that the server named with a ContextOverflow, if any.
	ContextWindow int
}

func (e *Error) Error() string { return e.Message }
