package command

import (
	"context"
	"strings"

	"github.com/qed/qed/host/internal/hosttool"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/refusal"
)

func skills(_ context.Context, r request) (Result, error) {
	switch strings.ToLower(r.args) {
	case "":
		listSkills(r.Parts)
		return Result{}, nil
	case "reload":
		// It changes the tools on offer, so it must not run beside a turn.
		return Result{Task: reloadSkills}, nil
	}
	return Result{}, refusal.New("/skills lists the skills, and /skills reload takes up changed hooks and tools")
}

func listSkills(p job.Parts) {
	config := p.Config()
	catalog := config.Skills()
	p.Ledger.Print("%s", strings.TrimSpace(catalog.String()))
	if differences := config.Pinned.Differences(catalog.Pin()); differences != nil {
		p.Ledger.Notify("These have hooks or tools that differ from those in use, until you run /skills reload: " + strings.Join(differences, ", "))
	}
}

func reloadSkills(_ context.Context, j *job.Job) error {
	before := j.Config().Pinned
	notices, err := j.Project.ReloadSkills()
	if err != nil {
		return err
	}
	j.Ledger.Notify(notices...)
	if differences := before.Differences(j.Config().Pinned); differences != nil {
		j.Ledger.Print("Reloaded the skills. New, changed or gone: %s", strings.Join(differences, ", "))
	} else {
		j.Ledger.Print("Reloaded the skills. No hook or tool has changed.")
	}
	return hosttool.KeepPins(j.Parts)
}
