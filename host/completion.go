package host

import (
	"os"
	"strings"

	"github.com/spf13/cobra"
)

// completionCommand replaces cobra's own, which answers an unknown shell with help and exit code 0.
func completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print a shell's completion script",
		Example: `  source <(qed completion bash)    in ~/.bashrc
  source <(qed completion zsh)     in ~/.zshrc
  qed completion fish | source     in ~/.config/fish/config.fish`,
		ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch strings.Join(args, " ") {
			case "bash":
				return cmd.Root().GenBashCompletionV2(os.Stdout, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(os.Stdout)
			case "fish":
				return cmd.Root().GenFishCompletion(os.Stdout, true)
			}
			return usagef("name one shell: qed completion bash, zsh or fish")
		},
	}
}

func complete[T ~string](cmd *cobra.Command, flag string, values []T) {
	var words []string
	for _, value := range values {
		words = append(words, string(value))
	}
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}
