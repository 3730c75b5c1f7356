package skilltest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/person"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/project"
	"github.com/qed/qed/host/internal/session"
	"github.com/qed/qed/plugins"
	"github.com/qed/qed/settings"
)

// A step is one of the replay provider's, which checks it.
type step = map[string]json.RawMessage

// A script is what the replay provider plays.
type script struct {
	Worker       []step `json:"worker,omitempty"`
	Verifier     []step `json:"verifier,omitempty"`
	Checkpointer []step `json:"checkpointer,omitempty"`
	Compactor    []step `json:"compactor,omitempty"`
}

// options are those of t.qed.
type options struct {
	script
	Answers []string        `json:"answers"`
	Approve *bool           `json:"approve"`
	Options json.RawMessage `json:"options"`
	Mode    string          `json:"mode"`
	Fails   bool            `json:"fails"`
}

// An outcome is what t.qed returns.
type outcome struct {
	Output  string        `json:"output"`
	Notices string        `json:"notices"`
	Error   string        `json:"error,omitempty"`
	Goal    *goal.Summary `json:"goal,omitempty"`
}

func (s *scratch) Qed(ctx context.Context, input string, raw json.RawMessage) (any, error) {
	var o options
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&o); err != nil {
		return nil, fmt.Errorf("t.qed takes worker, verifier, checkpointer, compactor, answers, approve, options, mode and fails: %w", err)
	}
	result, err := s.play(ctx, input, &o)
	switch {
	case err != nil:
		return nil, err
	case o.Fails && result.Error == "":
		return nil, fmt.Errorf("it should have failed, but said:\n%s", result.Output)
	case !o.Fails && result.Error != "":
		return nil, errors.New(result.Error)
	case !o.Fails && result.Goal != nil && result.Goal.PauseKind == goal.TurnFailed:
		return nil, errors.New(result.Goal.LastReason)
	case len(o.Answers) > 0:
		return nil, fmt.Errorf("nobody asked for the answers %q", o.Answers)
	}
	return result, s.checkPlayed(o.script, result)
}

// play opens the test's session, gives it the input, and closes it once it is idle.
func (s *scratch) play(ctx context.Context, input string, o *options) (result outcome, _ error) {
	load, err := s.configure(o)
	if err != nil {
		return result, err
	}
	loaded, err := load()
	if err != nil {
		return result, err
	}
	pool := plugins.NewPool(loaded)
	defer pool.Close()
	opened, err := session.Open(session.Options{
		Options: project.Options{Settings: loaded, Reload: load, Pool: pool},
		Resume:  s.session,
		Person:  person.Abilities{CanAsk: o.Answers != nil, CanApprove: o.Approve != nil},
	})
	if err != nil {
		return result, err
	}
	defer context.AfterFunc(ctx, opened.Close)()
	id := opened.Submit(event.Input{Text: input})
	for e := range opened.Events() {
		switch e := e.(type) {
		case event.Step:
			result.Output += line(e.Text)
		case event.Output:
			result.Output += line(e.Text)
		case event.Notice:
			result.Notices += line(s.realPaths(e.Text))
		case event.Failed:
			result.Error += line(s.realPaths(e.Text))
		case event.Dialog:
			_ = opened.Answer(o.answer(e)) // It fails only if the test is being stopped.
		case event.Idle:
			if e.Through >= id {
				result.Goal = opened.Goal().Summary()
				go opened.Close() // That ends the events, and so this loop.
			}
		}
	}
	opened.Close()
	if stored, err := journal.Find(s.qedHome(), opened.Info().ID); err == nil {
		s.session = stored
	}
	return result, ctx.Err()
}

func line(text string) string {
	if text == "" {
		return ""
	}
	return text + "\n"
}

// configure writes the model's script and the settings, and returns what loads those.
func (s *scratch) configure(o *options) (func() (*settings.Settings, error), error) {
	for _, step := range o.Worker {
		// Lua cannot tell an empty list from an empty object, and a call's arguments are an object.
		if calls, found := step["calls"]; found {
			step["calls"] = bytes.ReplaceAll(calls, []byte(`"args":[]`), []byte(`"args":{}`))
		}
	}
	replay := struct {
		Version int `json:"version"`
		script
	}{1, o.script}
	own := map[string]json.RawMessage{}
	if o.Options != nil && string(o.Options) != "[]" {
		own[s.skill.Name] = o.Options
	}
	scriptFile := filepath.Join(s.root, "script.json")
	err := errors.Join(
		os.WriteFile(scriptFile, plain.JSON(replay), 0o600),
		os.WriteFile(filepath.Join(s.qedHome(), "settings.json"), plain.JSON(map[string]any{"skills.options": own}), 0o600),
	)
	return func() (*settings.Settings, error) {
		return settings.Load(settings.Options{
			Workspace: s.workspace(), Trust: true, Model: "replay:" + scriptFile, ApprovalMode: cmp.Or(o.Mode, string(permit.Yolo)),
		})
	}, err
}

// answer plays the user, and uses up as many of the answers as there are questions.
func (o *options) answer(d event.Dialog) event.Answer {
	a := event.Answer{Dialog: d.ID}
	if d.Proposal != nil && *o.Approve {
		a.Consent = event.AllowOnce
	}
	n := min(len(d.Questions), len(o.Answers))
	a.Answers, o.Answers = o.Answers[:n], o.Answers[n:]
	return a
}

// checkPlayed fails if a step is left over, since what that step expects was never looked for.
func (s *scratch) checkPlayed(played script, result outcome) error {
	before := s.modelCalls
	if s.session != "" {
		s.modelCalls = 0
		stored, err := journal.Open(s.qedHome(), s.session, true, func(r *journal.Record) {
			if r.Bill != nil {
				s.modelCalls++
			}
		})
		if err != nil {
			return err
		}
		defer stored.Close()
	}
	// A step that fails is not billed, so it cannot be counted.
	steps := slices.Concat(played.Worker, played.Verifier, played.Checkpointer, played.Compactor)
	steps = slices.DeleteFunc(steps, func(s step) bool { return s["error"] != nil })
	calls := s.modelCalls - before
	if calls >= len(steps) {
		return nil
	}
	if result.Goal != nil {
		result.Notices += result.Goal.LastReason
	}
	return fmt.Errorf("only %d of the model's %d steps were played\n%s%s%s", calls, len(steps), result.Output, result.Error, result.Notices)
}
