package event

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/tool"
)

func TestEventsComeBackFromJSONAsTheyWere(t *testing.T) {
	call := ToolStarted{ID: "a", Name: "edit", Title: "f", Args: json.RawMessage(`{"x":1}`), By: BySkill}
	sent := List{
		Earlier{Events: List{Said{Input: 1, Text: "<b>", Queued: true}}, To: 1},
		ToolEnded{ToolStarted: call, Result: tool.Result{Output: "o", ExitCode: new(2)}, Took: time.Second},
		Dialog{ID: "d", Permission: &Permission{Call: call, Always: []string{"Edit(f)"}}},
		GoalChanged{Goal: &goal.Goal{ID: "g", Status: goal.Paused}, Card: &goal.Card{Heading: "h"}},
		DialogClosed{},
	}
	data, err := json.Marshal(sent)
	var got List
	if err != nil || json.Unmarshal(data, &got) != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("got %#v from %s (%v)", got, data, err)
	}
}

func TestAnEventOfALaterReleaseIsLeftOut(t *testing.T) {
	var got List
	err := json.Unmarshal([]byte(`[{"later":{"x":1}},{"notice":{"Text":"n"}}]`), &got)
	if err != nil || !reflect.DeepEqual(got, List{Notice{"n"}}) {
		t.Errorf("got %#v, %v", got, err)
	}
}
