package host

import (
	"bufio"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func TestServePrintsItsAddressAndPausesOnASignal(t *testing.T) {
	for sig, want := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		u := newUser(t)
		script := `{"version": 1, "worker": [{"calls": [{"name": "run_shell_command", "args": {"command": "touch made"}}]}]}`
		must(t, os.WriteFile(filepath.Join(u.workspace, "script.json"), []byte(script), 0o600))
		cmd := u.command("serve", "--trust", "-m", "replay:script.json")
		stdout, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		line, _ := bufio.NewReader(stdout).ReadString('\n')
		address := regexp.MustCompile(`^(http://127\.0\.0\.1:(\d+)/)(\?token=\w{26})\n$`).FindStringSubmatch(line)
		if address == nil {
			t.Fatalf("the first line is %q", line)
		}
		u.expect(1, `in use; choose another --port`, "serve", "--port", address[2])

		sent, err := http.Post(address[1]+"message"+address[3], "text/plain", strings.NewReader("/goal make the file"))
		must(t, err)
		sent.Body.Close()
		events, err := http.Get(address[1] + "events" + address[3])
		must(t, err)
		for lines := bufio.NewScanner(events.Body); lines.Scan() && !strings.Contains(lines.Text(), "Run this command?"); {
		}
		events.Body.Close()
		must(t, cmd.Process.Signal(sig))
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != want {
			t.Errorf("%v: %v", sig, cmd.ProcessState)
		}
		u.expect(0, `(?s)paused \(interrupted\).*by a signal`, "-c", "-p", "/goal")
	}
}
