package provider

import (
	"net"
	"sync"

	"google.golang.org/grpc"

	"github.com/qed/qed/plugins/internal/proto"
	"github.com/qed/qed/plugins/internal/wire"
)

// ServeConn answers qed's requests with p on a connection that is open already, and returns when that has closed.
// The bundled openai plugin serves each Goal of a batch in this way. Other plugins need only [Serve].
func ServeConn(p Provider, conn net.Conn) {
	s := grpc.NewServer(wire.ServerOptions()...)
	defer s.Stop()
	proto.RegisterProviderServer(s, &server{provider: p, restoreStderr: func() {}})
	listener := &oneConn{Conn: conn, closed: make(chan struct{})}
	_ = s.Serve(listener) // Its only error is that the connection has closed.
}

// A oneConn is a connection, and also the listener that hands it out once and ends with it.
type oneConn struct {
	net.Conn
	accepted  bool
	closed    chan struct{}
	closeOnce sync.Once
}

func (c *oneConn) Accept() (net.Conn, error) {
	if !c.accepted {
		c.accepted = true
		return c, nil
	}
	<-c.closed
	return nil, net.ErrClosed
}

func (c *oneConn) Close() error {
	c.closeOnce.Do(func() { close(c.closed) })
	return c.Conn.Close()
}

func (c *oneConn) Addr() net.Addr { return c.LocalAddr() }
