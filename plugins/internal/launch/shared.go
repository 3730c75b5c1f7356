package launch

import (
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
)

// SharedName is the variable that gives the descriptor of a connection to a shared plugin.
const SharedName = "QED_SHARED_PLUGIN"

var shared atomic.Pointer[os.File]

// InheritShared keeps the connection to a shared plugin that this process was started with, and reports whether there is one.
// It must come before any other process is started, which would inherit the connection too.
func InheritShared() bool {
	fd, err := strconv.Atoi(os.Getenv(SharedName))
	_ = os.Unsetenv(SharedName)
	if err != nil {
		return false
	}
	syscall.CloseOnExec(fd)
	shared.Store(os.NewFile(uintptr(fd), "shared plugin"))
	return true
}

// TakeShared returns that connection to its first caller, and nil to the others.
func TakeShared() *os.File { return shared.Swap(nil) }
