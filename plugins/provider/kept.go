package provider

import (
	"slices"
	"sync"

	"github.com/qed/qed/plugins/internal/proto"
)

// kept is the conversation of the latest request, which the next may build on.
type kept struct {
	mu       sync.Mutex
	serial   uint64
	messages []Message
}

// complete returns the whole conversation of req and keeps it, or reports that its start is no longer here.
// Messages that were handed out are never overwritten, since an earlier call may still be reading them.
func (k *kept) complete(req *proto.StreamRequest) ([]Message, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch held := uint64(len(k.messages)); {
	case req.Shared > 0 && req.Base != k.serial, req.Shared > held:
		return nil, false
	case req.Shared < held:
		k.messages = append([]Message(nil), k.messages[:req.Shared]...)
	}
	k.serial, k.messages = req.Serial, slices.Grow(k.messages, len(req.Messages))
	for _, m := range req.Messages {
		k.messages = append(k.messages, decodeMessage(m))
	}
	return slices.Clip(k.messages), true
}
