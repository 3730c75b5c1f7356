package mcp

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/shell"
)

// onPipes moves the protocol's pipes into place, which leaves the runner only stderr to collect.
const onPipes = `exec -- "$@" <&3 >&4 3<&- 4>&-`

// overStdio starts a process that lasts as long as l does.
func (v *server) overStdio(l *link) (sdk.Transport, error) {
	if info, err := os.Stat(l.entry.Cwd); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("its cwd, %s, is not a folder", l.entry.Cwd)
	}
	stdin, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	replies, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, requests.Close())
	}
	defer stdout.Close()
	l.process, err = v.owner.runner.Start(shell.Command{
		Dir: l.entry.Cwd, Env: v.environment(l.entry.Env), Keep: 4 * stderrTail, Files: []*os.File{stdin, stdout},
		Wrap: func(bash []string) []string {
			return append([]string{bash[0], "--norc", "-p", "-c", onPipes, "qed", l.entry.Command}, l.entry.Args...)
		},
	})
	if err != nil {
		return nil, errors.Join(err, requests.Close(), replies.Close())
	}
	v.owner.workers.Go(func() {
		select {
		case <-l.life.Done():
		case <-l.process.Done():
			// Its last reply may be unread, and a child may be holding the pipe open.
			_ = replies.SetReadDeadline(time.Now().Add(4 * grace))
			<-l.life.Done()
		}
		// The end of its input asks a server to leave.
		_ = requests.Close()
		select {
		case <-l.process.Done():
		case <-time.After(grace):
		}
		shell.Stop(l.process)
		_ = replies.Close()
	})
	l.stdout = newMessagesOnly(replies)
	return &sdk.IOTransport{Reader: l.stdout, Writer: requests, MaxLineLength: maxMessage}, nil
}

func (v *server) environment(own map[string]string) []string {
	withheld := v.owner.Withheld()
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(withheld, name)
	})
	for name, value := range own {
		env = append(env, name+"="+value)
	}
	return env
}

// postMortem waits for the process of a link that has been cut.
func (l *link) postMortem(text string) string {
	if code := l.process.Exit().Code; code != nil && *code != 0 {
		text = fmt.Sprintf("it exited with code %d (%s)", *code, text)
	}
	if len(l.entry.unset) > 0 {
		text += "\nThese variables in its args are not set: " + strings.Join(l.entry.unset, ", ")
	}
	if line := l.stdout.skipped.Load(); line != nil {
		text += "\nThe last line of its stdout that was no message: " + *line
	}
	if said := strings.TrimSpace(plain.Tail(l.process.Output(4*stderrTail), stderrTail)); said != "" {
		text += "\nThe end of its stderr:\n" + said
	}
	return text
}
