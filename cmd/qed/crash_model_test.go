package main_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

// The Goal of the crash test is ten tasks of one command each. The worker proposes after the third, which the check
// rejects, after the seventh, which the verifier rejects, and after the last. It ends a turn after the fifth and ninth.
const (
	crashTasks = 10
	crashGoal  = "/goal --check 'sh ./work check; test -e task5' Do the ten tasks."

	// In a window this small, the tasks' output calls for a checkpoint and a compaction.
	crashSettings = `{"model": {"contextWindow": 8000}}`

	// The script tells the test that it runs, and waits for its word.
	crashWork = `echo "$1 $2" >&3
read -r word <&4
if [ "$1" = command ]; then
	printf 'finished task %s\n%03000d\n' "$3" 0
	: >"task$3"
fi
`
	tasksMissing = "Some tasks have no evidence."
)

var finishedTask = regexp.MustCompile(`finished task (\d+)`)

// finishedIn lists the tasks that text shows as finished, in order.
func finishedIn(text []byte) (tasks []int) {
	for _, match := range finishedTask.FindAllSubmatch(text, -1) {
		n, _ := strconv.Atoi(string(match[1]))
		tasks = append(tasks, n)
	}
	slices.Sort(tasks)
	return slices.Compact(tasks)
}

func notesOn(tasks []int) string {
	notes := "So far:"
	for _, n := range tasks {
		notes += fmt.Sprintf(" finished task %d.", n)
	}
	return notes
}

// answer takes all that it knows of the Goal from the request, so that whatever a crash loses is missed.
// Only the numbers of calls go on counting, which lets a command say which call it came from.
func (c *crash) answer(kind mock.Kind, body []byte) (phase, delta) {
	var request mock.Request
	if err := json.Unmarshal(body, &request); err != nil {
		c.t.Error(err)
		return inStep, nil
	}
	finished := finishedIn(body)
	switch kind {
	case mock.Compaction:
		return inCompaction, says(notesOn(finished))
	case mock.Checkpointer:
		return inCheckpoint, claims(notesOn(finished), string(firstEvidence.FindSubmatch(body)[1]))
	case mock.Verifier:
		if len(finished) < crashTasks {
			return inRejection, decides("reject", tasksMissing)
		}
		return inVerdict, decides("accept", "Every task has evidence.")
	}

	open := 0
	for _, m := range request.Messages {
		if m.Role == "tool" {
			open--
		}
		open += len(m.Calls)
	}
	done := len(finished)
	if open != 0 || done > 0 && finished[done-1] != done {
		c.t.Errorf("a request has %d calls without a result, and shows the tasks %v", open, finished)
	}
	c.calls++
	last := request.Messages[len(request.Messages)-1]
	switch {
	case done == 3 && !bytes.Contains(body, []byte("failed with exit code 1 (e")), // The baseline's result has a b id.
		done == 7 && !bytes.Contains(body, []byte(tasksMissing)),
		done == crashTasks:
		return inStep, proposes(c.calls)
	case (done == 5 || done == 9) && last.Role == "tool" && strings.Contains(last.Content, "finished"):
		return inStep, says("That will do for one turn.")
	}
	// With a second command on the line, the script is a grandchild of the host, which no parent's death takes along.
	command := fmt.Sprintf("sh ./work command call%05d %d; true", c.calls, done+1)
	return inStep, callsTool(c.calls, "run_shell_command", map[string]any{"command": command})
}
