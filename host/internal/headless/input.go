package headless

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/qed/qed/host/internal/command"
	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/settings/textfile"
)

// patience is how long a pipe may stay silent. Many callers leave one open that they never write to.
const patience = 3 * time.Second

// Input reads the prompt, and what is piped in.
func (o Options) Input(ctx context.Context) (event.Input, error) {
	in := event.Input{Text: strings.TrimSpace(o.Prompt)}
	if o.Stdin != nil && !command.ReadsOnly(in.Text) {
		piped, err := o.piped(ctx, patience)
		if err != nil {
			return in, err
		}
		if in.Text == "" {
			in.Text = strings.TrimSpace(piped)
		} else if strings.TrimSpace(piped) != "" {
			in.Attachment = piped
		}
	}
	if in.Text == "" {
		return in, refusal.New("there is no prompt; give one with -p TEXT or pipe it in, or run qed in a terminal for the REPL")
	}
	return in, context.Cause(ctx)
}

// piped reads stdin to its end. If it is silent at first, it is skipped, unless it must supply the prompt.
func (o Options) piped(ctx context.Context, patience time.Duration) (string, error) {
	first, release := context.WithTimeout(ctx, patience)
	defer release()
	if err := awaitInput(first, o.Stdin); err != nil && ctx.Err() == nil {
		if strings.TrimSpace(o.Prompt) != "" {
			o.remark(fmt.Sprintf("skipped stdin, which was silent for %s; add </dev/null to skip it at once, or save slow input to a file first", patience))
			return "", nil
		}
		o.remark("waiting for the prompt on stdin")
	}
	decoded := textfile.NewReader(cancellable{ctx, o.Stdin})
	text, err := io.ReadAll(io.LimitReader(decoded, event.MaxPrompt+1))
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil:
		return "", refusal.New("cannot read the piped input: %w", err)
	case bytes.IndexByte(text, 0) >= 0:
		return "", refusal.New("the piped input is not text; pipe UTF-8, or name the file in the prompt")
	case len(text) > event.MaxPrompt:
		return "", refusal.New("the piped input is over the limit of %d MiB; save it to a file and name that in the prompt", event.MaxPrompt>>20)
	case utf8.Valid(text):
	case strings.TrimSpace(o.Prompt) == "":
		// A prompt may name files and commands, which must not change. A log with a stray byte is still of use.
		return "", refusal.New("the piped prompt is not UTF-8; convert it, as with iconv, or attach it to a prompt given with -p")
	default:
		o.remark("the piped input is not UTF-8; \uFFFD stands for the bytes that cannot be read")
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	}
	return strings.TrimRight(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n"), nil
}

type cancellable struct {
	ctx  context.Context
	file *os.File
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := awaitInput(c.ctx, c.file); err != nil {
		return 0, err
	}
	return c.file.Read(p)
}

// awaitInput returns once a read would not block. An inherited stdin takes no deadline, and making it
// non-blocking would change it for the caller too.
func awaitInput(ctx context.Context, f *os.File) error {
	const sliceMillis = 50
	for ctx.Err() == nil {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(f.Fd()), Events: unix.POLLIN}}, sliceMillis)
		if n != 0 && !errors.Is(err, unix.EINTR) {
			return nil // The read reports any error.
		}
	}
	return ctx.Err()
}
