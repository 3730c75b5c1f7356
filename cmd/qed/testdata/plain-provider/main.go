// This provider declares no capabilities. It answers with the last message that it got.
package main

import (
	"context"
	"fmt"

	"github.com/qed/qed/plugins/provider"
)

type echo struct{}

func (echo) Stream(_ context.Context, req *provider.Request, send func(provider.Event) error) error {
	last := req.Messages[len(req.Messages)-1]
	return send(provider.Event{Text: fmt.Sprintf("%s\n%d images", last.Text, len(last.Images))})
}

func main() { provider.Serve(echo{}) }
