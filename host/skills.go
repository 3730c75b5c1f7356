package host

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/project"
	"github.com/qed/qed/lua"
)

func skillsCommand() *cobra.Command {
	var f flags
	list := &cobra.Command{
		Use:   "skills",
		Short: "List the skills, and where each came from",
		Args:  noArguments,
		RunE: withCatalog(&f, func(c *lua.Catalog, _ []string) error {
			_, err := fmt.Println(plain.Safe(c.String()))
			return err
		}),
	}
	var bundled bool
	show := &cobra.Command{
		Use:     "show NAME",
		Short:   "Print a skill's source",
		Example: "  qed skills show goal-draft > .qed/skills/goal-draft.lua",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usagef("name one skill: qed skills show NAME")
			}
			return nil
		},
		RunE: withCatalog(&f, func(c *lua.Catalog, args []string) error { return showSkill(c, args[0], bundled) }),
	}
	show.Flags().BoolVar(&bundled, "bundled", false, "the bundled skill, even where it is overridden")
	f.addForSettings(list)
	f.addForSettings(show)
	list.AddCommand(show, newSkillCommand(), testSkillsCommand())
	return list
}

// withCatalog makes a command that works on the workspace's skills.
func withCatalog(f *flags, use func(c *lua.Catalog, args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		s, err := f.load("")
		if err != nil {
			return err
		}
		warn(s)
		return use(lua.Discover(s, project.Reserved), args)
	}
}

func showNotices(c *lua.Catalog) {
	for _, notice := range c.Notices {
		fmt.Fprintln(os.Stderr, "qed:", plain.Safe(notice))
	}
}

func showSkill(c *lua.Catalog, name string, bundled bool) error {
	showNotices(c)
	// An empty file is passed over: the shell has just made it, when the output is redirected to start an override.
	i := slices.IndexFunc(c.Skills, func(s *lua.Skill) bool {
		return strings.EqualFold(s.Name, strings.TrimPrefix(name, "/")) && s.Source() != "" && (!bundled || s.Origin == "bundled")
	})
	if i < 0 {
		return usagef("there is no skill %q to show; `qed skills` lists them", name)
	}
	source := c.Skills[i].Source()
	if term.IsTerminal(int(os.Stdout.Fd())) {
		source = plain.Safe(source)
	}
	_, err := fmt.Print(source)
	return err
}
