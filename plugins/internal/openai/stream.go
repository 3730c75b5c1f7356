package openai

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/qed/qed/plugins/provider"
)

var errCut = errors.New("the stream ended before the answer did")

// lingerLimit bounds the wait for the end of a response whose answer is already whole.
const lingerLimit = 100 * time.Millisecond

// receive reads the answer to the request that post makes.
func (a *answer) receive(ctx context.Context, post func(context.Context) (*http.Response, error)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	res, err := post(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = res.Body.Close() }()
	if a.output != nil {
		a.fromModelServer()
	}
	if err := a.read(res); err != nil {
		return err
	}
	// Only a response that was read to its end leaves its connection free for the next step.
	defer time.AfterFunc(lingerLimit, cancel).Stop()
	_, _ = io.Copy(io.Discard, res.Body)
	return nil
}

// read takes the answer from res, whether that is a stream or one JSON document.
func (a *answer) read(res *http.Response) error {
	body := bufio.NewReader(&heartbeat{body: res.Body, answer: a})
	if err := skipBlank(body); err != nil {
		return err
	}
	read := a.readDocument
	if isStream(body, res.Header.Get("Content-Type")) {
		read = a.readStream
	}
	if err := read(body); err != nil {
		return err
	}
	return a.finish()
}

func skipBlank(body *bufio.Reader) error {
	for {
		r, _, err := body.ReadRune()
		if errors.Is(err, io.EOF) {
			return errCut
		} else if err != nil {
			return err
		}
		if !unicode.IsSpace(r) && r != '\ufeff' {
			return body.UnreadRune()
		}
	}
}

// isStream trusts the first bytes over the content type, which servers get wrong both ways.
func isStream(body *bufio.Reader, contentType string) bool {
	head, _ := body.Peek(3)
	switch string(head) {
	case "dat", "eve", "ret", "id:", "err":
		return true
	}
	return head[0] == ':' || strings.Contains(contentType, "event-stream") && !bytes.ContainsAny(head[:1], "{[<")
}

func (a *answer) readDocument(body io.Reader) error {
	data, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	c, ok := parseChunk(data)
	if !ok && data[0] == '{' {
		return errCut
	}
	if a.output != nil {
		return a.addWhole(data)
	}
	if len(c.Choices) == 0 && (c.Choices == nil || c.failed()) {
		return unexpected(data)
	}
	a.done = true
	return a.add(c, data)
}

func (a *answer) readStream(body io.Reader) error {
	// The decoder would drop a last event that has no blank line after it.
	events := ssestream.NewDecoder(&http.Response{Body: io.NopCloser(io.MultiReader(&strayErrors{body: bufio.NewReader(body)}, strings.NewReader("\n\n")))})
	for !a.done && events.Next() {
		event := events.Event()
		if event.Type == "error" {
			return newRefusal(0, nil, event.Data)
		}
		if event.Type == "ping" {
			continue
		}
		if err := a.readData(bytes.TrimSpace(event.Data)); err != nil {
			return err
		}
	}
	if a.done {
		return nil
	}
	return events.Err()
}

func (a *answer) readData(data []byte) error {
	switch {
	case a.done || len(data) == 0:
		return nil
	case string(data) == "[DONE]" && a.output != nil:
		// Gateways add it to whatever they got. Only the response's own last event shows that it is whole.
		return errCut
	case string(data) == "[DONE]":
		a.done = true
		return nil
	case a.output != nil && json.Valid(data):
		return a.addEvent(data)
	}
	if c, ok := parseChunk(data); ok {
		return a.add(c, data)
	}
	if !bytes.Contains(data, []byte("\n")) {
		// To skip it could be to lose the middle of a call.
		return errors.New("the stream holds an event that is not JSON")
	}
	// Events with no blank line between them arrive as one.
	for line := range bytes.Lines(data) {
		if err := a.readData(bytes.TrimSpace(line)); err != nil {
			return err
		}
	}
	return nil
}

// parseChunk fails only for text that is not JSON. A field of a surprising type is left empty.
func parseChunk(data []byte) (c chunk, ok bool) {
	if data[0] == '[' {
		var list []chunk
		if json.Unmarshal(data, &list) == nil && len(list) == 1 {
			return list[0], true
		}
	}
	_, malformed := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &c))
	return c, !malformed
}

func (c chunk) failed() bool {
	if isError(c.Error) || c.Object == "error" {
		return true
	}
	// Some servers put a code of success and a message on every chunk.
	code := text(c.Code)
	return len(c.Choices) == 0 && code != "" && code != "0" && code != "200" && isError(c.Message) ||
		c.Choices == nil && isError(c.Detail)
}

// strayErrors makes an error event of a line that the decoder would skip as an unknown field:
// `error: {...}`, or an error's JSON with no field name at all.
type strayErrors struct {
	body *bufio.Reader
	// rest is what is unread of the last piece, and err what came with that.
	rest    []byte
	err     error
	midLine bool
}

func (s *strayErrors) Read(p []byte) (int, error) {
	if len(s.rest) == 0 && s.err == nil {
		s.rest, s.err = s.body.ReadSlice('\n')
		if value, named := bytes.CutPrefix(s.rest, []byte("error:")); !s.midLine &&
			(named && isError(bytes.TrimSpace(value)) || bytes.HasPrefix(value, []byte(`{"error"`))) {
			s.rest = append([]byte("\nevent: error\ndata:"), value...)
			if s.err == nil {
				s.rest = append(s.rest, '\n')
			}
		}
		if s.midLine = errors.Is(s.err, bufio.ErrBufferFull); s.midLine {
			s.err = nil
		}
	}
	if len(s.rest) == 0 {
		return 0, s.err
	}
	n := copy(p, s.rest)
	s.rest = s.rest[n:]
	return n, nil
}

// A heartbeat sends an empty event when bytes arrived that led to no other: comments, which the decoder
// swallows, and pieces of calls. It does so before the next read, which is the one that may block.
type heartbeat struct {
	body   io.Reader
	answer *answer
}

func (h *heartbeat) Read(p []byte) (int, error) {
	if h.answer.unreported {
		h.answer.emit(provider.Event{})
	}
	if h.answer.sendErr != nil {
		return 0, h.answer.sendErr
	}
	n, err := h.body.Read(p)
	h.answer.unreported = n > 0
	return n, err
}
