package main_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// condition gives scripts [landlock] and [npm]. In CI on Linux both hold, so that a lack fails the script.
func condition(name string) (bool, error) {
	required := os.Getenv("CI") != "" && runtime.GOOS == "linux"
	switch name {
	case "landlock":
		version, err := ll.LandlockGetABIVersion()
		return required || err == nil && version >= 4, nil
	case "npm":
		_, err := exec.LookPath("npm")
		return required || err == nil, nil
	}
	return false, fmt.Errorf("unknown condition %q", name)
}

// BenchmarkSandboxLaunch compares medians, with as many writable folders as the default settings have.
func BenchmarkSandboxLaunch(b *testing.B) {
	if ok, _ := condition("landlock"); !ok {
		b.Skip("this needs Landlock")
	}
	m := newMachine(b)
	bash, err := exec.LookPath("bash")
	must(b, err)
	bare, helper := []string{bash, "-c", "true"}, []string{filepath.Join(binDir, "qed"), "__sandbox", "true", m.workspace}
	for range 16 {
		helper = append(helper, b.TempDir())
	}
	lines := map[string][]string{"bare-ms": bare, "confined-ms": slices.Concat(helper, []string{"--"}, bare)}
	took := map[string][]float64{}
	for b.Loop() {
		for name, argv := range lines {
			cmd, began := exec.Command(argv[0], argv[1:]...), time.Now()
			cmd.Env = m.env
			must(b, cmd.Run())
			took[name] = append(took[name], time.Since(began).Seconds()*1000)
		}
	}
	for name, all := range took {
		slices.Sort(all)
		b.ReportMetric(all[len(all)/2], name)
	}
}
