// Package testmain starts the tests of a package that opens real sessions.
package testmain

import (
	"os"
	"testing"

	"go.uber.org/goleak"

	"github.com/qed/qed/lua"
	"github.com/qed/qed/plugins"
)

// Run runs the tests, and fails if they leave a goroutine behind.
// A session starts its own executable as a provider or a Lua worker, so the test binary serves as those too.
func Run(m *testing.M) {
	var err error
	switch {
	case len(os.Args) == 3 && os.Args[1] == "__provider":
		err = plugins.ServeBundled(os.Args[2])
	case len(os.Args) == 2 && os.Args[1] == lua.WorkerCommand:
		err = lua.ServeWorker()
	default:
		goleak.VerifyTestMain(m)
	}
	if err != nil {
		panic(err)
	}
}
