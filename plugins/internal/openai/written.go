package openai

import (
	"bytes"
	"sync/atomic"

	"github.com/qed/qed/plugins/internal/prefix"
	"github.com/qed/qed/plugins/provider"
)

// A form is everything beside the messages that decides how a conversation is written.
type form struct {
	servedModel
	dialect
	system string
	// refusals changes whenever reasoning has been refused.
	refusals int64
}

// written is a conversation as JSON values, each with a comma before it.
type written struct {
	form    form
	from    prefix.Seen
	history history
	json    bytes.Buffer
}

// A lastWritten saves a step from encoding again what the step before it did.
type lastWritten struct{ atomic.Pointer[written] }

// encode returns the body of a request, whose conversation is what entries makes of each message.
// It takes the last conversation for its own use, so a call that overlaps it starts afresh.
func (l *lastWritten) encode(f form, req *provider.Request, o options, params parameters, key string, entries func(chatMessage) []any) ([]byte, error) {
	f.system, f.dialect = req.System, o.dialect
	w := l.Swap(nil)
	if w == nil || w.form != f || w.from.Shared(req.Messages) < len(w.from) {
		w = &written{form: f, history: history{system: req.System, ids: callIDs{}}}
	}
	added := req.Messages[len(w.from):]
	for _, m := range w.history.extend(added, o.dialect) {
		for _, entry := range entries(m) {
			w.json.WriteByte(',')
			if err := appendJSON(&w.json, entry); err != nil {
				return nil, err
			}
		}
	}
	body, err := encodeBody(params, key, bytes.TrimPrefix(w.json.Bytes(), []byte(",")))
	// Any other last message could yet be merged with the next.
	if w.history.last == provider.RoleTool {
		w.from = w.from.Add(added)
		l.Store(w)
	}
	return body, err
}
