package plugins

import (
	"context"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/qed/qed/plugins/internal/proto"
	"github.com/qed/qed/plugins/provider"
)

// checkCapable refuses a request that the plugin would read only in part, since protobuf skips the fields that a
// reader does not know. The plugin is asked once, and not until a request needs it.
func (in *instance) checkCapable(ctx context.Context, req *provider.Request) error {
	if !req.HasImages() {
		return nil
	}
	has := in.capabilities.Load()
	if has == nil {
		var err error
		has, err = in.client.Capabilities(ctx, &proto.CapabilitiesRequest{})
		if status.Code(err) == codes.Unimplemented {
			has = &proto.CapabilitiesResponse{}
		} else if err != nil {
			return in.explain(ctx, err)
		}
		in.capabilities.Store(has)
	}
	if !has.Images {
		message := fmt.Sprintf("The plugin %s cannot pass on images; a newer version of it may.", in.entry.Plugin)
		return &provider.Error{Kind: provider.ImagesRefused, Message: message}
	}
	return nil
}
