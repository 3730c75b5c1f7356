package main_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// The tiny model makes a token of every byte, so the whole schemas of qed's tools would fill the window. It gets their names.
const ollamaModelfile = `FROM tiny.gguf
PARAMETER seed 1
PARAMETER num_predict 16
PARAMETER num_thread 1
TEMPLATE """{{range .Tools}}{{.Function.Name}} {{end}}{{range .Messages}}<|im_start|>{{.Role}}
{{.Content}}<|im_end|>
{{end}}<|im_start|>assistant
"""
`

// An ollama is a real Ollama server at its default window, with the model of random weights.
type ollama struct{ llama }

func startOllama(t *testing.T) ollama {
	need(t, "ollama")
	need(t, "python3")
	dir := t.TempDir()
	o := ollama{llama{logFile: filepath.Join(dir, "log")}}
	log, err := os.Create(o.logFile)
	must(t, err)
	defer log.Close()
	server := exec.CommandContext(t.Context(), "ollama", "serve")
	// Only the debug log tells of dropped messages. With a large GPU the default window is larger, so none is shown to it.
	server.Env = []string{"HOME=" + dir, "OLLAMA_HOST=127.0.0.1:0", "OLLAMA_NO_CLOUD=1", "OLLAMA_DEBUG=1", "CUDA_VISIBLE_DEVICES=-1"}
	server.Stdout, server.Stderr = log, log
	// Unlike a kill, this lets it end the process that runs the model.
	server.Cancel = func() error { return server.Process.Signal(syscall.SIGTERM) }
	must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // It reports the signal.

	listening := regexp.MustCompile(`Listening on (127\.0\.0\.1:\d+) `)
	if err := eventually("Ollama listens", func() bool { return listening.MatchString(o.log(t)) }); err != nil {
		t.Fatalf("%v\n%s", err, o.log(t))
	}
	o.origin = "http://" + listening.FindStringSubmatch(o.log(t))[1]

	must(t, os.WriteFile(filepath.Join(dir, "Modelfile"), []byte(ollamaModelfile), 0o600))
	create := exec.Command("ollama", "create", "tiny", "-f", filepath.Join(dir, "Modelfile"))
	create.Env = []string{"HOME=" + dir, "OLLAMA_HOST=" + o.origin}
	for _, cmd := range []*exec.Cmd{exec.Command("python3", "testdata/tiny_gguf.py", filepath.Join(dir, "tiny.gguf")), create} {
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	return o
}

func (o ollama) machine(t *testing.T) *machine {
	m := newMachine(t)
	m.env = append(m.env, "OPENAI_MODEL=")
	m.userSettings(`{"model": {"name": "ollama:tiny"}, "providers": {"ollama": {"baseUrl": "%s/v1"}}}`, o.origin)
	return m
}

// cuts counts the times that the server has dropped messages or tokens.
func (o ollama) cuts(t *testing.T) int { return strings.Count(o.log(t), "truncating input") }

func TestOllama(t *testing.T) {
	t.Parallel()
	o := startOllama(t)
	tooLong := strings.Repeat("word ", 2000)

	t.Run("the window is found before the model is loaded, and a prompt that cannot fit is refused", func(t *testing.T) {
		stdout, stderr := o.machine(t).run(1, "-p", tooLong)
		if stdout != "" || !strings.Contains(stderr, "4096 tokens") || !strings.Contains(stderr, "OLLAMA_CONTEXT_LENGTH") || o.cuts(t) > 0 {
			t.Errorf("%d cuts after\n%s\n%s", o.cuts(t), stdout, stderr)
		}
	})
	t.Run("a short message is not blamed when the instructions fill the window", func(t *testing.T) {
		m := o.machine(t)
		m.lay("AGENTS.md", tooLong)
		if _, stderr := m.run(1, "--trust", "-p", "hi"); !strings.Contains(stderr, "a larger window is needed") {
			t.Error(stderr)
		}
	})
	t.Run("the window is shown", func(t *testing.T) {
		o.machine(t).converse([]string{"--trust"}, "tiny", "hello", "only 4096 tokens", "/stats", "of 4.1k tokens", "/quit")
	})
	t.Run("the window is found for a model that Ollama lists under another name", func(t *testing.T) {
		duplicate := exec.Command("ollama", "cp", "tiny", "twin")
		duplicate.Env = []string{"HOME=" + t.TempDir(), "OLLAMA_HOST=" + o.origin}
		must(t, duplicate.Run())
		m := o.machine(t)
		m.run(0, "-p", "hello")
		if _, stderr := m.run(1, "-m", "ollama:twin", "-p", tooLong); !strings.Contains(stderr, "4096 tokens") || o.cuts(t) > 0 {
			t.Errorf("%d cuts after\n%s", o.cuts(t), stderr)
		}
	})
	t.Run("a longer conversation is compacted before anything is cut", func(t *testing.T) {
		m, message := o.machine(t), strings.Repeat("word ", 120)
		m.run(0, "-p", message)
		compactions := 0
		for range 8 {
			stdout, stderr := m.run(0, "-c", "-p", message)
			if compactions += strings.Count(stderr, "Compacted the conversation"); strings.TrimSpace(stdout) == "" {
				t.Errorf("no answer came:\n%s", stderr)
			}
		}
		if compactions == 0 || o.cuts(t) > 0 {
			t.Errorf("%d compactions and %d cuts", compactions, o.cuts(t))
		}
	})
	t.Run("no verdict rests on a request that does not fit", func(t *testing.T) {
		m := o.machine(t)
		m.userSettings(`{"model": {"name": "openai:scripted"}, "goals": {"verifierModel": "ollama:tiny"}, "providers": {"ollama": {"baseUrl": "%s/v1"}}}`, o.origin)
		m.model.Script("worker complete done")
		stdout, stderr := m.run(5, "--trust", "-y", "-p", "/goal "+tooLong[:3900])
		if !strings.Contains(stdout, "OLLAMA_CONTEXT_LENGTH") || o.cuts(t) > 0 {
			t.Errorf("%d cuts after\n%s\n%s", o.cuts(t), stdout, stderr)
		}
	})
	t.Run("under another name, the answer to a cut request is thrown away", func(t *testing.T) {
		m := newMachine(t)
		m.env = append(m.env, "OPENAI_MODEL=tiny", "OPENAI_BASE_URL="+o.origin+"/v1")
		if _, stderr := m.run(1, "-p", tooLong); !strings.Contains(stderr, "OLLAMA_CONTEXT_LENGTH") || o.cuts(t) == 0 {
			t.Errorf("%d cuts after\n%s", o.cuts(t), stderr)
		}
	})
}
