package command

import (
	"context"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/settings"
)

// effort shows or sets how hard the working model thinks, from its next step on.
func effort(_ context.Context, r request) error {
	levels := strings.Join(settings.Efforts(), ", ") + ", or default to leave it to the server"
	level := strings.ToLower(r.args)
	switch {
	case level == "":
	case level == "default":
		r.Project.SetEffort("")
	case slices.Contains(settings.Efforts(), level):
		r.Project.SetEffort(level)
	default:
		return refusal.New("/effort takes %s", levels)
	}
	text := "The reasoning effort is left to the server."
	if now := r.Project.Effort(); now != "" {
		text = "The reasoning effort is " + now + "."
	}
	if level == "" {
		text += " /effort takes " + levels + "."
	}
	r.Ledger.Print("%s", text)
	return nil
}
