package headless

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/refusal"
)

func fileOf(t *testing.T, content string) *os.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "stdin")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	f, err := os.Open(path)
	must(t, err)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func pipe(t *testing.T) (r, w *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { _, _ = r.Close(), w.Close() })
	return r, w
}

type writerFunc func(text string)

func (f writerFunc) Write(p []byte) (int, error) {
	f(string(p))
	return len(p), nil
}

func TestPipedInputReadsTheSameHoweverItWasSaved(t *testing.T) {
	for name, content := range map[string]string{
		"clean":            "/goal é\nb\n",
		"no final newline": "/goal é\nb",
		"BOM and CRLF":     "\ufeff/goal é\r\nb\r\n",
		"UTF-16":           "\xff\xfe/\x00g\x00o\x00a\x00l\x00 \x00\xe9\x00\r\x00\n\x00b\x00",
	} {
		for prompt, want := range map[string]event.Input{
			"":            {Text: "/goal é\nb"},
			"/goal do it": {Text: "/goal do it", Attachment: "/goal é\nb"},
		} {
			got, err := Options{Prompt: prompt, Stdin: fileOf(t, content)}.Input(t.Context())
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s with the prompt %q: got %+v, %v", name, prompt, got, err)
			}
		}
	}
}

func TestPipedInputIsRefused(t *testing.T) {
	for want, content := range map[string]string{
		"no prompt": " \r\n",
		"not text":  "\x7fELF\x00\x00",
		"not UTF-8": "/goal --check 'test ! -f caf\xe9' remove it",
		"8 MiB":     strings.Repeat("x", event.MaxPrompt+1),
	} {
		_, err := Options{Stdin: fileOf(t, content)}.Input(t.Context())
		if !refusal.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a usage error with %q", err, want)
		}
	}
}

func TestAttachedInputThatIsNotUTF8DrawsANotice(t *testing.T) {
	var stderr strings.Builder
	in, err := Options{Prompt: "explain", Stdin: fileOf(t, "caf\xe9"), Stderr: &stderr}.Input(t.Context())
	if err != nil || in.Attachment != "caf\uFFFD" || !strings.Contains(stderr.String(), "not UTF-8") {
		t.Errorf("got %+v, %v and the notice %q", in, err, &stderr)
	}
}

func TestPipedInputMayFillTheLimit(t *testing.T) {
	in, err := Options{Stdin: fileOf(t, strings.Repeat("x", event.MaxPrompt))}.Input(t.Context())
	if err != nil || len(in.Text) != event.MaxPrompt {
		t.Errorf("got %d bytes, %v", len(in.Text), err)
	}
}

func TestSilentPipeIsSkippedBesideAPrompt(t *testing.T) {
	r, _ := pipe(t)
	var stderr strings.Builder
	text, err := Options{Prompt: "hi", Stdin: r, Stderr: &stderr}.piped(t.Context(), 0)
	if text != "" || err != nil || !strings.Contains(stderr.String(), "skipped stdin") {
		t.Errorf("got %q, %v and the notice %q", text, err, &stderr)
	}
}

func TestSilentPipeIsAwaitedWhenItIsThePrompt(t *testing.T) {
	r, w := pipe(t)
	onNotice := writerFunc(func(string) {
		_, err := io.WriteString(w, "late")
		must(t, errors.Join(err, w.Close()))
	})
	if text, err := (Options{Stdin: r, Stderr: onNotice}).piped(t.Context(), 0); text != "late" || err != nil {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestSignalEndsTheWaitForInput(t *testing.T) {
	r, _ := pipe(t)
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	onNotice := writerFunc(func(string) { cancel(Signal(syscall.SIGINT)) })
	if _, err := (Options{Stdin: r, Stderr: onNotice}).piped(ctx, 0); !errors.Is(err, Signal(syscall.SIGINT)) {
		t.Errorf("got %v", err)
	}
}

func TestStatusLeavesStdinAlone(t *testing.T) {
	stdin := fileOf(t, "the caller's next line")
	_, err := Options{Prompt: "/goal status", Stdin: stdin}.Input(t.Context())
	must(t, err)
	if rest, _ := io.ReadAll(stdin); string(rest) != "the caller's next line" {
		t.Errorf("stdin has %q left", rest)
	}
}
