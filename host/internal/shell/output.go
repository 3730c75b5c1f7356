package shell

import (
	"fmt"
	"strings"
	"sync"

	"github.com/qed/qed/host/internal/plain"
)

// output keeps the first and the last limit bytes of a stream.
type output struct {
	mu         sync.Mutex
	limit      int
	head, tail []byte
	total      int
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.total += len(p)
	n := min(o.limit-len(o.head), len(p))
	o.head = append(o.head, p[:n]...)
	o.tail = append(o.tail, p[n:]...)
	if len(o.tail) > 2*o.limit {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-o.limit:]...)
	}
	return len(p), nil
}

// Exceeds reports whether Output leaves something out at that limit.
func (p *Process) Exceeds(limit int) bool {
	o := &p.output
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.total > min(limit, o.limit) || len(strings.ToValidUTF8(string(o.head), "\uFFFD")) > limit
}

// text returns at most limit bytes of valid UTF-8, and says how much it left out of the middle.
func (o *output) text(limit int) string {
	const marker = "\n[… %d bytes left out …]\n"
	o.mu.Lock()
	defer o.mu.Unlock()
	limit = min(limit, o.limit)
	kept := strings.ToValidUTF8(string(o.head)+string(o.tail), "\uFFFD")
	room := limit - len(fmt.Sprintf(marker, o.total))
	if o.total == len(o.head)+len(o.tail) || room <= 0 {
		return plain.Cut(kept, limit)
	}
	head := plain.Head(strings.ToValidUTF8(string(o.head), "\uFFFD"), room/3)
	tail := plain.Tail(strings.ToValidUTF8(string(o.tail), "\uFFFD"), room-room/3)
	return head + fmt.Sprintf(marker, o.total-len(head)-len(tail)) + tail
}
