package plugins

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/qed/qed/plugins/internal/proto"
	"github.com/qed/qed/plugins/provider"
)

// A tap counts the messages that cross to a real plugin, and can hide its trailer.
type tap struct {
	proto.ProviderClient
	crossed []int
	hide    bool
}

func (c *tap) Stream(ctx context.Context, req *proto.StreamRequest, _ ...grpc.CallOption) (grpc.ServerStreamingClient[proto.StreamResponse], error) {
	c.crossed = append(c.crossed, len(req.Messages))
	stream, err := c.ProviderClient.Stream(ctx, req)
	if c.hide {
		stream = noTrailer{stream}
	}
	return stream, err
}

type noTrailer struct {
	grpc.ServerStreamingClient[proto.StreamResponse]
}

func (noTrailer) Trailer() metadata.MD { return nil }

// say sends a message for each letter.
func say(t *testing.T, p *Pool, letters string) {
	var req provider.Request
	for _, letter := range letters {
		req.Messages = append(req.Messages, provider.Message{Text: string(letter)})
	}
	got := ""
	for _, m := range echo(t, p, "probe", req).Messages {
		got += m.Text
	}
	if got != letters {
		t.Errorf("sent %q, and %q arrived", letters, got)
	}
}

func TestOnlyWhatThePluginLacksIsSent(t *testing.T) {
	p := newPool(t, nil)
	in := must(p.await(t.Context(), "probe"))
	line := &tap{ProviderClient: in.client}
	in.client = line
	step := func(why, letters string, crossed ...int) {
		line.crossed = nil
		if say(t, p, letters); !slices.Equal(line.crossed, crossed) {
			t.Errorf("%s: %v messages crossed, want %v", why, line.crossed, crossed)
		}
	}
	step("first", "ab", 2)
	step("longer", "abcd", 2)
	step("again", "abcd", 0)
	step("changed", "abxd", 2)
	step("shorter", "abx", 0)

	stale := in.kept.Swap(nil)
	step("overlapping", "uvw", 3)
	in.kept.Store(stale)
	step("displaced by the overlapping one", "abxy", 1, 4)
	step("kept anew", "abxyz", 1)

	line.hide = true
	step("told of no keeping", "abxyz", 0)
	step("as to a plugin that keeps nothing", "abxyz1", 6)

	_, err := ask(p, "probe", "crash")
	wantError(t, err, provider.Transient, "died")
	say(t, p, "abxyz12")
}

func TestOverlappingConversationsStayApart(t *testing.T) {
	p := newPool(t, nil)
	var wg sync.WaitGroup
	for seed := range uint64(4) {
		wg.Go(func() {
			random, letters := rand.New(rand.NewPCG(seed, 1)), ""
			for range 50 {
				letters = letters[:max(len(letters)-random.IntN(6)/4, 0)] + strconv.Itoa(random.IntN(2))
				say(t, p, letters)
			}
		})
	}
	wg.Wait()
}
