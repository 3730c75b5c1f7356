package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/qed/qed/host/internal/headless"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/project"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/host/internal/skilltest"
	"github.com/qed/qed/lua"
)

// The commands in this file are for people who write skills.

func newSkillCommand() *cobra.Command {
	var f flags
	var personal bool
	cmd := &cobra.Command{
		Use:   "new NAME",
		Short: "Write a working Lua skill, with its test and the language server's definitions",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usagef("name one skill: qed skills new NAME")
			}
			return newSkill(&f, skillName(args[0]), personal)
		},
	}
	cmd.Flags().BoolVar(&personal, "personal", false, "put it in $QED_HOME/skills, for all your projects")
	f.addForSettings(cmd)
	return cmd
}

func skillName(typed string) string { return strings.ToLower(strings.TrimPrefix(typed, "/")) }

func newSkill(f *flags, name string, personal bool) error {
	s, err := f.load("")
	if err != nil {
		return err
	}
	if err := lua.CheckName(name, project.Reserved); err != nil {
		return refusal.Of(err)
	}
	parent := filepath.Join(s.Workspace, ".qed", "skills")
	if personal {
		parent = filepath.Join(s.Home, "skills")
	}
	skill, test, err := lua.Create(parent, name)
	if err != nil {
		return refusal.Of(err)
	}
	text := fmt.Sprintf("Wrote %s\nand   %s\nRun it in qed with /%s FILE, and its tests with: qed skills test %[3]s", skill, test, name)
	if !personal && !s.Trusted {
		text += "\nBoth need a trusted workspace: run `qed trust` first."
	}
	_, err = fmt.Println(plain.Safe(text))
	return err
}

func testSkillsCommand() *cobra.Command {
	var f flags
	var bundled bool
	cmd := &cobra.Command{
		Use:   "test [NAME]",
		Short: "Run a skill's tests, or those of all your skills, against a scripted model",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return usagef("name at most one skill: qed skills test [NAME]")
			}
			return nil
		},
		RunE: withCatalog(&f, func(c *lua.Catalog, args []string) error {
			return testSkills(c, skillName(strings.Join(args, "")), bundled)
		}),
	}
	cmd.Flags().BoolVar(&bundled, "bundled", false, "the bundled skills, even where they are overridden")
	f.addForSettings(cmd)
	return cmd
}

func testSkills(c *lua.Catalog, name string, bundled bool) error {
	showNotices(c)
	skills := slices.DeleteFunc(slices.Clone(c.Skills), func(s *lua.Skill) bool {
		if name != "" {
			return s.Name != name || bundled && s.Origin != "bundled"
		}
		return bundled != (s.Origin == "bundled")
	})
	if name != "" {
		if len(skills) == 0 {
			return usagef("there is no skill %q to test; `qed skills` lists them", name)
		}
		skills = skills[:1] // The others are overridden by it.
	}

	ctx, release := catchSignals(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer release()
	passed, failed := skilltest.Run(ctx, os.Stdout, skills)
	if sig := (headless.Signal(0)); errors.As(context.Cause(ctx), &sig) {
		return exitCode(sig.ExitCode())
	}
	if passed+failed == 0 {
		return usagef("found no tests. A skill's are the files NAME/*_test.lua; `qed skills new NAME` writes an example")
	}
	fmt.Printf("%d passed, %d failed\n", passed, failed)
	if failed > 0 {
		return exitCode(1)
	}
	return nil
}
