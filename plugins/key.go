package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/qed/qed/plugins/internal/launch"
	"github.com/qed/qed/plugins/internal/proto"
	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

const (
	// keyCommandLimit leaves a person the time to unlock a password manager.
	keyCommandLimit = 2 * time.Minute
	// maxKeyOutput has room for the longest signed tokens.
	maxKeyOutput = 64 << 10
)

// A key is one provider's API key. It outlives the provider's plugin, so a restart does not run the command again.
type key struct {
	provider string
	entry    settings.Provider
	folders  folders
	// announce is told of each key that the command prints, before that key is used.
	announce func(key string)

	// running is a lock on the command, for which a call can stop waiting.
	running chan struct{}
	printed atomic.Pointer[string]
}

// OnKey has hide called with each key that an apiKeyCommand prints, before any request is made with it.
func (p *Pool) OnKey(hide func(key string)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.onKey = hide
}

// keyOf must be called with p.mu held.
func (p *Pool) keyOf(name string) *key {
	if p.keys[name] == nil {
		p.keys[name] = &key{provider: name, entry: p.providers[name], folders: p.folders, announce: p.announceKey, running: make(chan struct{}, 1)}
	}
	return p.keys[name]
}

func (p *Pool) announceKey(key string) {
	p.mu.Lock()
	hide := p.onKey
	p.mu.Unlock()
	if hide != nil {
		hide(key)
	}
}

// withKey makes a call. If the server refuses a key that came from a command, that key may have expired,
// so the command is run again and a different key gets one more try.
func (in *instance) withKey(ctx context.Context, call func(*proto.Config) error) error {
	first, err := in.key.get(ctx, "")
	if err != nil {
		return err
	}
	refusal := call(encodeConfig(in.name, in.entry, first))
	if failure, ok := errors.AsType[*provider.Error](refusal); !ok || failure.Kind != provider.Auth {
		return refusal
	}
	renewed, err := in.key.get(ctx, first)
	if err != nil || renewed == first {
		return cmp.Or(err, refusal)
	}
	return call(encodeConfig(in.name, in.entry, renewed))
}

// keyInEnvironment trims the space or carriage return that pasting, or an .env file from Windows, leaves on a key.
func keyInEnvironment(entry settings.Provider) string {
	return strings.TrimSpace(cmp.Or(entry.Env[entry.APIKeyEnv], os.Getenv(entry.APIKeyEnv)))
}

func keyCommandSetting(name string) string { return "providers." + name + ".apiKeyCommand" }

// latest is the key as far as it is known without running anything.
func (k *key) latest() string {
	if printed := k.printed.Load(); printed != nil {
		return *printed
	}
	return keyInEnvironment(k.entry)
}

// get returns the key. It runs the command if there is no key yet, or only the refused one.
func (k *key) get(ctx context.Context, refused string) (string, error) {
	if k.entry.APIKeyCommand == "" {
		return keyInEnvironment(k.entry), nil
	}
	select {
	case k.running <- struct{}{}:
		defer func() { <-k.running }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if printed := k.printed.Load(); printed != nil && *printed != refused {
		return *printed, nil
	}
	printed, err := k.runCommand(ctx)
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if err != nil {
		return "", &provider.Error{Kind: provider.Auth, Message: keyCommandSetting(k.provider) + " " + err.Error()}
	}
	k.announce(printed)
	k.printed.Store(&printed)
	return printed, nil
}

// runCommand returns the first line that the command prints, which is where password stores keep the secret.
// Its errors read on from the setting's name, and never hold standard output.
func (k *key) runCommand(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, keyCommandLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", k.entry.APIKeyCommand)
	// The model can write to the workspace, so no program or script may be found there.
	cmd.Dir = "/"
	if _, err := os.Stat(k.folders.home); err == nil {
		cmd.Dir = k.folders.home
	}
	cmd.Env = append(cmd.Environ(), "PATH="+strings.Join(k.folders.searchPath(), string(filepath.ListSeparator)))
	for name, value := range k.entry.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	var stdout head
	var stderr launch.Tail
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	// In a session of its own it cannot read the terminal, which qed is using, and it can be stopped whole.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	// A password manager may leave an agent behind that holds the pipes open.
	cmd.WaitDelay = time.Second

	err := cmd.Run()
	printed, _, _ := strings.Cut(strings.TrimSpace(string(stdout)), "\n")
	switch {
	case ctx.Err() != nil:
		err = fmt.Errorf("had not ended after %v", keyCommandLimit)
	case len(stdout) > maxKeyOutput:
		err = fmt.Errorf("printed more than %d KiB, which is no key", maxKeyOutput>>10)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		err = fmt.Errorf("failed (%w)", err)
	case printed == "":
		err = errors.New("printed no key")
	default:
		return strings.TrimSpace(printed), nil
	}
	if said := stderr.String(); said != "" {
		err = fmt.Errorf("%w. The end of its stderr:\n%s", err, said)
	}
	return "", err
}

// A head keeps what is written to it, and fails once that is more than a key could be.
type head []byte

func (h *head) Write(b []byte) (int, error) {
	if *h = append(*h, b...); len(*h) > maxKeyOutput {
		return 0, errors.New("too much output")
	}
	return len(b), nil
}
