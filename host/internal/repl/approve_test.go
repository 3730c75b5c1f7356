package repl

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/repl/ptytest"
)

const poseVariable = "POSE_APPROVAL"

// poseApproval is a program that calls the dialog as a session would, and prints the answer.
func poseApproval() {
	r, err := start()
	if err != nil {
		panic(err)
	}
	ctx, done := context.WithCancel(context.Background())
	var approved bool
	go func() {
		defer done()
		approved, _ = r.approve(ctx, (&goal.Goal{Status: goal.Active, Objective: "paint it", Checks: []string{"make look"}}).Card())
	}()
	for r.working(); r.ended == nil; {
		r.step(ctx)
	}
	r.close(ctx)
	r.stop()
	fmt.Println(approved)
}

func TestA2ApprovalShowsTheGoalAndHasNoAlways(t *testing.T) {
	t.Parallel()
	cmd := exec.Command(os.Args[0])
	cmd.Env = []string{poseVariable + "=1", "TERM=xterm"}
	s := ptytest.Start(t, cmd, 80)
	s.Wait(`(?s)Set this Goal\?.*paint it.*make look.*` + armed)
	s.Count(`lways`, 0)
	s.Type("y")
	s.Exit(0)
	s.Wait(`^true$`)
}
