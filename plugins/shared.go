package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/qed/qed/plugins/internal/launch"
	"github.com/qed/qed/plugins/internal/openai"
	"github.com/qed/qed/plugins/internal/proto"
	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

// sharedPlugin is the name under which qed serves the openai plugin to several sessions.
const sharedPlugin = "shared-openai"

// A Shared is one process of the openai plugin for many sessions, since a process for each would be two fifths of their memory.
// Each session is started with a connection to it. No connection has a name, so no command of the model's can open one.
// Sharing only saves memory: a session that has no connection, or loses it, starts a plugin of its own.
type Shared struct {
	// door is the plugin's standard input, through which it is handed its end of each connection.
	door *net.UnixConn
}

// Share starts a shared plugin. It returns nil, which is a Shared that shares nothing, if the model cannot use one.
func Share(s *settings.Settings) *Shared {
	entry := s.Providers[s.Model.Provider]
	entry.Plugin = cmp.Or(entry.Plugin, s.Model.Provider)
	if !canShare(entry) {
		return nil
	}
	door, err := startShared()
	if err != nil {
		return nil
	}
	return &Shared{door}
}

// canShare leaves out a provider with variables of its own, such as a proxy, since those belong to a process.
func canShare(entry settings.Provider) bool { return entry.Plugin == "openai" && len(entry.Env) == 0 }

func startShared() (*net.UnixConn, error) {
	c, err := launch.Bundled(sharedPlugin, nil)
	if err != nil {
		return nil, err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	defer theirs.Close()
	cmd := &exec.Cmd{Path: c.Path, Args: c.Args, Env: c.Env, Stdin: theirs, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	// It ends with the last of its sessions, which may be after this process.
	go func() { _ = cmd.Wait() }()
	return unixConn(ours)
}

// Start starts cmd, which must be qed, with a connection to the plugin.
func (s *Shared) Start(cmd *exec.Cmd) error {
	if conn, err := s.connect(); err == nil {
		defer conn.Close()
		const firstExtraFile = 3
		cmd.Env = append(cmd.Environ(), fmt.Sprintf("%s=%d", launch.SharedName, firstExtraFile+len(cmd.ExtraFiles)))
		cmd.ExtraFiles = append(cmd.ExtraFiles, conn)
	}
	return cmd.Start()
}

func (s *Shared) connect() (*os.File, error) {
	if s == nil {
		return nil, errors.ErrUnsupported
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	if _, _, err := s.door.WriteMsgUnix([]byte{0}, syscall.UnixRights(int(theirs.Fd())), nil); err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	return ours, nil
}

// Close lets the plugin end once the sessions that were started with it have.
func (s *Shared) Close() {
	if s != nil {
		s.door.Close()
	}
}

// serveShared is the plugin's side. Each connection has a provider of its own, so that sessions learn nothing from each other.
func serveShared() error {
	door, err := unixConn(os.Stdin)
	if err != nil {
		return err
	}
	var sessions sync.WaitGroup
	defer sessions.Wait()
	for {
		conn, err := receiveConn(door)
		if err != nil {
			return nil // The door has closed, so no more sessions will come.
		}
		sessions.Go(func() { provider.ServeConn(openai.New(), conn) })
	}
}

func receiveConn(door *net.UnixConn) (net.Conn, error) {
	const sizeOfDescriptor = 4
	control := make([]byte, syscall.CmsgSpace(sizeOfDescriptor))
	_, size, _, _, err := door.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:size])
	if len(messages) != 1 {
		return nil, cmp.Or(err, net.ErrClosed)
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if len(fds) != 1 {
		return nil, cmp.Or(err, net.ErrClosed)
	}
	file := os.NewFile(uintptr(fds[0]), "session")
	defer file.Close()
	return net.FileConn(file)
}

// dialShared is a session's side. It returns nil if there is no shared plugin that the provider can use.
func dialShared(ctx context.Context, entry settings.Provider, timeout time.Duration) *grpc.ClientConn {
	if !canShare(entry) {
		return nil
	}
	file := launch.TakeShared()
	if file == nil {
		return nil
	}
	// The file is closed at the first dial, so gRPC cannot connect again and reports the loss instead.
	dial := func(context.Context, string) (net.Conn, error) {
		defer file.Close()
		return net.FileConn(file)
	}
	options := append(dialOptions(),
		grpc.WithContextDialer(dial),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	conn, err := grpc.NewClient("passthrough:shared", options...)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if _, err := proto.NewProviderClient(conn).Capabilities(ctx, &proto.CapabilitiesRequest{}); err != nil {
		conn.Close()
		return nil
	}
	return conn
}

// socketPair returns the two ends of a connection. No process inherits either by accident.
func socketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket"), nil
}

func unixConn(file *os.File) (*net.UnixConn, error) {
	conn, err := net.FileConn(file)
	if unix, ok := conn.(*net.UnixConn); ok {
		return unix, nil
	}
	return nil, cmp.Or(err, errors.New("it is not a Unix socket"))
}
