package host

import (
	"strings"
	"testing"
)

func TestOnlyAResumeWithoutAnIDAsksWhich(t *testing.T) {
	for line, want := range map[string]string{
		"-r":                "--pick-session",
		"-y --resume":       "-y --pick-session",
		"-r -m x":           "--pick-session -m x",
		"--model=x -r -y":   "--model=x --pick-session -y",
		"-mx -r --trust":    "-mx --pick-session --trust",
		"-r ab12":           "-r ab12",
		"-r -ab12 -p x":     "-r -ab12 -p x",
		"--resume ab12 -y":  "--resume ab12 -y",
		"-p -r":             "-p -r",
		"-yp -r":            "-yp -r",
		"--prompt --resume": "--prompt --resume",
		"serve -r":          "serve -r",
	} {
		if got := strings.Join(markBareResume(rootCommand(new(flags)), strings.Fields(line)), " "); got != want {
			t.Errorf("%s became %s", line, got)
		}
	}
}
