package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/qed/qed/plugins/internal/launch"
	"github.com/qed/qed/plugins/internal/proto"
	"github.com/qed/qed/plugins/internal/wire"
	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

// An instance is one life of a provider's plugin, from launch to exit.
type instance struct {
	name  string
	entry settings.Provider
	key   *key

	// life ends once the plugin is of no more use: it failed to start, died or was told to stop.
	life context.Context
	stop context.CancelFunc

	started  chan struct{} // closed once the fields below are set
	startErr error
	process  *launch.Process // nil if the plugin is shared with other sessions
	client   proto.ProviderClient

	// answered means that it saw a call to its end. failures counts the lives in a row before it that did not.
	answered atomic.Bool
	failures int

	serials atomic.Uint64
	kept    atomic.Pointer[kept]
	// capabilities is nil until the plugin has been asked.
	capabilities atomic.Pointer[proto.CapabilitiesResponse]
}

// StdinLock must be held to change os.Stdin. go-plugin reads that variable at every launch, though no plugin gets it.
var StdinLock sync.Mutex

// maxFailures in a row show a plugin to be broken, which no waiting mends.
const maxFailures = 3

func newInstance(name string, entry settings.Provider, key *key) *instance {
	entry.Plugin = cmp.Or(entry.Plugin, name)
	life, stop := context.WithCancel(context.Background())
	return &instance{name: name, entry: entry, key: key, life: life, stop: stop, started: make(chan struct{})}
}

// run returns when the plugin and everything that served it are gone.
func (in *instance) run(from folders, startTimeout time.Duration) {
	if conn := dialShared(in.life, in.entry, startTimeout); conn != nil {
		defer conn.Close()
		in.client = proto.NewProviderClient(conn)
		close(in.started)
		<-in.life.Done()
		return
	}
	defer in.stop()
	cmd, err := from.command(in.entry)
	if err == nil {
		in.process, err = launch.Prepare(cmd)
	}
	if err == nil {
		context.AfterFunc(in.life, in.process.Stop)
		StdinLock.Lock()
		unlock := sync.OnceFunc(StdinLock.Unlock)
		defer unlock()
		client := plugin.NewClient(in.clientConfig(unlock))
		defer client.Kill()
		err = in.connect(client, startTimeout)
	}
	if err != nil {
		in.stop()
		in.startErr = in.failure(provider.BadRequest, err.Error())
	}
	close(in.started)
	if err == nil {
		in.process.SweepOldSockets()
		<-in.process.Exited
	}
}

// clientConfig calls launching once go-plugin has done with os.Stdin.
func (in *instance) clientConfig(launching func()) *plugin.ClientConfig {
	return &plugin.ClientConfig{
		HandshakeConfig:  wire.Handshake,
		Plugins:          wire.Plugins(nil),
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		Logger:           hclog.NewNullLogger(),
		SkipHostEnv:      true,
		SyncStderr:       &in.process.Errors,
		UnixSocketConfig: &plugin.UnixSocketConfig{TempDir: in.process.SocketDir},
		GRPCDialOptions:  dialOptions(),
		RunnerFunc: func(_ hclog.Logger, spec *exec.Cmd, spare string) (runner.Runner, error) {
			launching()
			in.process.AddEnv(spec.Env...)
			return in.process, os.Remove(spare)
		},
	}
}

func dialOptions() []grpc.DialOption {
	return []grpc.DialOption{
		// The one connection has to last, since no other can be made.
		grpc.WithIdleTimeout(0),
		grpc.WithWriteBufferSize(wire.Buffer),
		grpc.WithInitialWindowSize(wire.Window),
		grpc.WithInitialConnWindowSize(wire.Window),
	}
}

func (in *instance) connect(client *plugin.Client, timeout time.Duration) error {
	defer in.process.RemoveSocket()
	timer := time.AfterFunc(timeout, in.stop)
	conn, err := dial(in.life, client)
	late := !timer.Stop()
	if err == nil && !late {
		in.client = proto.NewProviderClient(conn)
		return nil
	}
	if in.process.ID() == "" {
		return fmt.Errorf("could not be started: %w", err)
	}
	in.stop()
	<-in.process.Exited
	if late {
		return fmt.Errorf("was not ready after %v", timeout)
	}
	line, _, _ := strings.Cut(in.process.Greeting.String(), "\n")
	switch parts := strings.Split(line, "|"); {
	case line == "":
		return fmt.Errorf("ended before it was ready (%v)", in.process.Status())
	case len(parts) < 4 || parts[0] != strconv.Itoa(plugin.CoreProtocolVersion):
		return fmt.Errorf("printed %.200q instead of a handshake; a plugin must log to stderr", line)
	case parts[1] != strconv.Itoa(wire.Version):
		return fmt.Errorf("speaks protocol version %.20s, and this qed speaks version %d; update the older of the two", parts[1], wire.Version)
	}
	return fmt.Errorf("could not be reached: %w", err)
}

func dial(ctx context.Context, client *plugin.Client) (*grpc.ClientConn, error) {
	protocol, err := client.Client()
	if err != nil {
		return nil, err
	}
	dispensed, err := protocol.Dispense(wire.Name)
	conn, ok := dispensed.(*grpc.ClientConn)
	if !ok {
		return nil, err
	}
	// Any answer, "unimplemented" too, shows that the connection stands.
	_, err = grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	if disconnected(err) {
		return nil, errors.New(status.Convert(err).Message())
	}
	return conn, nil
}

func disconnected(err error) bool {
	return status.Code(err) == codes.Unavailable || status.Code(err) == codes.Canceled
}

// explain turns a failure of gRPC itself into the error that a Pool promises.
func (in *instance) explain(ctx context.Context, err error) error {
	if ended(ctx) {
		return ctx.Err()
	}
	if !disconnected(err) && in.life.Err() == nil {
		return in.failure(provider.BadRequest, "failed: "+status.Convert(err).Message())
	}
	in.stop()
	if in.process == nil {
		return in.failure(provider.Transient, "died; it was shared with other Goals, and this one will start its own")
	}
	<-in.process.Exited
	cause := fmt.Sprintf("died (%v)", in.process.Status())
	if n := in.failures + 1; n >= maxFailures && !in.answered.Load() {
		return in.failure(provider.BadRequest, fmt.Sprintf("%s, and has failed %d times in a row; `qed providers test %s` tries it alone", cause, n, in.name))
	}
	return in.failure(provider.Transient, cause)
}

// ended allows for gRPC and the plugin noticing a deadline a moment before the context does.
func ended(ctx context.Context) bool {
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		<-ctx.Done()
	}
	return ctx.Err() != nil
}

func (in *instance) failure(kind provider.ErrorKind, cause string) error {
	message := fmt.Sprintf("provider %s: plugin %s %s", in.name, in.entry.Plugin, cause)
	if in.process != nil {
		if stderr := in.process.Errors.String(); stderr != "" {
			message += "\nThe end of its stderr:\n" + stderr
		}
	}
	return in.redact(&provider.Error{Kind: kind, Message: message})
}

// redact keeps the key out of a message, which may be journalled. A short key is a local server's
// placeholder, and often an ordinary word.
func (in *instance) redact(e *provider.Error) error {
	e.Message = in.hideKey(e.Message)
	return e
}

func (in *instance) hideKey(text string) string {
	if key := in.key.latest(); len(key) >= 12 {
		return strings.ReplaceAll(text, key, "[key]")
	}
	return text
}
