package plugins

import (
	"context"
	"errors"

	"github.com/qed/qed/plugins/internal/prefix"
	"github.com/qed/qed/plugins/internal/proto"
	"github.com/qed/qed/plugins/provider"
)

// kept is the conversation that a plugin last said it holds.
type kept struct {
	serial   uint64
	messages prefix.Seen
}

var errNotKept = errors.New("the plugin no longer holds the start of the conversation")

// stream sends only the messages that the plugin lacks. It takes what is kept for its own use, so a call
// that overlaps it, or follows its failure, is sent whole.
func (in *instance) stream(ctx context.Context, config *proto.Config, req *provider.Request, send func(provider.Event) error) error {
	if err := in.checkCapable(ctx, req); err != nil {
		return err
	}
	var base kept
	if last := in.kept.Swap(nil); last != nil {
		base = *last
	}
	shared := base.messages.Shared(req.Messages)
	rest := *req
	rest.Messages = req.Messages[shared:]
	out := encodeRequest(config, &rest)
	out.Serial, out.Base, out.Shared = in.serials.Add(1), base.serial, uint64(len(req.Messages)-len(rest.Messages))

	keeps, err := in.exchange(ctx, out, send)
	if errors.Is(err, errNotKept) {
		out.Messages, out.Shared = encodeRequest(config, req).Messages, 0
		keeps, err = in.exchange(ctx, out, send)
	}
	if keeps {
		in.kept.Store(&kept{out.Serial, base.messages[:shared].Add(rest.Messages)})
	}
	return err
}
