package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// pathOf returns the absolute path, without links, of an open file.
func pathOf(f *os.File) (string, error) { return os.Readlink(fmt.Sprintf("/proc/self/fd/%d", f.Fd())) }

// filesBehind lists the files that the next command of the user's pipeline writes to,
// as in "qed | tee qed.log" or "qed | jq > out.json".
func filesBehind(pipe os.FileInfo) (paths []string) {
	siblings, _ := os.ReadFile(fmt.Sprintf("/proc/%[1]d/task/%[1]d/children", os.Getppid())) // Without it, none is found.
	for pid := range strings.FieldsSeq(string(siblings)) {
		process := "/proc/" + pid
		if input, err := os.Stat(process + "/fd/0"); err != nil || !os.SameFile(input, pipe) {
			continue
		}
		// Any other program might hold a file of the project open for its own reasons.
		outputs := []string{process + "/fd/1"}
		if name, _ := os.ReadFile(process + "/comm"); string(name) == "tee\n" {
			outputs, _ = filepath.Glob(process + "/fd/*")
		}
		for _, fd := range outputs {
			info, statErr := os.Stat(fd)
			if path, err := os.Readlink(fd); err == nil && statErr == nil && info.Mode().IsRegular() {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
