package plugins

import (
	"bufio"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/qed/qed/plugins/provider"
)

// useTemp gives the pool a temporary folder short enough for sockets, which must end up empty.
func useTemp(t *testing.T) {
	dir := must(os.MkdirTemp("/tmp", "qed")) //nolint:usetesting // t.TempDir is too long
	t.Setenv("TMPDIR", dir)
	t.Cleanup(func() {
		if err := os.Remove(dir); err != nil {
			t.Errorf("something was left behind: %v", err)
		}
	})
}

func TestPluginThatCannotStart(t *testing.T) {
	for name, c := range map[string]struct{ script, cause string }{
		"exits":    {"echo no libfoo >&2; exit 3", "ended before it was ready (exit status 3)\nThe end of its stderr:\nno libfoo"},
		"rubbish":  {"echo hello; exec sleep 60", `printed "hello" instead of a handshake`},
		"endless":  {"exec cat /dev/zero", "instead of a handshake"},
		"newer":    {"echo '1|2|unix|none|grpc'; exec cat", "speaks protocol version 2, and this qed speaks version 1"},
		"deaf":     {`echo "1|1|unix|$PLUGIN_UNIX_SOCKET_DIR/none|grpc"; exec cat`, "could not be reached"},
		"tcp":      {"echo '1|1|tcp|none|grpc'; exec cat", "not on a Unix socket"},
		"orphaner": {"sleep 60 & exit 1", "ended before it was ready (exit status 1)"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t, nil)
			useTemp(t)
			installScript(t, name, c.script)
			_, err := ask(p, name, "pid")
			wantError(t, err, provider.BadRequest, "plugin "+name, c.cause)

			installScript(t, name, `exec "$PROBE"`)
			_, err = ask(p, name, "pid")
			check(t, err)
		})
	}
}

func TestPluginThatHangsAtStart(t *testing.T) {
	p := newPool(t, nil)
	useTemp(t)
	installScript(t, "slow", "exec sleep 60")
	p.startTimeout = 50 * time.Millisecond
	_, err := ask(p, "slow", "pid")
	wantError(t, err, provider.BadRequest, "plugin slow was not ready after 50ms")
}

func TestCancelAndCloseDoNotWaitForAStart(t *testing.T) {
	p := newPool(t, nil)
	useTemp(t)
	p.startTimeout = time.Hour
	installScript(t, "slow", "exec sleep 3600")
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := p.Models(ctx, "slow"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	p.Close()
	_, err := ask(p, "probe", "pid")
	wantError(t, err, provider.BadRequest, "shutting down")
}

func TestCloseEndsThePluginAndItsChildren(t *testing.T) {
	p := newPool(t, nil)
	pipe, released := watchPipe(t)
	installScript(t, "parent", "exec 3>'"+pipe+"'\nsleep 3600 &\nexec \"$PROBE\"")
	pid := must(strconv.Atoi(must(ask(p, "parent", "pid"))))
	if session, err := unix.Getsid(pid); session != pid {
		t.Errorf("plugin %d is in session %d (%v), where Ctrl-C would reach it", pid, session, err)
	}
	p.Close()
	released()
}

func TestPluginDiesWithItsHost(t *testing.T) {
	for name, wait := range map[string]string{"connected": "", "starting": "echo >\"$HOME/started\"; cat >/dev/null"} {
		t.Run(name, func(t *testing.T) {
			newPool(t, nil)
			pipe, released := watchPipe(t)
			started := filepath.Join(os.Getenv("HOME"), "started")
			check(t, syscall.Mkfifo(started, 0o600))
			probeDir := t.TempDir()
			installProbe(t, probeDir)
			check(t, os.Remove(filepath.Join(os.Getenv("QED_HOME"), "plugins", "qed-provider-probe")))
			installScript(t, "probe", "exec 3>'"+pipe+"'\n"+wait+"\nexec '"+probeDir+"/qed-provider-probe'")
			useTemp(t)

			host := exec.CommandContext(t.Context(), self, "__host")
			must(host.StdinPipe())
			out := bufio.NewReader(must(host.StdoutPipe()))
			check(t, host.Start())
			if wait == "" {
				must(out.ReadString('\n'))
			} else {
				must(os.ReadFile(started))
			}
			check(t, host.Process.Kill())
			_ = host.Wait()
			released()
		})
	}
}

func TestAwkwardTMPDIR(t *testing.T) {
	long := filepath.Join(t.TempDir(), strings.Repeat("x", 150))
	check(t, os.Mkdir(long, 0o700))
	for name, dir := range map[string]string{"long": long, "missing": "/tmp/qed/no/such", "relative": "."} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t, nil)
			t.Setenv("TMPDIR", dir)
			_, err := ask(p, "probe", "pid")
			check(t, err)
		})
	}
}

func TestPluginRunByHandExplainsItself(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), self, "__provider", "replay")
	cmd.Env = []string{"HOME=" + t.TempDir(), "GORACE=" + os.Getenv("GORACE")}
	if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), "qed -m") {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestSocketFolderOfAKilledRunIsSwept(t *testing.T) {
	p := newPool(t, nil)
	useTemp(t)
	old, kept := time.Now().Add(-time.Hour), map[string]bool{"1": false, "notes": true}
	for name := range kept {
		dir := filepath.Join(os.TempDir(), "qed-socket-"+name)
		check(t, os.Mkdir(dir, 0o700))
		check(t, os.Chtimes(dir, old, old))
	}
	must(ask(p, "probe", "pid"))
	p.Close()
	for name, want := range kept {
		if got := os.Remove(filepath.Join(os.TempDir(), "qed-socket-"+name)) == nil; got != want {
			t.Errorf("%s was kept: %v", name, got)
		}
	}
}
