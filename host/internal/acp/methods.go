package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/journal"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/refusal"
	"github.com/qed/qed/settings"
)

func (a *agent) handle(ctx context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
	taken := sync.OnceFunc(func() { a.taken <- ctx })
	defer taken()
	switch method {
	case sdk.AgentMethodInitialize:
		return call(params, a.initialize)
	case sdk.AgentMethodSessionNew:
		return call(params, a.newSession)
	case sdk.AgentMethodSessionLoad:
		return call(params, a.loadSession)
	case sdk.AgentMethodSessionClose:
		return call(params, a.closeSession)
	case sdk.AgentMethodSessionSetMode:
		return call(params, a.setMode)
	case sdk.AgentMethodSessionCancel:
		return call(params, a.cancel)
	case sdk.AgentMethodSessionPrompt:
		return call(params, func(p *sdk.PromptRequest) (any, error) { return a.prompt(ctx, p, taken) })
	}
	return nil, sdk.NewMethodNotFound(method)
}

// call decodes the parameters and calls the method. It puts an error's text in the message, which is what editors show.
func call[T any, P interface {
	*T
	Validate() error
}](params json.RawMessage, method func(P) (any, error)) (any, *sdk.RequestError) {
	p := P(new(T))
	err := json.Unmarshal(params, p)
	if err == nil {
		err = p.Validate()
	}
	if err != nil {
		return nil, invalid("bad params: %v", err)
	}
	result, err := method(p)
	if err == nil {
		return result, nil
	}
	if fault, ok := errors.AsType[*sdk.RequestError](err); ok {
		return nil, fault
	}
	if refusal.Is(err) {
		return nil, invalid("%v", err)
	}
	return nil, sdk.NewRequestError(internalError, err.Error(), nil)
}

func invalid(format string, args ...any) *sdk.RequestError {
	return sdk.NewRequestError(invalidParams, fmt.Sprintf(format, args...), nil)
}

func (a *agent) initialize(*sdk.InitializeRequest) (any, error) {
	return sdk.InitializeResponse{
		ProtocolVersion: sdk.ProtocolVersionNumber,
		AgentInfo:       &sdk.Implementation{Name: "qed", Version: a.Version},
		AgentCapabilities: sdk.AgentCapabilities{
			LoadSession:         true,
			McpCapabilities:     sdk.McpCapabilities{Http: true, Sse: true},
			PromptCapabilities:  sdk.PromptCapabilities{EmbeddedContext: true, Image: true},
			SessionCapabilities: sdk.SessionCapabilities{Close: &sdk.SessionCloseCapabilities{}},
		},
	}, nil
}

func (a *agent) newSession(p *sdk.NewSessionRequest) (any, error) {
	t, err := a.open("", p.Cwd, p.McpServers)
	if err != nil {
		return nil, err
	}
	return sdk.NewSessionResponse{SessionId: t.id, Modes: modes(t.mode), Meta: t.goalMeta()}, nil
}

// replayed is how many of the last entries of its transcript a loaded session shows again.
const replayed = 2000

// loadSession starts no work: an editor expects none outside a prompt, and offers no way to stop it.
func (a *agent) loadSession(p *sdk.LoadSessionRequest) (any, error) {
	if p.SessionId == "" {
		return nil, invalid("sessionId is required")
	}
	t, err := a.open(p.SessionId, p.Cwd, p.McpServers)
	if err != nil {
		return nil, err
	}
	// A session that was open already had stored nothing, and its events are being relayed.
	if t == a.opened {
		first := <-t.session.Events()
		t.replay(first.(event.Earlier))
	}
	return sdk.LoadSessionResponse{Modes: modes(t.mode), Meta: t.goalMeta()}, nil
}

