// Qed is a terminal coding agent whose "done" can be trusted.
package main

import (
	"os"

	"github.com/qed/qed/host"
	"github.com/qed/qed/plugins/headstart"
)

func main() {
	code := host.Main()
	headstart.StopUnused()
	os.Exit(code)
}
