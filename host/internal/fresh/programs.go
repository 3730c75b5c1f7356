package fresh

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func (c *Copy) programsFolder() string { return filepath.Join(c.folder.path, "bin") }

// writePrograms makes a stand-in for each program on PATH that is a link into the original, as npm link leaves one.
// A stand-in is a script, because a shell would pass over a link to a file that the copy lacks, and find the original.
func (c *Copy) writePrograms() error {
	for name, target := range c.linkedPrograms() {
		quoted, err := syntax.Quote(target, syntax.LangPOSIX)
		if err != nil {
			return err
		}
		if err := os.MkdirAll(c.programsFolder(), 0o700); err != nil {
			return err
		}
		script := "#!/bin/sh\nexec " + quoted + " \"$@\"\n"
		if err := os.WriteFile(filepath.Join(c.programsFolder(), name), []byte(script), 0o700); err != nil {
			return err
		}
		c.hasPrograms = true
	}
	return nil
}

// linkedPrograms maps the name of each such program to its place in the copy.
func (c *Copy) linkedPrograms() map[string]string {
	programs := map[string]string{}
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		// A folder in the original is redirected as a whole.
		if !filepath.IsAbs(folder) || c.Redirect(folder) != folder {
			continue
		}
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if entry.Type()&fs.ModeSymlink == 0 {
				continue
			}
			link := filepath.Join(folder, entry.Name())
			target, _ := filepath.EvalSymlinks(link)
			inside, leadsBack := strings.CutPrefix(target, c.original+"/")
			if !leadsBack {
				continue
			}
			if first, _ := exec.LookPath(entry.Name()); first == link {
				programs[entry.Name()] = filepath.Join(c.Root, inside)
			}
		}
	}
	return programs
}
