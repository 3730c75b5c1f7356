// Package wire holds what the two ends of a provider's connection must agree on, beyond provider.proto.
// It knows neither end.
package wire

import (
	"context"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/qed/qed/plugins/internal/launch"
	"github.com/qed/qed/plugins/internal/proto"
)

// Version is that of provider.proto.
const Version = 1

// Handshake tells a provider that qed started it, and qed that the provider speaks its version.
var Handshake = plugin.HandshakeConfig{ProtocolVersion: Version, MagicCookieKey: launch.CookieName, MagicCookieValue: launch.CookieValue}

// Buffer is the size of the connection's buffers, which lets a usual request cross in one write.
const Buffer = 256 << 10

// Window is how much may be sent without waiting for an acknowledgement. Fixing it also stops the pings
// by which gRPC would measure the connection at every step.
const Window = 16 << 20

// ServerOptions lift gRPC's limit on the size of a request, and fix the window.
func ServerOptions() []grpc.ServerOption {
	return []grpc.ServerOption{grpc.MaxRecvMsgSize(math.MaxInt32), grpc.InitialWindowSize(Window), grpc.InitialConnWindowSize(Window)}
}

// Kept is the trailer by which a provider says that the next request may build on this one.
const Kept = "qed-kept"

// Name is the provider's key in the set that Plugins returns.
const Name = "provider"

// Plugins describes the provider to go-plugin. The host's end passes nil, and is dispensed a [*grpc.ClientConn].
func Plugins(server proto.ProviderServer) plugin.PluginSet {
	return plugin.PluginSet{Name: adapter{server: server}}
}

type adapter struct {
	plugin.NetRPCUnsupportedPlugin
	server proto.ProviderServer
}

func (a adapter) GRPCServer(_ *plugin.GRPCBroker, s *grpc.Server) error {
	proto.RegisterProviderServer(s, a.server)
	return nil
}

func (adapter) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return conn, nil
}

// Text makes s fit for a string field: protobuf refuses a whole message over one byte that is not UTF-8.
func Text(s string) string {
	if utf8.ValidString(s) { // many times faster than the scan in ToValidUTF8
		return s
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

// Call builds a tool call, which crosses in both directions.
func Call(id, name, arguments string, opaque []byte) *proto.Call {
	return &proto.Call{Id: Text(id), Name: Text(name), Arguments: Text(arguments), Opaque: opaque}
}
