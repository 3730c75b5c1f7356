package main_test

import (
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// hideLandlock makes the kernel answer this test's children as one without Landlock does.
// The thread is never unlocked, so it ends with the test.
func hideLandlock(t *testing.T) {
	runtime.LockOSThread()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_LANDLOCK_CREATE_RULESET, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	must(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		t.Fatal(errno)
	}
}

func TestSandboxIsRefusedWithoutLandlock(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	hideLandlock(t)
	for _, args := range [][]string{{"--approval-mode", "sandbox", "-p", "hello"}, {"-p", "/approval-mode sandbox"}} {
		if _, stderr := m.run(2, args...); !strings.Contains(stderr, "needs Landlock") || strings.Count(stderr, "\n") != 1 {
			t.Errorf("%q said %q", args, stderr)
		}
	}
}
