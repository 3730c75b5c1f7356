package acp

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/person"
	"github.com/qed/qed/host/internal/plain"
)

func option(kind sdk.PermissionOptionKind, name string) sdk.PermissionOption {
	return sdk.PermissionOption{OptionId: sdk.PermissionOptionId(kind), Kind: kind, Name: name}
}

// choose returns the kind of the chosen option. An answer that was not on offer is a rejection.
func (t *thread) choose(ctx context.Context, call sdk.ToolCallUpdate, options ...sdk.PermissionOption) (sdk.PermissionOptionKind, error) {
	response, err := sdk.SendRequest[sdk.RequestPermissionResponse](t.agent.conn, ctx, sdk.ClientMethodSessionRequestPermission,
		sdk.RequestPermissionRequest{SessionId: t.id, ToolCall: call, Options: options})
	switch fault, _ := errors.AsType[*sdk.RequestError](err); {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err != nil:
		// No capability tells beforehand whether a client can ask.
		if fault != nil && fault.Code == methodNotFound {
			t.agent.cannotAsk.Store(true)
		}
		return "", person.ErrUnattended
	case response.Outcome.Selected == nil:
		// The session/cancel that goes with this outcome may come after it, and too late to save a model call.
		t.interrupt(cancelled)
		return "", context.Canceled
	}
	chosen := sdk.PermissionOptionKind(response.Outcome.Selected.OptionId)
	if !slices.ContainsFunc(options, func(o sdk.PermissionOption) bool { return o.Kind == chosen }) {
		chosen = sdk.PermissionOptionKindRejectOnce
	}
	return chosen, nil
}

// ask puts a dialog to the client. The request waits on a goroutine of its own, which stopAsking waits for,
// so that the client hears how the request ended before it hears what followed from that.
func (t *thread) ask(d event.Dialog) {
	ctx, cancel := context.WithCancel(context.Background())
	request := func() (event.Consent, error) { return t.approve(ctx, *d.Proposal) }
	if p := d.Permission; p != nil {
		id := t.calls[callKey{p.Call.By, p.Call.ID}]
		request = func() (event.Consent, error) { return t.permit(ctx, id, *p) }
	}
	var asking sync.WaitGroup
	asking.Go(func() {
		consent, err := request()
		// It fails only if the dialog has been withdrawn.
		_ = t.session.Answer(event.Answer{Dialog: d.ID, Consent: consent, Unattended: errors.Is(err, person.ErrUnattended)})
	})
	t.stopAsking = func() {
		cancel()
		asking.Wait()
	}
}

func (t *thread) permit(ctx context.Context, id sdk.ToolCallId, p event.Permission) (event.Consent, error) {
	// A title is one short line, and the user must see all that they allow.
	content := []sdk.ToolCallContent{text(escaped("qed asks because " + p.Reason + "."))}
	switch {
	case p.Diff != "":
		content = append(content, hunks(t.file(p.Call), p.Diff)...)
	case p.Call.Kind == permit.Remote:
		content = append(content, text(fenced("json", plain.Safe(string(p.Call.Args)))))
	default:
		content = append(content, text(fenced("", plain.Safe(p.Call.Title))))
	}
	options := []sdk.PermissionOption{option(sdk.PermissionOptionKindAllowOnce, "Allow")}
	if len(p.Always) > 0 {
		options = append(options, option(sdk.PermissionOptionKindAllowAlways, "Always allow "+plain.Safe(strings.Join(p.Always, ", "))))
	}
	chosen, err := t.choose(ctx, sdk.ToolCallUpdate{
		ToolCallId: id, Title: sdk.PatchSet(title(p.Call)), Kind: sdk.PatchSet(kind(p.Call)), RawInput: sdk.PatchSet(p.Call.Args),
		Status: sdk.PatchSet(sdk.ToolCallStatusPending), Content: sdk.PatchSet(content),
	}, append(options, option(sdk.PermissionOptionKindRejectOnce, "Reject"))...)
	if errors.Is(err, person.ErrUnattended) {
		t.send(paragraph("> The editor could not ask for permission. An allow rule or another /approval-mode lets the call run."))
	}
	if err != nil || chosen == sdk.PermissionOptionKindRejectOnce {
		return event.Refuse, err
	}
	t.send(sdk.UpdateToolCall(id, sdk.WithUpdateStatus(sdk.ToolCallStatusInProgress)))
	if chosen == sdk.PermissionOptionKindAllowAlways {
		return event.AllowAlways, nil
	}
	return event.AllowOnce, nil
}

// approve makes up a call, because a permission request must be about one and a skill's proposal has none.
func (t *thread) approve(ctx context.Context, card goal.Card) (event.Consent, error) {
	const question = "Set this Goal and start on it?"
	id, content := newCallID(), []sdk.ToolCallContent{text(cardText(card))}
	t.send(sdk.StartToolCall(id, question, sdk.WithStartKind(sdk.ToolKindOther), sdk.WithStartStatus(sdk.ToolCallStatusPending), sdk.WithStartContent(content)))
	chosen, err := t.choose(ctx, sdk.ToolCallUpdate{ToolCallId: id, Title: sdk.PatchSet(question), Content: sdk.PatchSet(content)},
		option(sdk.PermissionOptionKindAllowOnce, "Set the Goal"), option(sdk.PermissionOptionKindRejectOnce, "Decline"))
	consent, status := event.Refuse, sdk.ToolCallStatusFailed
	if chosen == sdk.PermissionOptionKindAllowOnce {
		consent, status = event.AllowOnce, sdk.ToolCallStatusCompleted
	}
	t.send(sdk.UpdateToolCall(id, sdk.WithUpdateStatus(status)))
	return consent, err
}
