package tool

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/shell"
)

const (
	defaultWait = 30 * time.Minute
	mostRunning = 32
	// mostJobs bounds the output that finished jobs hold on to.
	mostJobs = 2 * mostRunning
)

// A backgroundJob is what shell_job and /jobs call a job. It has nothing to do with the jobs of a session.
type backgroundJob struct {
	*shell.Process
	id, command string
	expired     atomic.Int64 // the timeout, once it has run out
}

// Running counts the background jobs that have not ended.
func (s *Shell) Running() int { return len(s.running()) }

// Alive lists the commands that still have a process, as a job or through a trailing "&".
func (s *Shell) Alive() []string { return s.runner.Alive() }

// StopJobs stops the background jobs, and whatever finished commands left running. Their output stays readable.
func (s *Shell) StopJobs() {
	shell.Stop(s.running()...)
	s.runner.StopLeftovers()
}

func (s *Shell) running() (processes []*shell.Process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.jobs {
		if j.Running() {
			processes = append(processes, j.Process)
		}
	}
	return processes
}

func (s *Shell) startJob(ctx context.Context, command, dir string, timeout time.Duration) Result {
	if s.Running() >= mostRunning {
		return failure(fmt.Errorf("%d jobs are running, which is the limit; wait for one or stop one", mostRunning), s.MaxOutput)
	}
	p, err := s.start(ctx, command, dir)
	if err != nil {
		return failure(err, s.MaxOutput)
	}
	// Ids are random, so that one remembered from before a restart does not name a new job.
	j := &backgroundJob{Process: p, id: "job-" + strings.ToLower(rand.Text()[:6]), command: command}
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.jobs, func(j *backgroundJob) bool { return !j.Running() }); i >= 0 && len(s.jobs) >= mostJobs {
		s.jobs = slices.Delete(s.jobs, i, i+1)
	}
	s.jobs = append(s.jobs, j)
	s.timers.Go(func() {
		if await(context.WithoutCancel(ctx), p, timeout) {
			j.expired.Store(int64(timeout))
			shell.Stop(p)
		}
	})
	return Result{Output: "Started " + j.id + " in the background. Its result is not known yet; shell_job waits for it."}
}

type jobArgs struct {
	ID      string `json:"id"`
	Action  string `json:"action" enum:"wait output stop"`
	Timeout int    `json:"timeout,omitempty"`
}

func (s *Shell) job(a jobArgs) (Call, error) {
	if a.Action != "wait" && a.Action != "output" && a.Action != "stop" {
		return Call{}, errors.New("action must be wait, output or stop")
	}
	timeout, err := milliseconds(a.Timeout)
	if err != nil {
		return Call{}, err
	}
	return Call{Action: permit.Action{Kind: permit.Harmless}, Title: a.Action + " " + a.ID, Run: func(ctx context.Context) Result {
		j, err := s.find(a.ID)
		if err != nil {
			return failure(err, s.MaxOutput)
		}
		waited := a.Action == "wait" && j.Running()
		switch a.Action {
		case "wait":
			await(ctx, j.Process, cmp.Or(timeout, defaultWait))
		case "stop":
			shell.Stop(j.Process)
		}
		if j.Running() {
			r := s.printed(j.Process)
			r.Output, r.Waited = noted(r.Output, "%s is still running.", j.id), waited
			return r
		}
		r := s.outcome(j.Process, time.Duration(j.expired.Load()))
		r.Command, r.Ended, r.Waited = j.command, j.Exit().At, waited
		r.IsError = r.IsError && a.Action != "stop"
		return r
	}}, nil
}

// find also knows the newest job as "last", for scripts that cannot read an id from an earlier result.
func (s *Shell) find(id string) (*backgroundJob, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var known []string
	for _, j := range slices.Backward(s.jobs) {
		if j.id == id || id == "last" {
			return j, nil
		}
		known = append(known, j.id)
	}
	return nil, fmt.Errorf("there is no job %q; jobs do not survive a restart, so run the command again. Known jobs: %s",
		plain.Line(id, 40), cmp.Or(strings.Join(known, ", "), "none"))
}
