package standin

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"
)

// Impersonate lets a program reach s as https://host, and returns the environment that it needs for that: a proxy
// on the loopback address, and a certificate to trust. The proxy knows only s, so nothing leaves the machine.
func (s *Server) Impersonate(host string) []string {
	certificate, file := s.certify(host)
	secure := httptest.NewUnstartedServer(s)
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	secure.StartTLS()
	s.t.Cleanup(secure.Close)

	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != host+":443" {
			s.t.Errorf("the proxy was asked to %s %s", r.Method, r.Host)
			http.Error(w, "this proxy forwards nothing", http.StatusForbidden)
		} else if err := tunnel(w, secure.Listener.Addr().String()); err != nil {
			s.t.Error(err)
		}
	}))
	s.t.Cleanup(proxy.Close)
	return []string{"HTTPS_PROXY=" + proxy.URL, "SSL_CERT_FILE=" + file}
}

func tunnel(w http.ResponseWriter, address string) error {
	server, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer client.Close()
	fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
	// Either copy ends when the program hangs up, which is no failure.
	go func() { _, _ = io.Copy(client, server) }()
	_, _ = io.Copy(server, client)
	return nil
}

// certify makes a certificate that signs itself, and a file that holds it.
func (s *Server) certify(host string) (tls.Certificate, string) {
	public, private, _ := ed25519.GenerateKey(rand.Reader) // Reading from rand never fails.
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{host}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	file := filepath.Join(s.t.TempDir(), "authority.pem")
	if err == nil {
		err = os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, file
}
