package headless

import "testing"

func TestTheUsersOwnCommandDecidesTheResult(t *testing.T) {
	for _, c := range []struct {
		prompt, result string
		code           int
	}{
		{"!echo $((6*7))", `"is_error":false,"result":"42`, 0},
		{"!exit 3", `"is_error":true,"result":"the command exited with code 3"`, exitError},
	} {
		code, stdout, _ := play(t.Context(), scripted(t, `"worker": []`), Options{Prompt: c.prompt, Format: JSON})
		if code != c.code {
			t.Errorf("%s: exit %d, want %d", c.prompt, code, c.code)
		}
		matches(t, stdout, c.result)
	}
}
