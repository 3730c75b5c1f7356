package editor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/qed/qed/settings/textfile"
)

// Compose lets the user edit text in $VISUAL or $EDITOR, which needs the terminal to itself.
func Compose(ctx context.Context, text string, limit int) (string, error) {
	file, err := os.CreateTemp("", "qed-*.md")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err == nil {
		err = runEditor(ctx, file.Name())
	}
	if err == nil {
		text, err = readText(file.Name(), limit)
	}
	if len(text) > limit {
		return "", fmt.Errorf("the text is over the limit of %d MiB, and is kept in %s", limit>>20, file.Name())
	}
	_ = os.Remove(file.Name()) // the editor may have removed it
	return strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), err
}

func runEditor(ctx context.Context, path string) error {
	// The variable is a shell line, as git takes it: "code --wait" works.
	name := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	cmd := exec.CommandContext(ctx, "sh", "-c", "exec "+name+` "$1"`, "sh", path)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, time.Second
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s failed (%w); $VISUAL or $EDITOR names the editor", name, err)
	}
	return nil
}

func readText(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(textfile.NewReader(file), int64(limit)+1))
	return string([]rune(string(text))), err // Each byte that is not UTF-8 becomes U+FFFD.
}
