package main_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// An editor is an ACP client that shares no code with the program.
type editor struct {
	project
	cmd     *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Scanner
	stderr  strings.Builder
	lastID  int
	session string
	// seen is what has come since the last call of saw, with the keys of objects sorted.
	seen    strings.Builder
	replies map[string]string
	// answers go to the next permission requests: an option's id, or the fields of a whole response.
	answers []string
}

func newEditor(t *testing.T, args ...string) *editor {
	t.Helper()
	e := startEditor(newFolder(t), args...)
	e.open(e.workspace)
	return e
}

func startEditor(p project, args ...string) *editor {
	e := &editor{project: p, cmd: p.command(append([]string{"acp"}, args...)...), replies: map[string]string{}}
	// An editor starts it anywhere.
	e.cmd.Dir, e.cmd.Stderr = p.t.TempDir(), &e.stderr
	out, err := e.cmd.StdoutPipe()
	must(p.t, err)
	e.in, err = e.cmd.StdinPipe()
	must(p.t, err)
	must(p.t, e.cmd.Start())
	e.out = bufio.NewScanner(out)
	e.shows(e.reply(e.request("initialize", `{"protocolVersion":1}`)), `"loadSession":true`)
	return e
}

func (e *editor) write(line string) {
	e.t.Helper()
	_, err := io.WriteString(e.in, line+"\n")
	must(e.t, err)
}

func (e *editor) request(method, params string) (id string) {
	e.lastID++
	e.write(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, e.lastID, method, params))
	return fmt.Sprint(e.lastID)
}

// about sends a request about the session.
func (e *editor) about(method, fields string) (id string) {
	return e.request(method, fmt.Sprintf(`{"sessionId":%q,%s}`, e.session, fields))
}

func place(cwd string) string { return fmt.Sprintf(`"cwd":%q,"mcpServers":[]`, cwd) }

func (e *editor) open(cwd string) { e.openWith(place(cwd)) }

func (e *editor) openWith(fields string) {
	e.t.Helper()
	e.model.Fresh()
	var opened struct{ Result struct{ SessionID string } }
	reply := e.reply(e.request("session/new", "{"+fields+"}"))
	if must(e.t, json.Unmarshal([]byte(reply), &opened)); opened.Result.SessionID == "" {
		e.t.Fatal(reply)
	}
	e.session = opened.Result.SessionID
}

func (e *editor) send(text string) (id string) {
	return e.about("session/prompt", `"prompt":[{"type":"text","text":`+jsonText(text)+`}]`)
}

func (e *editor) prompt(text string) (reply string) { return e.reply(e.send(text)) }

func (e *editor) cancel() {
	e.write(fmt.Sprintf(`{"jsonrpc":"2.0","method":"session/cancel","params":{"sessionId":%q}}`, e.session))
}

// next reads one message, and fails on anything else.
func (e *editor) next() bool {
	e.t.Helper()
	if !e.out.Scan() {
		return false
	}
	var m map[string]any
	if err := json.Unmarshal(e.out.Bytes(), &m); err != nil || m["jsonrpc"] != "2.0" {
		e.t.Fatalf("not protocol: %s", e.out.Bytes())
	}
	line, id := jsonText(m), jsonText(m["id"])
	e.seen.WriteString(line + "\n")
	switch m["method"] {
	case nil:
		e.replies[id] = line
	case "session/request_permission":
		if len(e.answers) == 0 {
			e.t.Fatalf("unexpected question: %s", line)
		}
		answer := e.answers[0]
		if e.answers = e.answers[1:]; !strings.Contains(answer, ":") {
			answer = fmt.Sprintf(`"result":{"outcome":{"outcome":"selected","optionId":%q}}`, answer)
		}
		e.write(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%s}`, id, answer))
	}
	return true
}

func (e *editor) until(ready func() bool) {
	e.t.Helper()
	for !ready() {
		if !e.next() {
			e.t.Fatalf("qed has gone, after:\n%s", &e.seen)
		}
	}
}

func (e *editor) reply(id string) string {
	e.t.Helper()
	e.until(func() bool { return e.replies[id] != "" })
	defer delete(e.replies, id)
	return e.replies[id]
}

func (e *editor) awaits(text string) {
	e.t.Helper()
	e.until(func() bool { return strings.Contains(e.seen.String(), text) })
}

// saw checks that the patterns have come in this order, and forgets what has come.
func (e *editor) saw(patterns ...string) {
	e.t.Helper()
	inOrder(e.t, e.seen.String(), patterns...)
	e.seen.Reset()
}

func inOrder(t testing.TB, text string, patterns ...string) {
	t.Helper()
	rest := text
	for _, pattern := range patterns {
		at := regexp.MustCompile(pattern).FindStringIndex(rest)
		if at == nil {
			t.Fatalf("no %s in its place in:\n%s", pattern, text)
		}
		rest = rest[at[1]:]
	}
}

func (e *editor) leave() {
	e.t.Helper()
	must(e.t, e.in.Close())
	e.ends(0)
}

func (e *editor) ends(code int) {
	e.t.Helper()
	for e.next() {
	}
	err := e.cmd.Wait()
	if err := e.judge(code, err, e.stderr.String()); err != nil || len(e.answers) > 0 {
		e.t.Fatalf("%v; answers left: %q\n%s", err, e.answers, &e.stderr)
	}
}
