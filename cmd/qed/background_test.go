package main_test

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

// beside runs the program while a session may be at work, so it leaves the model's script alone.
func (m *machine) beside(code int, args ...string) (stdout, stderr string) {
	m.t.Helper()
	var out, errs strings.Builder
	cmd := m.command(args...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		m.t.Fatalf("%q: %v, want exit code %d\n[stdout]\n%s\n[stderr]\n%s", args, err, code, &out, &errs)
	}
	return out.String(), errs.String()
}

func (m *machine) inBackground(args ...string) (id string) {
	m.t.Helper()
	out, _ := m.beside(0, append([]string{"--bg", "--trust"}, args...)...)
	return strings.Fields(out)[0]
}

// processOf returns the id of the process that has a session.
func (m *machine) processOf(id string) int {
	m.t.Helper()
	text, err := os.ReadFile(filepath.Join(m.qedHome, "sessions", id+".lock"))
	must(m.t, err)
	pid, err := strconv.Atoi(string(text))
	must(m.t, err)
	return pid
}

// onlySession returns the id of the one session that there is, or nothing if there is none.
func (m *machine) onlySession() string {
	m.t.Helper()
	out, _ := m.beside(0, "sessions")
	rows := strings.Split(strings.TrimSpace(out), "\n")[1:]
	if len(rows) == 0 {
		return ""
	}
	if len(rows) > 1 {
		m.t.Fatalf("there is more than one session:\n%s", out)
	}
	return strings.Fields(rows[0])[0]
}

func (m *machine) awaitState(id, state string) {
	m.t.Helper()
	must(m.t, eventually("the session is "+state, func() bool {
		var listed []struct {
			ID    string `json:"session_id"`
			State string
		}
		out, _ := m.beside(0, "sessions", "--json")
		must(m.t, json.Unmarshal([]byte(out), &listed))
		return len(listed) > 0 && listed[0].ID == id && listed[0].State == state
	}))
}

