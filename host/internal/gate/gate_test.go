package gate

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/job"
	"github.com/qed/qed/host/internal/ledger"
	"github.com/qed/qed/host/internal/person"
	"github.com/qed/qed/host/internal/project"
	"github.com/qed/qed/host/internal/tool"
	"github.com/qed/qed/host/internal/workdir"
	"github.com/qed/qed/settings"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// jobElsewhere is a job whose place of work is another directory than its project's.
func jobElsewhere(t *testing.T, mode string) *job.Job {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("QED_HOME", t.TempDir())
	t.Setenv("QED_SYSTEM_SETTINGS", "")
	s, err := settings.Load(settings.Options{Workspace: t.TempDir(), ApprovalMode: mode})
	must(t, err)
	p, _, err := project.Open(project.Options{Settings: s})
	must(t, err)
	l, err := ledger.Open(ledger.Options{Home: s.Home, Workspace: s.Workspace})
	must(t, err)
	t.Cleanup(l.Close)
	dir := workdir.Open(p, tool.Resolve(t.TempDir()), l.State, l.Mask)
	t.Cleanup(dir.Close)
	return &job.Job{Parts: job.Parts{Project: p, Dir: dir, Ledger: l, Person: person.New(person.Abilities{}, l.Show)}, Memory: new(job.Memory)}
}

func TestAToolThatDeclaresNothingIsTrustedLeast(t *testing.T) {
	for mode, allowed := range map[string]bool{"plan": false, "default": false, "auto-edit": false, "yolo": true} {
		ran := false
		bare := tool.Define("bare", "", func(struct{}) (tool.Call, error) {
			return tool.Call{Run: func(context.Context) tool.Result { ran = true; return tool.Result{} }}, nil
		})
		r, err := Caller{Job: jobElsewhere(t, mode), Tools: []tool.Tool{bare}}.Call(t.Context(), NewCall("bare", struct{}{}))
		must(t, err)
		if ran != allowed || r.Denied == allowed || r.proof != "" || r.EndsTurn {
			t.Errorf("in %s mode: ran %v, result %+v", mode, ran, r)
		}
	}
}

func TestAPlaceOfWorkMayBeAnyDirectory(t *testing.T) {
	j := jobElsewhere(t, "auto-edit")
	model := Caller{Job: j, Tools: j.Dir.Tools()}
	for path, denied := range map[string]bool{"here.txt": false, filepath.Join(j.Config().Workspace, "there.txt"): true} {
		r, err := model.Call(t.Context(), NewCall("write_file", map[string]string{"file_path": path, "content": "x"}))
		if err != nil || r.Denied != denied {
			t.Errorf("writing %s: %v, %+v", path, err, r)
		}
	}
	_, err := RunCommand(t.Context(), j, event.ByCheck, j.Dir.CheckTool(), "cp here.txt copy.txt")
	must(t, err)
	_, err = os.Stat(filepath.Join(j.Dir.Path, "copy.txt"))
	must(t, err)
}
