package fresh

import (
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

func TestTheEnvironmentLeadsIntoTheCopy(t *testing.T) {
	c := &Copy{Root: "/copy", names: []string{"/app"}, folder: &folder{path: "/scratch"}}
	got := c.Environment([]string{"HOME=/app", "GIT_DIR=/app/.git", "VIRTUAL_ENV=/app/.venv", "PYTHONPATH=/app/src"})
	want := []string{"HOME=/app", "PIP_REQUIRE_VIRTUALENV=1", "VIRTUAL_ENV=/copy/.venv", "PYTHONPATH=/scratch/python:/copy/src"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
