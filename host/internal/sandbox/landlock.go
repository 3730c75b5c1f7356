package sandbox

import (
	"errors"
	"os"
	"runtime"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// The versions of Landlock that first stop the truncation of a file, and TCP.
const (
	truncateABI = 3
	networkABI  = 4
)

const (
	fileRights   = ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev
	folderRights = fileRights | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSRefer |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym
	// A server behind a socket, such as Docker's or tmux's, would do for a command what it cannot do itself.
	socketRight = ll.AccessFSResolveUnix
	// Making a device is granted nowhere: root could write to a whole disk through one.
	handled = folderRights | socketRight | ll.AccessFSMakeChar | ll.AccessFSMakeBlock
)

// devices leaves out /dev/pts, where a command could draw on the user's terminal. /dev/tty is never that one.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx"}

// kernelABI is 0 without Landlock.
func kernelABI() int {
	version, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return version
}

func enforceable(abi int, network bool) error {
	const instead = "; choose another approval mode, such as auto-edit"
	switch {
	case runtime.GOOS != "linux":
		return errors.New("sandbox mode needs Landlock, which only Linux has" + instead)
	case abi == 0:
		return errors.New("sandbox mode needs Landlock, which this kernel lacks, has turned off, or hides from this container" + instead)
	case abi < truncateABI:
		return errors.New("sandbox mode needs the Landlock of Linux 6.2 or later, since this kernel's lets a command empty any file" + instead)
	case abi < networkABI && !network:
		return errors.New("tools.sandbox.network=false needs the Landlock of Linux 6.7 or later; remove that setting, or choose another approval mode")
	}
	return nil
}

// ruleset returns the kernel's form of the rules, as a descriptor that must be closed.
func (b Box) ruleset() (fd int, flags uint32, err error) {
	if len(b.folders) == 0 {
		return -1, 0, errors.New("the sandbox could not be set up for this folder")
	}
	// BestEffort alone would settle for no confinement.
	if err := enforceable(kernelABI(), b.network); err != nil {
		return -1, 0, err
	}
	config := landlock.Config{HandledAccessFS: handled, Scoped: ll.ScopeSignal | ll.ScopeAbstractUnixSocket}
	if !b.network {
		config.HandledAccessNet = ll.AccessNetBindTCP | ll.AccessNetConnectTCP | ll.AccessNetBindUDP | ll.AccessNetConnectSendUDP
	}
	rules := []landlock.Rule{landlock.PathAccess(fileRights, devices...).IgnoreIfMissing()}
	for _, path := range b.folders {
		rules = append(rules, grant(path)...)
	}
	return config.BestEffort().NewRulesetFD(rules...)
}

// grant makes a missing folder, since a rule needs one that exists. If the user may not, nor may the command.
func grant(path string) []landlock.Rule {
	_ = os.MkdirAll(path, 0o700)
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil
	case info.IsDir():
		// Every folder has the same rights, because Landlock refuses a rename by which a file would gain one.
		return []landlock.Rule{landlock.PathAccess(folderRights, path)}
	}
	return []landlock.Rule{landlock.PathAccess(fileRights|socketRight, path)}
}
