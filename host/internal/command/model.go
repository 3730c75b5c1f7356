package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/person"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/project"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/plugins"
	"github.com/qed/qed/settings"
)

const listTimeout = 15 * time.Second

// modelCommand swaps the model from the next step on. The first model that a user chooses is saved.
func modelCommand(ctx context.Context, r request) error {
	c := r.Config()
	words, save := cutFlag(r.args, "--save")
	save = save || c.Worker.Name == "" && r.Person.CanAsk
	name := strings.Join(words, " ")
	if strings.HasPrefix(name, "-") {
		return refusal.New("unknown option %s: /model [--save] [PROVIDER:]NAME", words[0])
	}

	var model settings.Model
	var err error
	provider := strings.TrimSuffix(name, ":")
	switch {
	case name != "" && !c.HasProvider(provider):
		// A bare name is a model of the provider in use, which may not be that of the settings.
		current := c.Settings
		current.Model = c.Worker
		if model, err = current.ParseModel(name); err != nil {
			return refusal.Of(err)
		}
	case !r.Person.CanAsk:
		return listModels(ctx, r, cmp.Or(provider, c.Worker.Provider))
	default:
		if model, err = chooseModel(ctx, r, provider); errors.Is(err, person.ErrUnanswered) {
			r.Ledger.Print("The model is unchanged. /model asks again.")
			return nil
		} else if err != nil {
			return err
		}
	}
	if err := r.Project.SetModel(model, save); err != nil {
		return err
	}
	if save {
		r.Ledger.Print("Using %s, and saved it as your default.", model)
	} else {
		r.Ledger.Print("Using %s in this session. /model --save %[1]s makes it your default.", model)
	}
	return nil
}

func models(ctx context.Context, r request, provider string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	names, err := r.Project.Pool.Models(ctx, provider)
	if err != nil {
		return nil, fmt.Errorf("cannot list the models of %s: %w", provider, err)
	}
	return names, nil
}

func listModels(ctx context.Context, r request, provider string) error {
	c := r.Config()
	if provider == "" {
		return c.NeedModel()
	}
	if c.Worker.Name != "" {
		r.Ledger.Print("Using %s. /model [PROVIDER:]NAME swaps it.", c.Worker)
	}
	names, err := models(ctx, r, provider)
	if len(names) > 0 {
		r.Ledger.Print("%s:%s", provider, strings.Join(names, "\n"+provider+":"))
	}
	return err
}

// chooseModel asks for the provider first, so that no endpoint is contacted that the user has not chosen.
func chooseModel(ctx context.Context, r request, provider string) (settings.Model, error) {
	c := r.Config()
	if provider == "" {
		answers, err := r.Person.Ask(ctx, event.Question{Header: "Model", Question: "Which provider?", Options: providerOptions(c)})
		if err != nil {
			return settings.Model{}, err
		}
		provider = strings.TrimSpace(answers[0])
	}
	if !c.HasProvider(provider) {
		return settings.Model{}, refusal.New("there is no provider %q; add it under providers in your settings", provider)
	}
	names, err := models(ctx, r, provider)
	if err != nil {
		r.Ledger.Notify(plain.Sentence(err))
	}
	q := event.Question{Header: "Model", Question: "Which model of " + provider + "? You can also type its name."}
	for _, name := range names {
		q.Options = append(q.Options, event.Option{Label: name})
	}
	answers, err := r.Person.Ask(ctx, q)
	if err != nil {
		return settings.Model{}, err
	}
	model, err := c.ParseModel(provider + ":" + strings.TrimPrefix(strings.TrimSpace(answers[0]), provider+":"))
	return model, refusal.Of(err)
}

// providerOptions puts first the provider in use, then those whose key is set, then those that need none.
func providerOptions(c *project.Config) []event.Option {
	var ranked [4][]event.Option
	for _, p := range plugins.List(&c.Settings) {
		rank, note := 2, cmp.Or(p.Endpoint, p.Path)
		switch {
		case p.Plugin == "replay":
			continue
		case p.Name == c.Worker.Provider:
			rank, note = 0, "in use, with "+c.Worker.Name
		case p.Problem != nil:
			rank, note = 3, "its plugin is not installed"
		case p.HasKey:
			rank, note = 1, p.KeyVariable+" is set"
		case strings.HasPrefix(p.Endpoint, "http://"):
			// A local server seldom wants a key.
		case p.KeyVariable != "":
			rank, note = 3, "needs "+p.KeyVariable
		}
		ranked[rank] = append(ranked[rank], event.Option{Label: p.Name, Description: note})
	}
	return slices.Concat(ranked[:]...)
}
