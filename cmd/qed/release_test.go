package main_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

var release = flag.Bool("release", false, "build HEAD in fresh clones and try the results, as make distcheck does")

// A builder has an empty home, no network, and of this machine only its programs and Go's caches.
type builder struct {
	t   *testing.T
	env []string
}

func newBuilder(t *testing.T) builder {
	caches := strings.Split(builder{t: t}.run(".", "go", "env", "GOCACHE", "GOMODCACHE"), "\n")
	return builder{t, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1", "CGO_ENABLED=0",
		"GOCACHE=" + caches[0], "GOMODCACHE=" + caches[1], "GOPROXY=off",
	}}
}

func (b builder) run(dir, program string, args ...string) string {
	b.t.Helper()
	cmd := exec.CommandContext(b.t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, b.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestRelease(t *testing.T) {
	if !*release {
		t.Skip("make distcheck runs this")
	}
	must(t, build()) // It fills the module cache.
	b, root := newBuilder(t), t.TempDir()
	origin := "file://" + b.run(".", "git", "rev-parse", "--show-toplevel")
	clone, other, platform := filepath.Join(root, "qed"), filepath.Join(root, "other clone"), runtime.GOOS+"-"+runtime.GOARCH
	for _, dir := range []string{clone, other} {
		b.run(root, "git", "clone", origin, dir)
		b.run(dir, "make", "dist", "PLATFORMS="+platform)
	}
	commit := b.run(clone, "git", "rev-parse", "HEAD")[:12]
	name := "qed-" + commit + "-" + platform

	b.run(root, "cmp", "qed/dist/"+name+".tar.gz", "other clone/dist/"+name+".tar.gz")
	if runtime.GOOS == "linux" {
		b.run(filepath.Join(clone, "dist"), "sha256sum", "--check", "SHA256SUMS")
	}
	b.run(root, "tar", "-xzf", "qed/dist/"+name+".tar.gz")
	b.run(root, "ls", name+"/README.md", name+"/docs/ci.md", name+"/plugins/proto/provider.proto")
	b.run(clone, "make", "install", "BINDIR="+filepath.Join(root, "installed"))
	b.run(clone, "go", "build", "-ldflags=-s -w", "-o", filepath.Join(root, "plain")+"/", "./cmd/...")
	must(t, os.RemoveAll(clone))
	must(t, os.RemoveAll(other))

	for kind, dir := range map[string]string{"archive": name, "make install": "installed", "go build": "plain"} {
		t.Run(kind, func(t *testing.T) { tryRelease(t, filepath.Join(root, dir), commit) })
	}
}

// tryRelease is a new user's first minutes with the programs in dir.
func tryRelease(t *testing.T, dir, commit string) {
	m := newMachine(t)
	m.env = append(slices.DeleteFunc(m.env, func(v string) bool { return strings.HasPrefix(v, "QED_HOME=") }), "PATH="+os.Getenv("PATH"))
	prints := func(want string, args ...string) {
		t.Helper()
		cmd := m.command(args...)
		cmd.Path = filepath.Join(dir, "qed")
		if stdout, _ := m.finish(0, cmd); !strings.Contains(stdout, want) {
			t.Errorf("qed %q: want %q in\n%s", args, want, stdout)
		}
	}
	prints("qed "+commit+" (", "version")
	prints("Goal verified complete", "demo")
	prints(filepath.Join(dir, "qed-provider-anthropic"), "providers")
	m.model.Script("worker complete 'nothing to do'\nworker run 'touch done'\nworker complete 'it exists'\nverifier accept fine")
	prints("Goal complete", "--trust", "--yolo", "-p", "/goal --check 'test -e done' make the file")
}
