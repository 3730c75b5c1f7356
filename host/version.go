package host

import (
	"cmp"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"
)

// commit is set by the Makefile, through the linker.
var commit string

func version() string {
	return fmt.Sprintf("%s (%s %s/%s)", cmp.Or(commit, "devel"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Show the commit that qed was built from",
		Args:  noArguments,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Println("qed", version())
			return err
		},
	}
}
