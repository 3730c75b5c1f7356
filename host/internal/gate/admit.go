package gate

import (
	"context"
	"fmt"
	"strings"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/tool"
)

// deny tells both the user and the model why, and the model alone what to do instead.
func deny(why string, advice ...string) error {
	return tool.Refusal{ForModel: strings.Join(append([]string{why}, advice...), " "), ForPerson: why}
}

// usersOwn reports whether the user wrote the calls, who then need not be asked about them.
func (c Caller) usersOwn() bool {
	return c.By == event.ByUser || c.By == event.ByCheck || c.By == event.BySetup
}

// admit returns nil if the call may run, asking the user if need be. Its error is a [tool.Refusal] if the call is
// denied, and otherwise says why an edit would fail anyway.
func (c Caller) admit(ctx context.Context, started event.ToolStarted, call tool.Call) error {
	// No rule covers the user's own !CMD. A check has been through Workdir.AdmitCheck, since a denied one must
	// leave the proposal unjudged rather than fail.
	if c.usersOwn() && call.Action.Kind == permit.Command {
		return nil
	}
	if err := c.guardProtected(call.Action); err != nil {
		return err
	}
	policy := c.Job.Dir.Policy()
	decision := policy.Decide(call.Action)
	// Calls that run side by side ask one at a time, and an earlier answer of "always" may spare this question.
	if decision.Verdict == permit.Ask {
		c.Job.Asking.Lock()
		defer c.Job.Asking.Unlock()
		policy = c.Job.Dir.Policy()
		decision = policy.Decide(call.Action)
	}
	switch {
	case decision.Verdict == permit.Deny:
		return deny("Denied: " + decision.Reason + ".")
	case decision.Verdict == permit.Allow, c.usersOwn():
		return nil
	case !c.Job.Person.CanPermit:
		return deny(fmt.Sprintf("Denied: %s, and nobody is here to ask; %s.", decision.Reason, decision.WayOut))
	}

	permission := event.Permission{Call: started, Reason: decision.Reason, Always: decision.Always}
	if call.Preview != nil {
		var wouldFail error
		permission.Diff, wouldFail = call.Preview(ctx)
		// Why an edit would fail tells of the file, so the model may hear it unasked only if it may read the file.
		reading := call.Action
		reading.Tool, reading.Kind = "read_file", permit.Read
		if wouldFail != nil && policy.Decide(reading).Verdict == permit.Allow {
			return wouldFail
		}
	}
	if err := c.ask(ctx, permission); err != nil {
		return err
	}
	// The user may have changed the mode, or set a Goal, while the question waited.
	if now := c.Job.Dir.Policy().Decide(call.Action); now.Verdict == permit.Deny {
		return deny("Denied: " + now.Reason + ".")
	}
	return c.guardProtected(call.Action)
}

func (c Caller) ask(ctx context.Context, permission event.Permission) error {
	consent, err := c.Job.Person.Permit(ctx, permission)
	switch {
	case err != nil:
		return deny("Not run: the question to the user was cancelled.")
	case consent == event.AllowAlways:
		c.Job.Ledger.Fail(0, c.Job.Project.AlwaysAllow(permission.Always))
	case consent != event.AllowOnce:
		return deny("Denied by the user.", "Do not try it another way; ask what they want, or do something else.")
	}
	return nil
}

// guardProtected holds while the Goal is stopped too, since a change made then would count once it resumed.
func (c Caller) guardProtected(a permit.Action) error {
	if a.Kind != permit.Edit {
		return nil
	}
	view, dir := c.Job.Ledger.View(), c.Job.Dir.Path
	g, b := view.State.Goal, view.Baseline
	if !g.IsUnfinished() || b == nil {
		return nil
	}
	if b.Protected.Covers(dir, a.Named) || b.Protected.Covers(dir, a.Path) {
		why := "Denied: the Goal protects this path (" + strings.Join(g.Protect, ", ") + ")."
		c.Job.NotifyOnce("The model may not edit a protected file. To allow that, give /goal edit the --protect globs that should stay, or --protect '' for none.")
		return deny(why, `Meet the objective without changing it. If that cannot be done, or the user has asked for this change, propose "blocked":`,
			"only the user can lift the protection, with /goal edit --protect.")
	}
	return nil
}
