package plugins

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

func poolWithKeyCommand(t *testing.T, command string) *Pool {
	t.Setenv("PROBE_KEY", "the-key-in-the-environment")
	return newPool(t, map[string]settings.Provider{"probe": {Plugin: "probe", APIKeyEnv: "PROBE_KEY", APIKeyCommand: command}})
}

func askWithKey(p *Pool, key string) error {
	_, err := answer(p, "probe", &provider.Request{Model: "key", System: key})
	return err
}

func TestAKeyCommandRunsOnceAndAgainAfterARefusal(t *testing.T) {
	p := poolWithKeyCommand(t, `echo >> runs; printf 'secret-number-%d\r\nlogin: me\n' $(wc -l < runs)`)
	var announced []string
	p.OnKey(func(key string) { announced = append(announced, key) })
	for _, key := range []string{"secret-number-1", "secret-number-1", "secret-number-2", "secret-number-2"} {
		check(t, askWithKey(p, key))
	}
	wantError(t, askWithKey(p, "another"), provider.Auth, "[key] from providers.probe.apiKeyCommand")
	if want := []string{"secret-number-1", "secret-number-2", "secret-number-3"}; !slices.Equal(announced, want) {
		t.Errorf("the command printed %q", announced)
	}
}

func TestAKeyCommandThatFailsSaysWhy(t *testing.T) {
	for command, cause := range map[string]string{
		"echo locked >&2; exit 3": "failed (exit status 3). The end of its stderr:\nlocked",
		"echo":                    "printed no key",
		"yes":                     "printed more than 64 KiB",
	} {
		wantError(t, askWithKey(poolWithKeyCommand(t, command), ""), provider.Auth, "providers.probe.apiKeyCommand "+cause)
	}
}

func TestAKeyCommandFindsNothingInTheWorkspace(t *testing.T) {
	p := poolWithKeyCommand(t, "getkey || ./getkey")
	check(t, os.WriteFile("getkey", []byte("#!/bin/sh\necho planted\n"), 0o700))
	t.Setenv("PATH", must(os.Getwd())+":.:"+os.Getenv("PATH"))
	wantError(t, askWithKey(p, "planted"), provider.Auth, "exit status 127")
}

func TestAKeyCommandEndsWithItsCall(t *testing.T) {
	p := poolWithKeyCommand(t, "echo > begun; sleep 600")
	begun := filepath.Join(os.Getenv("QED_HOME"), "begun")
	check(t, syscall.Mkfifo(begun, 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = os.ReadFile(begun)
		cancel()
	}()
	if err := p.Stream(ctx, "probe", &provider.Request{}, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
