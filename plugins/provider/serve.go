package provider

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/qed/qed/plugins/internal/proto"
	"github.com/qed/qed/plugins/internal/wire"
)

// A ModelLister is a [Provider] that can name its models, so that the user may pick from a list.
type ModelLister interface {
	Models(ctx context.Context, config Config) ([]string, error)
}

// Serve answers qed's requests with p, and ends the process when qed is gone. Call it from main, before
// anything is printed to standard output. The provider must leave standard input alone. When it crashes,
// the user sees the end of its standard error.
func Serve(p Provider) {
	if os.Getenv(wire.Handshake.MagicCookieKey) != wire.Handshake.MagicCookieValue {
		fmt.Fprintln(os.Stderr, "This is a model provider, which qed starts by itself. Choose it with: qed -m PROVIDER:MODEL")
		os.Exit(2)
	}
	// If qed dies before it reads the handshake, printing that must not end the process ahead of the clean-up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	stderr := os.Stderr
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: wire.Handshake,
		Plugins:         wire.Plugins(&server{provider: p, restoreStderr: sync.OnceFunc(func() { os.Stderr = stderr })}),
		Logger:          hclog.New(&hclog.LoggerOptions{Level: hclog.Error, Output: stderr}),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			go exitWithHost() // not sooner: by now the socket exists, so it cannot appear behind the clean-up

			options = append(options, grpc.ReadBufferSize(wire.Buffer))
			return grpc.NewServer(append(options, wire.ServerOptions()...)...)
		},
	})
}

// exitWithHost waits on standard input, a pipe that the kernel closes however qed ends.
func exitWithHost() {
	// A read that blocked its thread would stall a provider that has only one, for some 10 ms at its start.
	_ = syscall.SetNonblock(syscall.Stdin, true)
	_, _ = io.Copy(io.Discard, os.NewFile(uintptr(syscall.Stdin), "stdin"))
	// The socket's folder is still there only if qed died before it connected.
	dir := os.Getenv(plugin.EnvUnixSocketDir)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type() == fs.ModeSocket {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	_ = os.Remove(dir)
	os.Exit(0)
}

type server struct {
	proto.UnimplementedProviderServer
	provider Provider
	kept     kept
	// restoreStderr undoes go-plugin's relay of os.Stderr over gRPC, which loses a dying provider's last words.
	restoreStderr func()
}

func (s *server) Stream(req *proto.StreamRequest, stream grpc.ServerStreamingServer[proto.StreamResponse]) error {
	s.restoreStderr()
	messages, ok := s.kept.complete(req)
	if !ok {
		return status.Error(codes.FailedPrecondition, "the start of the conversation is no longer kept")
	}
	stream.SetTrailer(metadata.Pairs(wire.Kept, "1"))
	err := s.provider.Stream(stream.Context(), decodeRequest(req, messages), func(e Event) error { return stream.Send(encodeEvent(e)) })
	if err != nil {
		return stream.Send(&proto.StreamResponse{Error: encodeError(err)})
	}
	return nil
}

func (s *server) Models(ctx context.Context, req *proto.ModelsRequest) (*proto.ModelsResponse, error) {
	s.restoreStderr()
	lister, ok := s.provider.(ModelLister)
	if !ok {
		return s.UnimplementedProviderServer.Models(ctx, req)
	}
	names, err := lister.Models(ctx, decodeConfig(req.Config))
	out := &proto.ModelsResponse{Error: encodeError(err)}
	for _, name := range names {
		out.Models = append(out.Models, &proto.Model{Name: wire.Text(name)})
	}
	return out, nil
}

func (s *server) Capabilities(context.Context, *proto.CapabilitiesRequest) (*proto.CapabilitiesResponse, error) {
	var has Capabilities
	if capable, ok := s.provider.(Capable); ok {
		has = capable.Capabilities()
	}
	return &proto.CapabilitiesResponse{Images: has.Images}, nil
}

func decodeConfig(c *proto.Config) Config {
	return Config{
		Name: c.GetName(), BaseURL: c.GetBaseUrl(), APIKey: c.GetApiKey(), APIKeyEnv: c.GetApiKeyEnv(),
		Headers: c.GetHeaders(), Options: c.GetOptions(),
	}
}

func decodeMessage(in *proto.Message) Message {
	m := Message{Role: Role(in.Role), Text: in.Text, Reasoning: in.Reasoning, Opaque: in.Opaque, CallID: in.CallId, IsError: in.IsError}
	for _, c := range in.Calls {
		m.Calls = append(m.Calls, Call{ID: c.Id, Name: c.Name, Arguments: c.Arguments, Opaque: c.Opaque})
	}
	for _, i := range in.Images {
		m.Images = append(m.Images, Image{ID: i.Id, MediaType: i.MediaType, Data: i.Data, Width: int(i.Width), Height: int(i.Height)})
	}
	return m
}

func decodeRequest(in *proto.StreamRequest, messages []Message) *Request {
	req := &Request{
		Config: decodeConfig(in.Config), Model: in.Model, System: in.System, Messages: messages,
		Effort: in.Effort, MaxOutputTokens: int(in.MaxOutputTokens),
	}
	for _, t := range in.Tools {
		req.Tools = append(req.Tools, Tool{Name: t.Name, Description: t.Description, Parameters: t.Parameters})
	}
	return req
}

func encodeEvent(e Event) *proto.StreamResponse {
	out := &proto.StreamResponse{
		Text: []byte(e.Text), Reasoning: []byte(e.Reasoning), Opaque: e.Opaque, Notice: wire.Text(e.Notice),
		ContextWindow: int64(e.ContextWindow), EndedTurn: e.EndedTurn, CutOff: e.CutOff,
	}
	if c := e.Call; c != nil {
		out.Call = wire.Call(c.ID, c.Name, c.Arguments, c.Opaque)
	}
	if u := e.Usage; u != nil {
		out.Usage = &proto.Usage{Input: u.Input, Output: u.Output, Cached: u.Cached, CacheWritten: u.CacheWritten, CostEstimated: u.CostEstimated}
		if u.HasCost {
			out.Usage.CostUsd = &u.CostUSD
		}
	}
	return out
}

func encodeError(err error) *proto.Error {
	if err == nil {
		return nil
	}
	out := &proto.Error{Message: wire.Text(err.Error())}
	if e, ok := errors.AsType[*Error](err); ok {
		out.Kind = proto.Error_Kind(proto.Error_Kind_value[strings.ToUpper(string(e.Kind))])
		out.RetryAfterMs = e.RetryAfter.Milliseconds()
		out.ContextWindow = int64(e.ContextWindow)
	}
	return out
}
