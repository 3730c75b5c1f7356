package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/qed/qed/plugins"
	"github.com/qed/qed/settings"
)

const listTimeout = 15 * time.Second

// modelCommand swaps the model from the next step on. The first model that a user chooses is saved.
func (s *Session) modelCommand(ctx context.Context, args string, _ Input) error {
	ctx, done := s.yielding(ctx)
	defer done()
	c := s.config.Load()
	words := strings.Fields(args)
	save := slices.Contains(words, "--save") || c.model.Name == "" && s.options.UI.Ask != nil
	words = slices.DeleteFunc(words, func(w string) bool { return w == "--save" })
	name := strings.Join(words, " ")
	if strings.HasPrefix(name, "-") {
		return refuse("unknown option %s: /model [--save] [PROVIDER:]NAME", words[0])
	}

	var model settings.Model
	var err error
	isProvider := c.HasProvider(strings.TrimSuffix(name, ":"))
	switch {
	case name != "" && !isProvider:
		// A bare name is a model of the provider in use, which may not be that of the settings.
		current := *c.Settings
		current.Model = c.model
		if model, err = current.ParseModel(name); err != nil {
			return refusal{err}
		}
	case s.options.UI.Ask == nil:
		return s.listModels(ctx, c, cmp.Or(strings.TrimSuffix(name, ":"), c.model.Provider))
	default:
		if model, err = s.chooseModel(ctx, c, strings.TrimSuffix(name, ":")); errors.Is(err, errUnanswered) {
			s.print("The model is unchanged. /model asks again.")
			return nil
		} else if err != nil {
			return err
		}
	}
	return s.useModel(model, save)
}

func (s *Session) useModel(model settings.Model, save bool) error {
	return s.reconfigure(func(c *config) error {
		if save {
			stored := *c.Settings
			if err := stored.SaveModel(model); err != nil {
				return err
			}
			s.print("Using %s, and saved it as your default.", model)
		} else {
			s.print("Using %s in this session. /model --save %[1]s makes it your default.", model)
		}
		c.model = model
		s.options.Pool.Warm(model.Provider)
		return nil
	})
}

func (s *Session) verifier() settings.Model { return s.config.Load().verifier() }

func (s *Session) checkpointer() settings.Model {
	return cmp.Or(s.config.Load().CheckpointModel, s.verifier())
}

func (s *Session) models(ctx context.Context, provider string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	names, err := s.options.Pool.Models(ctx, provider)
	if err != nil {
		return nil, fmt.Errorf("cannot list the models of %s: %w", provider, err)
	}
	return names, nil
}

func (s *Session) listModels(ctx context.Context, c *config, provider string) error {
	if provider == "" {
		return c.needModel()
	}
	if c.model.Name != "" {
		s.print("Using %s. /model [PROVIDER:]NAME swaps it.", c.model)
	}
	names, err := s.models(ctx, provider)
	if len(names) > 0 {
		s.print("%s:%s", provider, strings.Join(names, "\n"+provider+":"))
	}
	return err
}

// chooseModel asks for the provider first, so that no endpoint is contacted that the user has not chosen.
func (s *Session) chooseModel(ctx context.Context, c *config, provider string) (settings.Model, error) {
	if provider == "" {
		answers, err := s.ask(ctx, Question{Header: "Model", Question: "Which provider?", Options: c.providerOptions()})
		if err != nil {
			return settings.Model{}, err
		}
		provider = strings.TrimSpace(answers[0])
	}
	if !c.HasProvider(provider) {
		return settings.Model{}, refuse("there is no provider %q; add it under providers in your settings", provider)
	}
	names, err := s.models(ctx, provider)
	if err != nil {
		s.notify(sentence(err))
	}
	q := Question{Header: "Model", Question: "Which model of " + provider + "? You can also type its name."}
	for _, name := range names {
		q.Options = append(q.Options, Option{Label: name})
	}
	answers, err := s.ask(ctx, q)
	if err != nil {
		return settings.Model{}, err
	}
	model, err := c.ParseModel(provider + ":" + strings.TrimPrefix(strings.TrimSpace(answers[0]), provider+":"))
	if err != nil {
		return model, refusal{err}
	}
	return model, nil
}

// providerOptions puts first the provider in use, then those whose key is set, then those that need none.
func (c *config) providerOptions() []Option {
	var ranked [4][]Option
	for _, p := range plugins.List(c.Settings) {
		rank, note := 2, cmp.Or(p.Endpoint, p.Path)
		switch {
		case p.Plugin == "replay":
			continue
		case p.Name == c.model.Provider:
			rank, note = 0, "in use, with "+c.model.Name
		case p.Problem != nil:
			rank, note = 3, "its plugin is not installed"
		case p.HasKey:
			rank, note = 1, p.KeyVariable+" is set"
		case strings.HasPrefix(p.Endpoint, "http://"):
			// A local server seldom wants a key.
		case p.KeyVariable != "":
			rank, note = 3, "needs "+p.KeyVariable
		}
		ranked[rank] = append(ranked[rank], Option{Label: p.Name, Description: note})
	}
	return slices.Concat(ranked[:]...)
}
