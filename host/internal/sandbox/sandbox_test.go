package sandbox

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/qed/qed/host/internal/shell"
	"github.com/qed/qed/host/internal/tool"
)

// The test binary also serves as a client: dial NETWORK ADDRESS.
func TestMain(m *testing.M) {
	var err error
	switch args := slices.Concat(os.Args[1:], []string{""}); args[0] {
	case "dial":
		_, err = net.Dial(args[1], args[2])
	default:
		m.Run()
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

type machine struct {
	Options
	t    testing.TB
	root string
	// One runner serves a whole test, so that most lines meet a shell that was confined ahead of them.
	runner shell.Runner
}

func newMachine(t testing.TB) *machine {
	if err := enforceable(kernelABI(), false); err != nil && (os.Getenv("CI") == "" || runtime.GOOS != "linux") {
		t.Skip(err)
	}
	// A socket's path must be short, which one named after the test is not.
	root, err := os.MkdirTemp("", "box")
	m := &machine{t: t, root: tool.Resolve(root)}
	m.must(err)
	t.Cleanup(func() { m.must(os.RemoveAll(root)) })
	t.Cleanup(m.runner.Close)
	m.Options = Options{Workspace: m.at("work"), Temp: m.at("tmp"), Home: m.at("home/.qed"), Network: true, Resolve: tool.Resolve}
	for _, dir := range []string{m.Workspace, m.Temp, m.Home, m.at("out")} {
		m.must(os.MkdirAll(dir, 0o700))
	}
	m.must(os.WriteFile(m.at("out/file"), []byte("kept"), 0o600))
	return m
}

func (m *machine) at(name string) string { return filepath.Join(m.root, name) }

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) open() Box {
	m.t.Helper()
	b, err := New(m.Options)
	m.must(err)
	return b
}

// expect runs each line, which must succeed if why is empty, and otherwise fail and be explained with why.
func (m *machine) expect(b Box, why string, lines ...string) {
	m.t.Helper()
	self, err := os.Executable()
	m.must(err)
	env := []string{"PATH=" + os.Getenv("PATH"), "SELF=" + self, "GORACE=" + os.Getenv("GORACE")}
	for _, line := range lines {
		p, err := m.runner.Start(shell.Command{Line: line, Dir: m.Workspace, Env: env, Sandbox: b, Keep: 4096})
		m.must(err)
		code, out := *p.Exit().Code, p.Output(4096)
		if note := b.Explain(out, code != 0); (code == 0) != (why == "") || !strings.Contains(note, why) {
			m.t.Errorf("%s: exit code %d, %q, explained as %q; want %q", line, code, out, note, why)
		}
	}
}

const (
	allowed    = ""
	unwritable = "tools.sandbox.writable"
)

func TestWritesStayInside(t *testing.T) {
	m := newMachine(t)
	m.Writable = []string{m.at("home/not/yet"), m.at("out/file/impossible")}
	b := m.open()
	m.expect(b, allowed, "mkdir -p a/b && echo x > a/b/c && ln a/b/c d && mv a/b/c $TMPDIR && ln $TMPDIR/c back && mkfifo p && rm -r a d p",
		"echo x > ../home/not/yet/file", "cat ../out/file > /dev/null", "echo x > /dev/stderr", "ln -s ../out link")
	m.expect(b, unwritable, "echo x > ../out/new", "echo x >> ../out/file", "truncate -s 0 ../out/file", "rm ../out/file",
		"mv ../out/file .", "ln ../out/file hard", "mkdir ../out/dir", "echo x > link/file", "echo x > ../home/.qed/settings.json",
		"sh -c 'touch ../new'", "mknod null c 1 3")
	if data, _ := os.ReadFile(m.at("out/file")); string(data) != "kept" {
		t.Errorf("the file outside holds %q", data)
	}
}

func TestNothingStartsInABoxThatWasNotSetUp(t *testing.T) {
	m := newMachine(t)
	if _, err := m.runner.Start(shell.Command{Line: "true", Dir: m.Workspace, Sandbox: Box{}}); err == nil {
		t.Error("the command started")
	}
}

func TestAWritableFile(t *testing.T) {
	m := newMachine(t)
	m.Writable = []string{m.at("out/file")}
	m.expect(m.open(), allowed, "echo x > ../out/file")
	m.expect(m.open(), unwritable, "echo x > ../out/other")
}

func TestALinkInPlaceOfAWritableFolderGrantsNothing(t *testing.T) {
	m := newMachine(t)
	m.Writable = []string{m.at("work/target")}
	b := m.open()
	m.expect(b, allowed, "rm -rf target && ln -s ../out target")
	m.expect(b, unwritable, "echo x > ../out/file")
	m.expect(m.open(), unwritable, "echo x > ../out/file")
}

func TestAWritableFolderThatTheUserMovesAwayIsNoLongerGranted(t *testing.T) {
	m := newMachine(t)
	m.Writable = []string{m.at("cache")}
	b := m.open()
	m.expect(b, allowed, "touch ../cache/first")
	before := b.Grants()
	m.must(os.Rename(m.at("cache"), m.at("out/old")))
	m.must(os.Mkdir(m.at("cache"), 0o700))
	if b.Grants() == before {
		t.Error("a shell that was confined before the move would still be used")
	}
	m.expect(b, unwritable, "touch ../out/old/second")
	m.expect(b, allowed, "touch ../cache/second")
}

func TestNoThreadOfTheHostStaysConfined(t *testing.T) {
	m := newMachine(t)
	b := m.open()
	status, err := os.ReadFile("/proc/self/status")
	m.must(err)
	if strings.Contains(string(status), "NoNewPrivs:\t1") {
		t.Skip("every thread here already has the mark of a confined one")
	}
	for range 50 {
		cmd := exec.Command("true")
		m.must(b.Start(cmd))
		threads, err := filepath.Glob("/proc/self/task/*/status")
		m.must(err)
		for _, thread := range threads {
			if status, _ := os.ReadFile(thread); strings.Contains(string(status), "NoNewPrivs:\t1") {
				t.Fatalf("%s is confined", thread)
			}
		}
		m.must(cmd.Wait())
	}
	m.expect(b, allowed, "grep -q 'NoNewPrivs:.1' /proc/self/status")
}

func TestAHomeInTheTempFolderStaysOutOfReach(t *testing.T) {
	m := newMachine(t)
	m.Temp = m.root
	b := m.open()
	m.expect(b, allowed, "touch file $(mktemp)")
	m.expect(b, m.at("home/.qed/tmp"), "touch ../home/.qed/settings.json", "mv ../home ../away", "rm -r $TMPDIR")
}

func TestAHomeThatCannotBeProtectedIsRefused(t *testing.T) {
	for name, arrange := range map[string]func(*machine){
		"in the workspace":   func(m *machine) { m.Workspace = m.at("home") },
		"in a writable":      func(m *machine) { m.Writable = []string{"/"} },
		"with linked config": func(m *machine) { m.must(os.Symlink(m.at("work/qed.json"), m.at("home/.qed/settings.json"))) },
		"behind a link": func(m *machine) {
			m.must(os.Symlink(m.Home, m.at("work/home")))
			m.Home = m.at("work/home")
		},
	} {
		m := newMachine(t)
		arrange(m)
		if _, err := New(m.Options); err == nil || !strings.Contains(err.Error(), "QED_HOME") {
			t.Errorf("a home %s: %v", name, err)
		}
	}
}

func (m *machine) dial(network, address string) string {
	l, err := net.Listen(network, address)
	m.must(err)
	m.t.Cleanup(func() { _ = l.Close() })
	return fmt.Sprintf(`"$SELF" dial %s '%s'`, network, l.Addr())
}

func TestNetwork(t *testing.T) {
	m := newMachine(t)
	tcp := m.dial("tcp", "127.0.0.1:0")
	m.expect(m.open(), allowed, tcp)
	m.Network = false
	m.expect(m.open(), "tools.sandbox.network", tcp)
	if kernelABI() >= 10 {
		server, err := net.ListenPacket("udp", "127.0.0.1:0")
		m.must(err)
		defer server.Close()
		m.expect(m.open(), "tools.sandbox.network", `"$SELF" dial udp `+server.LocalAddr().String())
	}
}

func TestOtherProcessesAreOutOfReach(t *testing.T) {
	m := newMachine(t)
	if kernelABI() < 9 {
		t.Skip("this kernel's Landlock does not cover sockets")
	}
	b, outside := m.open(), m.dial("unix", m.at("out/s"))
	m.expect(b, allowed, "sleep 60 & kill $!")
	m.expect(b, unwritable, outside, m.dial("unix", m.at("tmp/s")))
	m.expect(b, "signal", "kill -0 $PPID", m.dial("unix", "@"+m.root))
	m.Writable = []string{m.at("out/s")}
	m.expect(m.open(), allowed, outside)
}

func TestOldKernelsAreRefused(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("every kernel is refused here")
	}
	for abi, want := range []string{"lacks", "6.2", "6.2", "6.7", "<nil>"} {
		if got := fmt.Sprint(enforceable(abi, false)); !strings.Contains(got, want) {
			t.Errorf("version %d: %s, want %s", abi, got, want)
		}
	}
	if err := enforceable(truncateABI, true); err != nil {
		t.Error(err)
	}
}

func TestOrdinaryOutputIsNotExplained(t *testing.T) {
	b := Box{network: true}
	if note := b.Explain(`a.go: return "permission denied"`+"\n", false) + b.Explain("connection refused\n", true); note != "" {
		t.Error(note)
	}
	if b.Explain("bash: /a: Permission denied\ndone\n", false) == "" {
		t.Error("a later success hid the denial")
	}
}