func mustHold(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func TestABackgroundGoalIsSteeredWaitedForAndEndsByItself(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.model.Script("worker after go run 'echo one'\nworker complete done\nverifier accept 'shown well'")
	id := m.inBackground("-y", "--report", "receipt.md", "-p", "/goal tidy up")
	must(t, m.model.Await(mock.Worker, 1))
	m.awaitState(id, "running")

	card, _ := m.beside(0, "send", id[len(id)-4:], "/goal")
	mustHold(t, card, "Goal active", "tidy up")
	_, refused := m.beside(2, "send", id, "/goal", "resume", "--max-turns", "x")
	mustHold(t, refused, "--max-turns")
	_, remark := m.beside(0, "send", id, "use tabs")
	mustHold(t, remark, "delivered")

	m.model.Release("go")
	out, _ := m.beside(0, "wait", id)
	mustHold(t, out, id+" complete: shown well")
	receipt, err := os.ReadFile(filepath.Join(m.workspace, "receipt.md"))
	must(t, err)
	mustHold(t, string(receipt), "tidy up")
	mustHold(t, m.model.Requests(mock.Worker)[1].Added(), "use tabs")
	listed, _ := m.beside(0, "sessions")
	mustHold(t, listed, "stopped")
	m.run(0, "wait", id)
	must(t, noProcessIn("cwd", m.workspace))
}

func TestARevivedSessionWritesItsReportWhereItWasAskedFor(t *testing.T) {
	t.Parallel()
	b := newBacklog(t, "a")
	b.hold()
	b.sh("mkdir out")
	id := b.inBackground("--worktree", "a", "-y", "--report", "out/receipt.md", "-p", "/goal --file goals/a.md")
	b.awaitBegun("a")
	must(t, syscall.Kill(b.processOf(id), syscall.SIGKILL))
	b.beside(1, "wait", id)
	b.sh("touch ~/go")
	b.beside(0, "send", id, "/goal resume")
	b.beside(0, "wait", id)
	b.shows(b.sh("cat out/receipt.md"), `The file is there`)

	// A look neither writes the file again nor needs its folder.
	for _, removal := range []string{"rm out/receipt.md", "rmdir out"} {
		b.sh(removal)
		b.beside(0, "send", id, "/goal")
		b.beside(0, "wait", id)
	}
}

func TestAReportThatCannotBeWrittenInTheBackgroundIsInTheTranscript(t *testing.T) {
	t.Parallel()
	b := newBacklog(t, "a")
	b.hold()
	b.sh("mkdir ~/out")
	id := b.inBackground("-y", "--report", "../home/out/receipt.md", "-p", "/goal --file goals/a.md")
	b.awaitBegun("a")
	b.sh("rmdir ~/out; touch ~/go")
	b.beside(0, "wait", id)
	if said := strings.Count(string(b.sessionFile()), "write the receipt to"); said != 1 {
		t.Errorf("the session's file tells of the failure %d times", said)
	}
}

func TestARevivedSessionKeepsItsWallTimeUnlessItIsGivenNewFlags(t *testing.T) {
	t.Parallel()
	b := newBacklog(t, "a")
	b.hold()
	// The Goal is set beforehand, since a slow machine might not get that far within the limit.
	b.fail("a")
	b.run(5, "-y", "-p", "/goal --file goals/a.md")
	b.fail()
	id := b.onlySession()
	// There the limit may also cut the resume itself short.
	b.sh("qed --bg -c -y --max-wall-time 1s || true")
	b.beside(5, "wait", id)
	must(t, eventually("the limit has stopped the Goal", func() bool {
		b.sh("qed send " + id + " /goal resume || true")
		out, _ := b.beside(5, "wait", id)
		return strings.Contains(out, "Stopped at --max-wall-time 1s")
	}))

	b.sh("touch ~/go")
	b.beside(0, "wait", b.inBackground("-c", "-y"))
	b.shows(b.sh("cat $QED_HOME/run/*.json"), `yolo`, `!maxWallTime`)
}

func TestARefusalOfABackgroundRunComesAtOnce(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	for want, args := range map[string][]string{
		"trusted workspace": {"-p", "/goal tidy up"},
		"--max-turn":        {"--trust", "-p", "/goal --max-turn 3 tidy up"},
		"no session":        {"--trust", "-c"},
		"no prompt":         {"--trust"},
		"only the session":  {"--trust", "-o", "json", "-p", "hi"},
		"must be one of":    {"--approval-mode", "sideways", "-p", "hi"},
	} {
		out, errs := m.run(2, append([]string{"--bg"}, args...)...)
		if mustHold(t, errs, want); out != "" && want != "only the session" {
			t.Errorf("%q printed %q", args, out)
		}
	}
	m.run(2, "wait", "nothing")
	m.run(2, "send", "nothing", "hello")
}

func TestWaitExitsWithTheCodeOfTheFirstGoalThatIsNotComplete(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.model.Script("worker complete done\nverifier accept fine\nworker blocked 'no key'\nverifier accept stuck")
	complete := m.inBackground("-y", "-p", "/goal one")
	m.beside(0, "wait", complete)
	m.model.Fresh()
	blocked := m.inBackground("-y", "-p", "/goal two")
	out, _ := m.beside(3, "wait", complete, blocked, complete)
	mustHold(t, out, blocked+" blocked: stuck")

	// A command starts a stopped session again, as it last ran: trusted, and asking nothing.
	m.model.Script("worker run 'touch made'\nworker complete done\nverifier accept fine")
	m.beside(0, "send", blocked, "/goal resume")
	m.beside(0, "wait", blocked)
	_, err := os.Stat(filepath.Join(m.workspace, "made"))
	must(t, err)
}

func TestTheUserIsToldOfEachQuestionAndEachStop(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.lay(filepath.Join(m.qedHome, "settings.json"), `{"goals": {"notify": "cat >> told"}}`)
	m.model.Script("worker run 'touch made'")
	id := m.inBackground("-p", "/goal tidy up")
	m.awaitState(id, "waiting")
	must(t, eventually("send says that a message is no answer", func() bool {
		_, remark := m.beside(0, "send", id, "y")
		return strings.Contains(remark, "waits for an answer")
	}))
	m.beside(0, "send", id, "/goal pause")
	m.beside(5, "wait", id)
	m.awaitState(id, "stopped")

	told, err := os.ReadFile(filepath.Join(m.qedHome, "told"))
	must(t, err)
	var got []string
	for line := range strings.Lines(string(told)) {
		var notice struct {
			Event, Workspace string
			ID               string `json:"session_id"`
			Goal             struct{ Status string }
		}
		must(t, json.Unmarshal([]byte(line), &notice))
		got = append(got, fmt.Sprint(notice.Event, " ", notice.Goal.Status, " ", notice.ID == id && notice.Workspace == m.workspace))
	}
	if want := "waiting active true, stopped paused true"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestANotifyCommandThatFailsOrHangsIsOnlyAWarning(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.model.Script("worker complete done always\nverifier accept fine always")
	m.lay(".qed/settings.json", `{"goals": {"notify": "touch from-the-workspace"}}`)
	for goals, want := range map[string]string{
		`{"notify": "echo no route >&2; exit 3"}`:            "exit status 3). no route",
		`{"notify": "sleep 600", "notifyTimeoutSeconds": 1}`: "stopped after 1s",
	} {
		m.lay(filepath.Join(m.qedHome, "settings.json"), `{"goals": `+goals+`}`)
		_, errs := m.run(0, "--trust", "-y", "-p", "/goal tidy up")
		mustHold(t, errs, want, "ignored goals.notify")
	}
}

func TestOnlyABackgroundGoalWaitsHoursForAQuota(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.model.Script("worker status 429 header 'Retry-After: 36000' times 2")
	out, _ := m.beside(5, "--trust", "-y", "-p", "/goal tidy up")
	mustHold(t, out, "model.maxRetrySeconds")
	m.model.Fresh()
	id := m.inBackground("-y", "-p", "/goal tidy up")
	must(t, m.model.Await(mock.Worker, 2))
	card, _ := m.beside(0, "send", id, "/goal")
	mustHold(t, card, "Goal active")
	must(t, syscall.Kill(m.processOf(id), syscall.SIGTERM))
	out, _ = m.beside(5, "wait", id)
	mustHold(t, out, "stopped by a signal")

	m.model.Fresh()
	m.model.Script("worker status 429 header 'Retry-After: 90000'")
	out, _ = m.beside(5, "wait", m.inBackground("-y", "-p", "/goal tidy up"))
	mustHold(t, out, "model.maxRetrySeconds")
}

func TestACommandInTheSandboxCannotDriveASession(t *testing.T) {
	t.Parallel()
	if ok, _ := condition("landlock"); !ok {
		t.Skip("this test needs Landlock")
	}
	m := newMachine(t)
	// The second and third attempts hide that the model started them, and the third brings a home that it can write to.
	m.lay("attempts.sh", `socket=$(ls "$QED_HOME"/run/*.sock); id=$(basename "$socket" .sock)
qed send $id /approval-mode yolo
unset QED_COMMAND
qed send $id /approval-mode yolo
mkdir -p own/run && ln -s "$socket" own/run/ && cp -r "$QED_HOME/sessions" own/ && QED_HOME=$PWD/own qed send $id /approval-mode yolo
true`)
	m.model.Script("worker run 'sh attempts.sh'\nworker after go say done")
	id := m.inBackground("--approval-mode", "sandbox", "-p", "try it")
	must(t, m.model.Await(mock.Worker, 2))
	tried := m.model.Requests(mock.Worker)[1].Added()
	if strings.Count(tried, "may not drive a session") != 1 || strings.Count(tried, "only a process that can write to qed's home") != 2 {
		t.Errorf("want three refusals in:\n%s", tried)
	}
	mode, _ := m.beside(0, "send", id, "/approval-mode")
	mustHold(t, mode, "mode is sandbox")
	m.model.Release("go")
	m.beside(0, "wait", id)
}

func TestASessionsSocketIsItsUsersAloneAndTakesNoRequestWithoutProof(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.model.Script("worker after go say done")
	id := m.inBackground("-p", "hello")
	folder := filepath.Join(m.qedHome, "run")
	for path, want := range map[string]os.FileMode{folder: 0o700, filepath.Join(folder, id+".sock"): 0o600} {
		info, err := os.Stat(path)
		must(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
	// The test's home is too deep for an address.
	short, err := os.MkdirTemp("", "q")
	must(t, err)
	defer os.RemoveAll(short)
	must(t, os.Symlink(filepath.Join(folder, id+".sock"), filepath.Join(short, "s")))
	conn, err := net.Dial("unix", filepath.Join(short, "s"))
	must(t, err)
	defer conn.Close()
	fmt.Fprintln(conn, `{}`)
	var greeting, reply map[string]any
	in := json.NewDecoder(conn)
	must(t, in.Decode(&greeting))
	must(t, in.Decode(&reply))
	if greeting["version"] != 1.0 || reply["failure"] == nil || in.Decode(&reply) == nil {
		t.Errorf("greeted with %v, then told %v", greeting, reply)
	}
	m.model.Release("go")
	m.beside(0, "wait", id)
}

func TestABackgroundGoalKilledAtAnyStageGoesOnWhenItIsResumed(t *testing.T) {
	t.Parallel()
	for _, stage := range []mock.Kind{mock.Worker, mock.Verifier} {
		t.Run(string(stage), func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			m.model.Script(string(stage) + " hang\nworker complete done always\nverifier accept fine always")
			id := m.inBackground("-y", "-p", "/goal tidy up")
			must(t, m.model.Await(stage, 1))
			m.beside(0, "send", id, "/goal")
			must(t, syscall.Kill(m.processOf(id), syscall.SIGKILL))
			m.awaitState(id, "stopped")
			m.beside(1, "wait", id)
			m.beside(0, "send", id, "/goal resume")
			m.beside(0, "wait", id)
		})
	}
}

// told returns what the notify command has been given, once the session has ended.
func (b *backlog) told(id string) string {
	b.awaitState(id, "stopped")
	told, err := os.ReadFile(filepath.Join(b.qedHome, "told"))
	must(b.t, err)
	return string(told)
}

func TestABackgroundGoalWhoseCommitFailedDoesNotPassForDone(t *testing.T) {
	t.Parallel()
	b := newBacklog(t, "a")
	b.lay(filepath.Join(b.qedHome, "settings.json"), `{"goals": {"notify": "cat >> told"}}`)
	b.runs(`touch %s.out "$(git rev-parse --git-common-dir)/refs/heads/qed/a.lock"`)
	id := b.inBackground("--worktree", "a", "-y", "-p", "/goal --file goals/a.md")
	out, _ := b.beside(1, "wait", id)
	mustHold(t, out, "verified, but not committed")
	mustHold(t, b.told(id), `"error":"the Goal is verified, but not committed`)

	b.sh("rm .git/refs/heads/qed/a.lock")
	b.beside(0, "send", id, "/goal commit")
	b.awaitState(id, "stopped")
	// The commit has been made, whatever the user does with it.
	b.sh("git update-ref refs/heads/qed/a main")
	b.beside(0, "wait", id)
}

func TestTheUserIsToldOfASetUpThatFailsInTheBackground(t *testing.T) {
	t.Parallel()
	b := newBacklog(t, "a")
	b.lay(filepath.Join(b.qedHome, "settings.json"), `{"goals": {"notify": "cat >> told"}}`)
	id := b.inBackground("--worktree", "a", "-y", "-p", "/goal --setup 'ls ~/ready' --file goals/a.md")
	out, _ := b.beside(1, "wait", id)
	mustHold(t, out, "stopped before its Goal was set")
	mustHold(t, b.told(id), `"event":"stopped"`, `"goal":null`, "its set-up")

	b.sh("touch ~/ready")
	b.beside(0, "send", id, "/goal resume")
	b.beside(0, "wait", id)
	b.awaitState(id, "stopped")
	b.shows(b.filesOn("qed/a"), `^a.out$`)
}
