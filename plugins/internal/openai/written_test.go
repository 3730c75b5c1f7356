package openai

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/qed/qed/plugins/provider"
)

func TestWhatWasWrittenBeforeNeverChangesABody(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	var req provider.Request
	var o options
	encode := func(c *client) []byte {
		body, err := c.encodeChat(&req, o)
		if o.responses {
			body, err = c.encodeResponses(servedModel{}, &req, o)
		}
		if err != nil {
			t.Fatal(err)
		}
		return body
	}
	c, reused := new(client), 0
	for step := range 1000 {
		switch n := random.IntN(40); {
		case n < 4:
			o.dialect = dialect{random.IntN(2) == 0, reasoningReplay(random.IntN(4)), idReplay(random.IntN(3)), random.IntN(2) == 0}
		case n == 4:
			req.System = pick("", "s", "t")
		case n < 8:
			req.Messages = req.Messages[:random.IntN(len(req.Messages)+1)]
		case n == 8 && len(req.Messages) > 0:
			req.Messages[random.IntN(len(req.Messages))].Text = strconv.Itoa(step)
		}
		id, text := pick("call_0", "abcdefgh1"), pick("", "x")
		req.Messages = append(req.Messages, [][]provider.Message{
			nil, {user(text)}, {assistant(text)}, {toolResult(id, text)},
			{assistant(text, id), toolResult(id, text)}, {assistant(text, id, id), toolResult(id, text)},
		}[random.IntN(6)]...)

		before := c.last.Load()
		if got, want := encode(c), encode(new(client)); !bytes.Equal(got, want) {
			t.Fatalf("step %d:\ngot  %s\nwant %s", step, got, want)
		}
		if before != nil && before == c.last.Load() {
			reused++
		}
	}
	if reused < 100 {
		t.Errorf("only %d steps built on the one before", reused)
	}
}
