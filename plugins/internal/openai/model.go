package openai

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/qed/qed/plugins/provider"
)

type servedModel struct{ url, model string }

// A model is what one model of one server has shown of itself while the plugin has run.
type model struct {
	servedModel
	// thinksFirst means that it has closed a thought which it never opened.
	thinksFirst atomic.Bool
	// botched counts the answers in a row whose calls the server could not parse.
	botched atomic.Int32
	window  windowLookup
	ollama  ollamaModel

	mu       sync.Mutex
	remedies []remedy
}

func (c *client) model(e *endpoint, name string) *model {
	key := servedModel{public(e.base), name}
	m, _ := c.models.LoadOrStore(key, &model{servedModel: key})
	return m.(*model)
}

// adapting calls attempt until the server takes the request, or objects to something that has no remedy left.
// The remedies are kept, and the user is told of them, only once they have worked.
func (m *model) adapting(ctx context.Context, e *endpoint, req *provider.Request, a *answer, attempt func() error) error {
	m.mu.Lock()
	for _, known := range m.remedies {
		known.apply(&e.options)
	}
	m.mu.Unlock()

	var tried []remedy
	var first error
	for {
		err := attempt()
		r, refused := errors.AsType[*refusal](err)
		if !refused || a.began() || r.objectsToImages() && req.HasImages() {
			if err == nil {
				m.remember(tried, a)
			}
			return err
		}
		if first == nil {
			first = err
		}
		remedies := slices.DeleteFunc(remediesFor(r, req, e.options), func(next remedy) bool {
			return slices.ContainsFunc(tried, func(old remedy) bool { return old.notice == next.notice })
		})
		switch {
		case len(remedies) > 0 && ctx.Err() == nil:
			remedies[0].apply(&e.options)
			tried = append(tried, remedies[0])
		case r.lacksAPI():
			return first
		default:
			return err
		}
	}
}

func (m *model) remember(worked []remedy, a *answer) {
	for i, r := range worked {
		sameSubject := func(other remedy) bool { return other.subject == r.subject }
		if slices.ContainsFunc(worked[i+1:], sameSubject) {
			continue
		}
		m.mu.Lock()
		m.remedies = append(slices.DeleteFunc(m.remedies, sameSubject), r)
		m.mu.Unlock()
		a.emit(provider.Event{Notice: fmt.Sprintf("%s %s.", m.model, r.notice)})
	}
}

// countBotched gives a model a few more tries at a call that the server can parse. The host would
// retry for as long as it waits out an outage, and each try is paid for.
func (m *model) countBotched(err error) {
	const retries = 3
	r, refused := errors.AsType[*refusal](err)
	if refused && r.botchedCall() {
		if r.worthRetrying = m.botched.Add(1) <= retries; r.worthRetrying {
			return
		}
		r.status = http.StatusBadRequest
	} else if err != nil {
		return
	}
	m.botched.Store(0)
}
