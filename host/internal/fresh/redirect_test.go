package fresh

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

func TestOnlyPathsIntoTheOriginalAreRedirected(t *testing.T) {
	c := &Copy{Root: "/copy", names: []string{"/app"}}
	for text, want := range map[string]string{
		"/app":                      "/copy",
		"/app:/app/bin:/bin":        "/copy:/copy/bin:/bin",
		"cd '/app' && make":         "cd '/copy' && make",
		"-O2 -I/app/include":        "-O2 -I/copy/include",
		"--require=/app/setup.js":   "--require=/copy/setup.js",
		"file:///app/lib":           "file:///copy/lib",
		"/apple:/app.old:/app-2":    "/apple:/app.old:/app-2",
		"/usr/app/bin ./app ~/app":  "/usr/app/bin ./app ~/app",
		"/app/app https://a.b/app/": "/copy/app https://a.b/app/",
	} {
		if got := c.Redirect(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestAShellsSpellingsOfTheOriginalAreRedirected(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	c := &Copy{Root: "/copy/my app", names: []string{home + "/my app"}}
	for text, want := range map[string]string{
		`cd ~/my\ app && make`:     `cd /copy/my\ app && make`,
		`cd "$HOME/my app/web"`:    `cd "/copy/my app/web"`,
		`cd "${HOME}"/my\ app`:     `cd /copy/my\ app`,
		"cd " + home + `/my\ app`:  `cd /copy/my\ app`,
		`ls ~ ~/my\ apple $HOME/x`: `ls ~ ~/my\ apple $HOME/x`,
	} {
		if got := c.redirectShell(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestACheckThatSetsPythonPathKeepsTheHook(t *testing.T) {
	c := &Copy{Root: "/copy", names: []string{"/app"}, folder: &folder{path: "/scratch"}}
	got := c.RedirectCheck(`PYTHONPATH=/app/src pytest; export PYTHONPATH="a b"; grep PYTHONPATH=x Makefile`)
	want := `PYTHONPATH=/scratch/python:/copy/src pytest; export PYTHONPATH=/scratch/python:"a b"; grep PYTHONPATH=x Makefile`
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAProgramThatIsLinkedIntoTheOriginalRunsFromTheCopy(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	original, err := filepath.EvalSymlinks(t.TempDir())
	must(err)
	bin := t.TempDir()
	for _, name := range []string{"committed", "ignored"} {
		must(os.WriteFile(filepath.Join(original, name), []byte("#!/bin/sh\necho \"$0\"\n"), 0o700))
		must(os.Symlink(filepath.Join(original, name), filepath.Join(bin, name)))
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	c, err := Make(t.Context(), original, []string{"committed"})
	must(err)
	defer c.Close()

	shell := exec.Command("bash", "-c", "committed; ignored")
	shell.Env = c.Environment(os.Environ())
	if out, err := shell.Output(); string(out) != c.Root+"/committed\n" || err == nil {
		t.Errorf("got %q, %v; want only the copy's program to run", out, err)
	}
}

func TestTheEnvironmentLeadsIntoTheCopy(t *testing.T) {
	c := &Copy{Root: "/copy", names: []string{"/app"}, folder: &folder{path: "/scratch"}}
	got := c.Environment([]string{"HOME=/app", "GIT_DIR=/app/.git", "VIRTUAL_ENV=/app/.venv", "PYTHONPATH=/app/src"})
	want := []string{"HOME=/app", "PIP_REQUIRE_VIRTUALENV=1", "VIRTUAL_ENV=/copy/.venv", "PYTHONPATH=/scratch/python:/copy/src"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
