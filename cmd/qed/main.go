// Qed is a terminal coding agent whose "done" can be trusted.
package main

import (
	"os"

	"github.com/qed/qed/host"
)

func main() { os.Exit(host.Main()) }
