package batch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/goalfile"
	"github.com/qed/qed/host/internal/worktree"
)

// A Job is one Goal file.
type Job struct {
	// File is as the user typed it.
	File string
	// Name is its worktree's.
	Name string
	Line goal.Line

	// path is absolute, and saved is when the file was last written.
	path  string
	saved time.Time
	// release ends this process's claim on the job. It is nil while another batch has it.
	release func()
}

// Read reads every file and reports all that is wrong with them. admit adds the caller's own objections to a Goal.
func Read(files []string, admit func(*Job) error) (jobs []*Job, err error) {
	var problems []error
	// Some file systems take two names that differ only in case for one.
	named := map[string]*Job{}
	for _, file := range files {
		job, err := readJob(file)
		if err != nil {
			problems = append(problems, err)
			continue
		}
		switch other := named[strings.ToLower(job.Name)]; {
		case other == nil:
			named[strings.ToLower(job.Name)] = job
			jobs = append(jobs, job)
			if err := admit(job); err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", file, err))
			}
		case other.path != job.path:
			problems = append(problems, fmt.Errorf("%s: its worktree would be named %s, as is that of %s; rename one of them", file, job.Name, other.File))
		}
	}
	return jobs, errors.Join(problems...)
}

func readJob(file string) (job *Job, err error) {
	base := filepath.Base(file)
	job = &Job{File: file, Name: worktree.NameFor(strings.TrimSuffix(base, filepath.Ext(base)))}
	if job.Name == "" {
		return nil, fmt.Errorf("%s: a worktree is named after its file, and this name has no letter or digit", file)
	}
	if job.Line, err = goalfile.Read(file); err != nil {
		return nil, err
	}
	if info, err := os.Stat(file); err == nil {
		job.saved = info.ModTime()
	}
	job.path, err = filepath.Abs(file)
	return job, err
}
