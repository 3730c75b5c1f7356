package acp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/qed/qed/host/internal/plain"
)

// The SDK passes over a malformed line in silence, and hangs up on a long one. Here both get an answer instead.

// maxLine is the most that the SDK reads, less the line feed.
const maxLine = 10<<20 - 1

// The codes of JSON-RPC.
const (
	parseError     = -32700
	invalidRequest = -32600
	methodNotFound = -32601
	invalidParams  = -32602
	internalError  = -32603
)

// readLines sends each line that is not blank. Of one over maxLine it keeps just enough to show that.
func readLines(ctx context.Context, in io.Reader, lines chan<- []byte) error {
	r := bufio.NewReaderSize(in, 64<<10)
	var line []byte
	for {
		part, err := r.ReadSlice('\n')
		if len(line) <= maxLine {
			line = append(line, bytes.TrimSuffix(part, []byte("\n"))...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if len(bytes.TrimSpace(line)) > 0 {
			select {
			case lines <- line:
			case <-ctx.Done():
				return nil
			}
		}
		if err != nil {
			return err
		}
		line = nil
	}
}

type message struct {
	Version string            `json:"jsonrpc"`
	ID      *json.RawMessage  `json:"id"`
	Method  string            `json:"method,omitempty"`
	Error   *sdk.RequestError `json:"error,omitempty"`
}

// screen says what is wrong with a line, if the SDK could not deal with it.
func screen(line []byte) (m message, fault *sdk.RequestError) {
	if len(line) > maxLine {
		return message{ID: leadingID(line)}, sdk.NewRequestError(invalidRequest, "the message is over the limit of 10 MiB; put the text in a file and name that instead", nil)
	}
	err := json.Unmarshal(line, &m)
	switch {
	case errors.As(err, new(*json.SyntaxError)):
		return m, sdk.NewRequestError(parseError, "the line is not JSON: "+err.Error(), nil)
	case m.ID != nil && !validID(*m.ID):
		return message{}, sdk.NewRequestError(invalidRequest, "an id must be a string or a number", nil)
	case err != nil || m.Version != "2.0" || m.ID == nil && m.Method == "":
		return m, sdk.NewRequestError(invalidRequest, `each line must be one object with "jsonrpc":"2.0", and a method or an id`, nil)
	}
	return m, nil
}

func validID(id json.RawMessage) bool { return bytes.ContainsAny(id[:1], `"-0123456789`) }

// leadingID finds the id in the start of a message, so that the client is not left waiting.
func leadingID(head []byte) *json.RawMessage {
	d := json.NewDecoder(bytes.NewReader(head))
	for _, err := d.Token(); err == nil; {
		var value json.RawMessage
		key, _ := d.Token() // Decode meets the same fault.
		if err = d.Decode(&value); err == nil && key == "id" && validID(value) {
			return &value
		}
	}
	return nil
}

// An output takes whole lines, from the SDK and from refuse.
type output struct {
	mu     sync.Mutex
	to     io.Writer
	broken func(error)
}

func (o *output) Write(line []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	n, err := o.to.Write(line)
	if err != nil {
		o.broken(err)
	}
	return n, err
}

func (o *output) refuse(id *json.RawMessage, fault *sdk.RequestError) {
	_, _ = o.Write(append(plain.JSON(message{Version: "2.0", ID: id, Error: fault}), '\n')) // A failure ends the connection.
}
