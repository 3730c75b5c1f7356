package repl

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/qed/qed/host/internal/repl/ptytest"
)

// atPrompt matches the end of the screen at rest, up to the draft.
const atPrompt = `\w+ mode( · goal .*|\ngoal .*)?\n>`

var (
	binaries string
	build    = sync.OnceValues(func() ([]byte, error) {
		return exec.Command("go", "build", "-o", binaries, "github.com/qed/qed/cmd/qed").CombinedOutput()
	})
)

func TestMain(m *testing.M) {
	var err error
	if binaries, err = os.MkdirTemp("", "qed"); err != nil {
		panic(err)
	}
	// These tests mostly wait for a dialog to arm, so more of them can run at once than there are cores.
	_ = flag.Set("test.parallel", "8")
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		os.RemoveAll(binaries)
		os.Exit(code)
	}))
}

// A project is a workspace and a home, in which the real qed can be started.
type project struct {
	t       testing.TB
	dir     string
	env     []string
	columns int
	// alive is the end of a pipe that qed and all that it starts inherit, so the pipe closes when the last has ended.
	alive *os.File
}

func newProject(t testing.TB) *project {
	t.Helper()
	if output, err := build(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	home, dir := t.TempDir(), t.TempDir()
	ended, alive, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	// A git that a killed qed has started still writes to the home, which cannot be removed before it has ended.
	t.Cleanup(func() {
		defer ended.Close()
		alive.Close()
		_ = ended.SetReadDeadline(time.Now().Add(ptytest.Patience))
		if _, err := io.Copy(io.Discard, ended); err != nil {
			t.Errorf("a process has outlived the test: %v", err)
		}
	})
	return &project{t: t, dir: dir, columns: 80, alive: alive, env: []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "QED_HOME=" + filepath.Join(home, ".qed"), "TERM=xterm-256color",
		"GORACE=" + os.Getenv("GORACE"),
	}}
}

// scripted makes a project whose model replays the given lists.
func scripted(t testing.TB, lists string) *project {
	t.Helper()
	p := newProject(t)
	p.write("script.json", `{"version": 1, `+lists+`}`)
	return p
}

func (p *project) write(name, content string) {
	p.t.Helper()
	if err := os.WriteFile(filepath.Join(p.dir, name), []byte(content), 0o600); err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) has(name string) bool {
	_, err := os.Stat(filepath.Join(p.dir, name))
	return err == nil
}

// program is ready to start in the workspace.
func (p *project) program(name string, args ...string) *exec.Cmd {
	// qed gives its children files of its own at the lowest descriptors.
	const skipped = 16
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = p.dir, p.env
	cmd.ExtraFiles = append(make([]*os.File, skipped), p.alive)
	return cmd
}

func (p *project) command(args ...string) *exec.Cmd {
	return p.program(filepath.Join(binaries, "qed"), args...)
}

func (p *project) launch(args ...string) *ptytest.Screen {
	p.t.Helper()
	if p.has("script.json") {
		args = append(args, "-m", "replay:script.json")
	}
	return ptytest.Start(p.t, p.command(args...), p.columns)
}

// start returns once qed is at rest at the prompt of a trusted workspace.
func (p *project) start(args ...string) *ptytest.Screen {
	p.t.Helper()
	s := p.launch(append(args, "--trust")...)
	s.Wait(atPrompt + `\z`)
	return s
}

func run(command string) string {
	return fmt.Sprintf(`{"calls": [{"name": "run_shell_command", "args": {"command": %q}}]}`, command)
}

// hold is a step that lasts until the test writes the file "go", and holding matches its live row.
var hold = run("until test -e go; do sleep 0.02; done")

const holding = `^○ run until`

// A server is a model that streams exactly what the test tells it to, when it does.
type server struct {
	// asked has the last message of each request.
	asked chan string
	// say takes the pieces of the answer. An empty one ends it.
	say chan string
	// names are the models that it lists.
	names []string
}

func served(t testing.TB) (*project, *server) {
	t.Helper()
	p, s := newProject(t), &server{asked: make(chan string, 16), say: make(chan string)}
	listening := httptest.NewServer(s)
	t.Cleanup(listening.Close)
	p.env = append(p.env, "OPENAI_BASE_URL="+listening.URL, "OPENAI_API_KEY=dummy-key", "OPENAI_MODEL=m")
	return p, s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"data": [{"id": "%s"}]}`, strings.Join(s.names, `"}, {"id": "`))
		return
	}
	var request struct{ Messages []struct{ Content string } }
	body, _ := io.ReadAll(r.Body)
	if err := json.Unmarshal(body, &request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.asked <- request.Messages[len(request.Messages)-1].Content
	w.Header().Set("Content-Type", "text/event-stream")
	for {
		select {
		case piece := <-s.say:
			if piece == "" {
				fmt.Fprint(w, `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
				return
			}
			text, _ := json.Marshal(piece)
			fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":%s}}]}`+"\n\n", text)
			w.(http.Flusher).Flush()
		case <-r.Context().Done():
			return
		}
	}
}

func (s *server) answer(text string) {
	s.say <- text
	s.say <- ""
}

func (s *server) expect(t testing.TB, want string) {
	t.Helper()
	if got := <-s.asked; got != want {
		t.Fatalf("the model was sent %.300q, want %.300q", got, want)
	}
}
