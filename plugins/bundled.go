package plugins

import (
	"fmt"

	"github.com/qed/qed/plugins/internal/openai"
	"github.com/qed/qed/plugins/internal/replay"
	"github.com/qed/qed/plugins/provider"
)

var bundled = map[string]func() provider.Provider{
	"openai": openai.New,
	"replay": replay.New,
}

// ServeBundled serves a provider that is built into qed. A Pool starts one by running its own executable
// with the arguments `__provider NAME`, which must lead here.
func ServeBundled(name string) error {
	if name == sharedPlugin {
		return serveShared()
	}
	newProvider, ok := bundled[name]
	if !ok {
		return fmt.Errorf("no provider named %q is built in", name)
	}
	provider.Serve(newProvider())
	return nil
}