// open starts a session, or restores it if id is not empty.
func (a *agent) open(id sdk.SessionId, cwd string, servers []sdk.McpServer) (*thread, error) {
	if info, err := os.Stat(cwd); err != nil || !info.IsDir() || !filepath.IsAbs(cwd) {
		return nil, invalid("cwd must be the absolute path of a folder, and %q is not", cwd)
	}
	o, err := a.Wire(cwd)
	if err != nil {
		return nil, invalid("%v", err)
	}
	// A session has one writer. From another workspace the load is refused, and must then cost nothing.
	if old := a.threads[id]; old != nil && old.workspace == o.Settings.Workspace {
		if _, err := journal.Find(o.Settings.Home, string(id)); err != nil {
			// It has stored nothing yet, so it could not be opened again.
			o.Pool.Close()
			return old, nil
		}
		a.drop(old)
	}
	var skipped []string
	o.Resume, o.Replay = string(id), replayed
	o.EditorServers, skipped = mcpServers(servers)
	t, err := newThread(a, o)
	if err != nil {
		o.Pool.Close()
		return nil, err
	}
	t.warnings = slices.Concat(o.Settings.Warnings, skipped)
	a.threads[t.id], a.opened = t, t
	return t, nil
}

func mcpServers(given []sdk.McpServer) (servers map[string]settings.MCPServer, skipped []string) {
	servers = map[string]settings.MCPServer{}
	for i, s := range given {
		switch {
		case s.Stdio != nil:
			env := map[string]string{}
			for _, v := range s.Stdio.Env {
				env[v.Name] = v.Value
			}
			servers[s.Stdio.Name] = settings.MCPServer{Command: s.Stdio.Command, Args: s.Stdio.Args, Env: env}
		case s.Http != nil:
			servers[s.Http.Name] = settings.MCPServer{HTTPURL: s.Http.Url, Headers: headers(s.Http.Headers)}
		case s.Sse != nil:
			servers[s.Sse.Name] = settings.MCPServer{HTTPURL: s.Sse.Url, Headers: headers(s.Sse.Headers), SSE: true}
		default:
			skipped = append(skipped, fmt.Sprintf("The editor's MCP server number %d is left out: qed speaks only stdio, streamable HTTP and SSE.", i+1))
		}
	}
	return servers, skipped
}

func headers(list []sdk.HttpHeader) map[string]string {
	byName := map[string]string{}
	for _, h := range list {
		byName[h.Name] = h.Value
	}
	return byName
}

func (a *agent) drop(t *thread) {
	delete(a.threads, t.id)
	t.close()
}

// inThread runs act on an open session.
func (a *agent) inThread(id sdk.SessionId, act func(*thread) (any, error)) (any, error) {
	if t := a.threads[id]; t != nil {
		return act(t)
	}
	return nil, invalid("session %q is not open; use session/new or session/load", id)
}

func (a *agent) closeSession(p *sdk.CloseSessionRequest) (any, error) {
	return a.inThread(p.SessionId, func(t *thread) (any, error) {
		a.drop(t)
		return sdk.CloseSessionResponse{}, nil
	})
}

func (a *agent) setMode(p *sdk.SetSessionModeRequest) (any, error) {
	return a.inThread(p.SessionId, func(t *thread) (any, error) {
		mode, err := permit.ParseMode(string(p.ModeId))
		if err != nil {
			return nil, invalid("%v", err)
		}
		if err := t.session.SetMode(mode); err != nil {
			return nil, err
		}
		t.between(t.showMode)
		return sdk.SetSessionModeResponse{}, nil
	})
}

// cancel waits for the work to stop, so that a prompt sent right after it does not keep the cancelled one open.
func (a *agent) cancel(p *sdk.CancelNotification) (any, error) {
	return a.inThread(p.SessionId, func(t *thread) (any, error) {
		if w := t.interrupt(cancelled); w != nil {
			<-w.done
		}
		return nil, nil
	})
}

func (a *agent) prompt(ctx context.Context, p *sdk.PromptRequest, taken func()) (any, error) {
	return a.inThread(p.SessionId, func(t *thread) (any, error) {
		in, err := input(p.Prompt)
		if err != nil {
			return nil, err
		}
		w := t.submit(in)
		taken()
		select {
		case <-w.done:
		case <-ctx.Done():
			t.interrupt(cancelled)
			<-w.done
		}
		return w.response, w.err
	})
}

func modes(current permit.Mode) *sdk.SessionModeState {
	state := &sdk.SessionModeState{CurrentModeId: sdk.SessionModeId(current)}
	for _, mode := range permit.Modes {
		state.AvailableModes = append(state.AvailableModes, sdk.SessionMode{Id: sdk.SessionModeId(mode), Name: string(mode), Description: new("It " + mode.Meaning() + ".")})
	}
	return state
}
