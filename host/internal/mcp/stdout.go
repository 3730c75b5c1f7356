package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/qed/qed/host/internal/plain"
)

// messagesOnly reads a server's stdout without the lines that are no part of the protocol, such as banners and logs.
type messagesOnly struct {
	io.Closer
	lines *bufio.Scanner
	// unread is the rest of the current message.
	unread []byte
	// skipped is the last line that was left out. It may explain why a server never answers.
	skipped atomic.Pointer[string]
}

func newMessagesOnly(stdout io.ReadCloser) *messagesOnly {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, maxMessage)
	return &messagesOnly{Closer: stdout, lines: lines}
}

func (m *messagesOnly) Read(p []byte) (int, error) {
	for len(m.unread) == 0 {
		if !m.lines.Scan() {
			return 0, m.end()
		}
		line := bytes.TrimSpace(m.lines.Bytes())
		if message := messageIn(line); message != nil {
			m.unread = append(bytes.Clone(message), '\n')
		} else if len(line) > 0 {
			m.skipped.Store(new(plain.Line(string(line), 200)))
		}
	}
	n := copy(p, m.unread)
	m.unread = m.unread[n:]
	return n, nil
}

func (m *messagesOnly) end() error {
	if errors.Is(m.lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("it sent a line of more than %d MiB", maxMessage>>20)
	}
	return cmp.Or(m.lines.Err(), io.EOF)
}

// messageIn returns the message or batch of messages that a line ends with, or nil. Text may stand before a
// message, because a banner may lack its line feed.
func messageIn(line []byte) []byte {
	type message struct {
		Version string `json:"jsonrpc"`
	}
	var batch []message
	if bytes.HasPrefix(line, []byte("[")) && json.Unmarshal(line, &batch) == nil && len(batch) > 0 && batch[0].Version != "" {
		return line
	}
	var one message
	if start := bytes.IndexByte(line, '{'); start >= 0 && json.Unmarshal(line[start:], &one) == nil && one.Version != "" {
		return line[start:]
	}
	return nil
}
