package session

import (
	"context"
	"fmt"
	"strings"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/tool"
)

// runCall lets a message end an automatic turn's wait for a background job, which loses nothing by it.
func (s *Session) runCall(ctx context.Context, j *job, name string, call tool.Call) tool.Result {
	if name != jobTool || j.Kind != goal.AutoTurn && j.Kind != goal.WindDown {
		return call.Run(ctx)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.mu.Lock()
	if j.stopWaiting = cancel; len(s.tasks) > 0 {
		cancel()
	}
	s.mu.Unlock()
	return call.Run(ctx)
}

// mentionJobs needs s.mu. Jobs outlive a turn and a pause, so a person who sees qed at rest must hear of them.
func (s *Session) mentionJobs() {
	n := s.shell.Running()
	if n > 0 && n != s.jobsMentioned && s.options.UI.Permit != nil {
		s.notify(fmt.Sprintf("Background jobs still running: %d. /jobs lists them, and /jobs stop ends them.", n))
	}
	s.jobsMentioned = n
}

func (s *Session) jobsCommand(_ context.Context, args string, _ Input) error {
	commands := s.shell.Alive()
	heading := "Running:"
	switch {
	case args != "" && !strings.EqualFold(args, "stop"):
		return refuse("/jobs takes only stop")
	case len(commands) == 0:
		heading = "Nothing is running in the background."
	case args != "":
		s.shell.StopJobs()
		heading = "Stopped:"
	}
	for _, command := range commands {
		heading += "\n  " + plain.Line(command, 200)
	}
	s.print("%s", heading)
	return nil
}
