package host

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// commit is set by the Makefile, through the linker.
var commit string

func version() string {
	name := commit
	if name == "" {
		if build, ok := debug.ReadBuildInfo(); ok {
			name = recordedCommit(build.Settings)
		}
	}
	return fmt.Sprintf("%s (%s %s/%s)", cmp.Or(name, "devel"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// recordedCommit is the commit that a plain go build noted, if any, in the Makefile's form.
func recordedCommit(settings []debug.BuildSetting) string {
	var revision, dirty string
	for _, s := range settings {
		switch {
		case s.Key == "vcs.revision":
			revision = s.Value
		case s.Key == "vcs.modified" && s.Value == "true":
			dirty = "-dirty"
		}
	}
	return fmt.Sprintf("%.12s%s", revision, dirty)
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
