package session

import (
	"context"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/permit"
)

func (s *Session) approvalMode(_ context.Context, args string, _ Input) error {
	if args == "" {
		var names []string
		for _, mode := range permit.Modes {
			names = append(names, string(mode))
		}
		s.print("The approval mode is %s. The modes are %s.", s.config.Load().policy.Mode, strings.Join(names, ", "))
		return nil
	}
	mode, err := permit.ParseMode(strings.ToLower(args))
	if err != nil {
		return refusal{err}
	}
	if err = s.SetMode(mode); err == nil {
		s.print("The approval mode is %s for this session.", mode)
	}
	return err
}

// SetMode changes the approval mode from the next call on.
func (s *Session) SetMode(mode permit.Mode) error {
	return s.reconfigure(func(c *config) error {
		if mode != c.policy.Mode && c.Locked("tools.approvalMode") {
			return refuse("the system settings fix tools.approvalMode at %s", c.policy.Mode)
		}
		return c.enter(mode)
	})
}

func (s *Session) trust(context.Context, string, Input) error {
	return s.reconfigure(func(c *config) error {
		// Others are reading c.Settings, which Trust would change.
		stored := *c.Settings
		if err := stored.Trust(); err != nil {
			return err
		}
		loaded, err := s.options.Reload()
		if err != nil {
			return refusal{err}
		}
		next, notices, err := newConfig(loaded, s.options.Pool)
		if err != nil {
			return err
		}
		// What the user chose during the session outranks the files.
		if c.model != c.Model {
			next.model = c.model
		}
		next.policy.Mode, next.box = c.policy.Mode, c.box
		*c = *next
		s.useServers(c)
		s.notify(slices.Concat(loaded.Warnings, notices)...)
		s.print("Trusted %s and everything in it.", c.Workspace)
		return nil
	})
}
