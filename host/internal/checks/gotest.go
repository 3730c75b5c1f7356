package checks

import (
	"context"
	"encoding/json"
	"regexp"
	"sync"
	"time"

	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/host/internal/workdir"
)

// Plain `go test` names no test that passes, so a skill could not tell that one has vanished. Making the check itself
// verbose would bury its failures, and change what the user asked to be run. So it is run a second time for the names.
// Only go test knows this flag, and every other go command passes over it.
const goVerbose = `export GOFLAGS="$(go env GOFLAGS) -test.v"` + "\n"

var (
	goPackageLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(ok  |FAIL|\?   )\t\S+[\t ]`) })
	goTestLine    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^=== RUN `) })
)

// namingGoTests returns t, which runs line, such that a plain go test is followed by a verbose one. What that prints
// is put in verbose, unless it is incomplete. whole is where t puts its own result.
func (r round) namingGoTests(t tool.Tool, checker *workdir.Checker, line string, timeout time.Duration, whole *tool.Result, verbose *string) tool.Tool {
	prepare := t.Prepare
	t.Prepare = func(args json.RawMessage) (tool.Call, error) {
		call, err := prepare(args)
		run := call.Run
		call.Run = func(ctx context.Context) tool.Result {
			deadline := time.Now().Add(timeout)
			result := run(ctx)
			// No skill hears of a check that has failed for a proposal.
			wanted := result.ExitCode != nil && (*result.ExitCode == 0 || r.isBaseline)
			if left := time.Until(deadline); wanted && left > 0 && isPlainGoTest(whole.Output) {
				if second := checker.Run(ctx, goVerbose+line, left); second.ExitCode != nil && !second.Truncated {
					*verbose = r.job.Ledger.Mask(second.Output)
				}
			}
			return result
		}
		return call, err
	}
	return t
}

func isPlainGoTest(output string) bool {
	return goPackageLine().MatchString(output) && !goTestLine().MatchString(output)
}
