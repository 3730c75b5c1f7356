package worker

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/qed/qed/lua/internal/wire"
)

// doAll does an order's invocations, and reports the end of each.
func (w *worker) doAll(order wire.Order) {
	arguments := make([]any, len(order.Arguments))
	for i, data := range order.Arguments {
		_ = json.Unmarshal(data, &arguments[i]) // It has just been read as JSON, within the order.
	}
	for _, invocation := range order.Invocations {
		r := w.do(invocation, arguments)
		w.report(r)
		if wire.Refuses(invocation.Entry, r.Text, r.Fault != nil) {
			return
		}
	}
}

func (w *worker) do(invocation wire.Invocation, arguments []any) wire.Report {
	s, fault := w.open(invocation)
	if fault != nil {
		return wire.Report{Fault: fault}
	}
	switch invocation.Entry {
	case "":
		meta, fault := s.describe()
		return wire.Report{Meta: meta, Fault: fault}
	case wire.ListTests:
		return s.listTests()
	case wire.Test:
		w.allow(maxCPU)
		return w.runTest(s, invocation.Member)
	}
	w.allow(maxCPU)
	return w.callEntry(s, invocation, arguments)
}

// open loads the invocation's script, or finds it among those that were kept.
func (w *worker) open(invocation wire.Invocation) (*script, *wire.Fault) {
	if invocation.Script == nil {
		s := w.kept[invocation.Path]
		w.threads = []*lua.LState{s.l}
		return s, s.fault
	}
	w.allow(maxLoadCPU)
	s := load(w.newState(), invocation.Path, invocation.Script)
	if invocation.Keep {
		w.kept[invocation.Path] = s
	}
	return s, s.fault
}

// callEntry calls a function of a skill with a ctx and the arguments.
func (w *worker) callEntry(s *script, invocation wire.Invocation, arguments []any) wire.Report {
	l := s.l
	entry, fault := s.entry(invocation, arguments)
	if fault != nil {
		return wire.Report{Fault: fault}
	}
	if s.ctx == nil {
		s.ctx = w.newCtx(l)
		s.ctx.RawSetString("options", optionsTable(l, s.table.RawGetString("options"), s.Options))
	}
	state := stateTable(l, invocation.State)
	before, _ := encodeState(l, state) // It was encoded in this way before it was stored.
	s.ctx.RawSetString("state", state)

	defer l.SetTop(0)
	l.Push(entry)
	l.Push(s.ctx)
	for _, argument := range arguments {
		l.Push(toLua(l, argument))
	}
	if err := l.PCall(1+len(arguments), 2, nil); err != nil {
		return wire.Report{Fault: s.explain(err)}
	}

	first, second := l.Get(-2), l.Get(-1)
	after := before
	var err error
	// A skill that was written before ctx.state existed may use that field for a value of its own.
	if state, isTable := s.ctx.RawGetString("state").(*lua.LTable); isTable {
		if after, err = encodeState(l, state); err != nil {
			return wire.Report{Fault: faultf(s.definition(entry), "ctx.state cannot be kept: %v", err)}
		}
	}
	r := wire.Report{State: changedFields(before, after)}
	if first == lua.LNil && second != lua.LNil && (invocation.Entry == wire.Run || invocation.Entry == wire.Provides) {
		r.Fault = expectedFault(second.String())
	} else if r.Text, err = result(l, invocation.Entry, first, second); err != nil {
		r.Fault = faultf(s.definition(entry), "%s %v", invocation.Entry+strings.TrimSuffix("."+invocation.Member, "."), err)
	}
	return r
}

// entry finds the function that an invocation names.
func (s *script) entry(invocation wire.Invocation, arguments []any) (*lua.LFunction, *wire.Fault) {
	if invocation.Entry == wire.Provides {
		return s.providedFunction(invocation.Member, arguments[0])
	}
	entry, ok := s.table.RawGetString(invocation.Entry).(*lua.LFunction)
	if !ok {
		return nil, faultf(wire.Place{}, "the skill has no %s function", invocation.Entry)
	}
	return entry, nil
}

// result reads what an entry returned. It is strict with a hook that can refuse, where false or "" could mean either answer.
func result(l *lua.LState, entry string, first, second lua.LValue) (string, error) {
	text, isText := first.(lua.LString)
	canRefuse := entry == wire.OnComplete || entry == wire.BeforeTool
	givesContext := entry == wire.OnStart || entry == wire.AfterTool
	switch {
	case first == lua.LNil && second != lua.LNil:
		return "", fmt.Errorf("failed: %.2000s", second.String())
	case first == lua.LNil, entry == wire.OnStop, first == lua.LFalse && givesContext:
		return "", nil
	case !isText && entry == wire.Provides:
		data, err := marshal(l, first, alwaysList)
		if err != nil {
			return "", fmt.Errorf("returned what JSON cannot hold: %w", err)
		}
		return string(data), nil
	case !isText:
		return "", fmt.Errorf("returned a %s; it must return a string or nothing", first.Type())
	case len(text) > maxText:
		return "", errors.New("returned more than the limit of 8 MiB")
	case canRefuse && strings.TrimSpace(string(text)) == "":
		return "", errors.New("returned an empty string; return a reason to refuse, or nothing")
	}
	return string(text), nil
}
