package browser

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// preferences keep Firefox from looking up any name, and from updating or reporting.
const preferences = `
user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.trr.mode", 5);
user_pref("network.proxy.type", 0);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("app.update.disabledForTesting", true);
user_pref("app.normandy.enabled", false);
user_pref("extensions.update.enabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("datareporting.healthreport.uploadEnabled", false);
user_pref("toolkit.telemetry.enabled", false);
`

// A firefox is spoken to in Marionette, its own protocol: each message is a length, a colon and so much JSON.
type firefox struct {
	conn net.Conn
	in   *bufio.Reader
	last int
}

type object = map[string]any

// StartFirefox returns the tab of a new browser, which is the named program.
func StartFirefox(t testing.TB, program string) Tab {
	t.Helper()
	profile, b := t.TempDir(), Tab{t: t}
	b.must(os.WriteFile(filepath.Join(profile, "user.js"), []byte(preferences), 0o600))
	cmd := exec.Command(program, "--headless", "--marionette", "--no-remote", "--profile", profile, "--width", "900", "--height", "800")
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "MOZ_CRASHREPORTER_DISABLE=1"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	b.must(cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // It may have gone already.
		_ = cmd.Wait()                                      // It reports the kill.
	})

	f := &firefox{}
	for deadline, tick := time.Now().Add(2*patience), time.Tick(50*time.Millisecond); f.conn == nil; {
		port, err := os.ReadFile(filepath.Join(profile, "MarionetteActivePort"))
		if err == nil {
			f.conn, err = net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
		}
		if (<-tick).After(deadline) {
			b.must(err)
		}
	}
	t.Cleanup(func() { f.conn.Close() })
	f.in = bufio.NewReader(f.conn)
	b.must(f.read(new(object)))
	b.must(f.call("NewSession", object{}, nil))
	b.driver = f
	return b
}

func (f *firefox) read(into any) error {
	var size int64
	if err := f.conn.SetDeadline(time.Now().Add(2 * patience)); err != nil {
		return err
	}
	if _, err := fmt.Fscanf(f.in, "%d:", &size); err != nil {
		return err
	}
	data, err := io.ReadAll(io.LimitReader(f.in, size))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// call reads the reply's value into value, unless that is nil.
func (f *firefox) call(command string, parameters object, value any) error {
	f.last++
	request, err := json.Marshal([]any{0, f.last, "WebDriver:" + command, parameters})
	if err == nil {
		_, err = fmt.Fprintf(f.conn, "%d:%s", len(request), request)
	}
	var failure struct{ Message string }
	reply := []any{new(int), new(int), &failure, &struct{ Value any }{value}}
	if err == nil {
		err = f.read(&reply)
	}
	if failure.Message != "" {
		return fmt.Errorf("%s: %s", command, failure.Message)
	}
	return err
}

func (f *firefox) navigate(url string) error { return f.call("Navigate", object{"url": url}, nil) }

func (f *firefox) evaluate(expression string) (value string, err error) {
	err = f.call("ExecuteScript", object{"script": "return " + expression, "args": []any{}}, &value)
	return value, err
}

func (f *firefox) click(x, y int) error {
	actions := []object{{"type": "pointerMove", "x": x, "y": y}, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}}
	return f.call("PerformActions", object{"actions": []object{{"type": "pointer", "id": "mouse", "actions": actions}}}, nil)
}

func (f *firefox) press(keys string) error {
	var actions []object
	for _, key := range strings.NewReplacer(Enter, "\uE007", Escape, "\uE00C", "\t", "\uE004").Replace(keys) {
		actions = append(actions, object{"type": "keyDown", "value": string(key)}, object{"type": "keyUp", "value": string(key)})
	}
	return f.call("PerformActions", object{"actions": []object{{"type": "key", "id": "keyboard", "actions": actions}}}, nil)
}

func (f *firefox) screenshot() (picture []byte, err error) {
	err = f.call("TakeScreenshot", object{"full": false}, &picture)
	return picture, err
}
