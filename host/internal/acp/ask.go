package acp

import (
	"context"
	"errors"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/session"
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
		return "", session.ErrUnattended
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

func (t *thread) permit(ctx context.Context, p session.Permission) (session.Consent, error) {
	var id sdk.ToolCallId
	t.between(func() { id = t.calls[callKey{p.Call.By, p.Call.ID}] })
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
	if errors.Is(err, session.ErrUnattended) {
		t.between(func() {
			t.remark("The editor could not ask for permission. An allow rule or another /approval-mode lets the call run.")
		})
	}
	if err != nil || chosen == sdk.PermissionOptionKindRejectOnce {
		return session.Refuse, err
	}
	t.send(sdk.UpdateToolCall(id, sdk.WithUpdateStatus(sdk.ToolCallStatusInProgress)))
	if chosen == sdk.PermissionOptionKindAllowAlways {
		return session.AllowAlways, nil
	}
	return session.AllowOnce, nil
}

// approve makes up a call, because a permission request must be about one and a skill's proposal has none.
func (t *thread) approve(ctx context.Context, card goal.Card) (bool, error) {
	const question = "Set this Goal and start on it?"
	id, content := newCallID(), []sdk.ToolCallContent{text(cardText(card))}
	t.between(func() {
		t.send(sdk.StartToolCall(id, question, sdk.WithStartKind(sdk.ToolKindOther), sdk.WithStartStatus(sdk.ToolCallStatusPending), sdk.WithStartContent(content)))
	})
	chosen, err := t.choose(ctx, sdk.ToolCallUpdate{ToolCallId: id, Title: sdk.PatchSet(question), Content: sdk.PatchSet(content)},
		option(sdk.PermissionOptionKindAllowOnce, "Set the Goal"), option(sdk.PermissionOptionKindRejectOnce, "Decline"))
	yes, status := chosen == sdk.PermissionOptionKindAllowOnce, sdk.ToolCallStatusFailed
	if yes {
		status = sdk.ToolCallStatusCompleted
	}
	t.send(sdk.UpdateToolCall(id, sdk.WithUpdateStatus(status)))
	return yes, err
}
