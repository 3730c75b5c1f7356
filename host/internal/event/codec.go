package event

import (
	"encoding/json"
	"reflect"

	"github.com/qed/qed/host/internal/plain"
)

// types names every event. The names are part of the journal's format.
var types = map[string]Event{
	"earlier": Earlier{}, "said": Said{}, "taken": Taken{}, "returned": Returned{}, "idle": Idle{},
	"text": Text{}, "waiting": Waiting{}, "step": Step{}, "toolStarted": ToolStarted{}, "toolEnded": ToolEnded{},
	"goalChanged": GoalChanged{}, "output": Output{}, "notice": Notice{}, "failed": Failed{},
	"dialog": Dialog{}, "dialogClosed": DialogClosed{}, "switch": Switch{},
}

// A List is events that can be written as JSON and read back: each as {"NAME": {…}}.
type List []Event

// MarshalJSON names each event's type.
func (l List) MarshalJSON() ([]byte, error) {
	named := make([]map[string]Event, len(l))
	for i, e := range l {
		for name, example := range types {
			if reflect.TypeOf(example) == reflect.TypeOf(e) {
				named[i] = map[string]Event{name: e}
			}
		}
	}
	return plain.JSON(named), nil
}

// UnmarshalJSON leaves out events that only a later qed knows.
func (l *List) UnmarshalJSON(data []byte) error {
	var named []map[string]json.RawMessage
	if err := json.Unmarshal(data, &named); err != nil {
		return err
	}
	for _, one := range named {
		for name, fields := range one {
			if types[name] == nil {
				continue
			}
			e := reflect.New(reflect.TypeOf(types[name]))
			if err := json.Unmarshal(fields, e.Interface()); err != nil {
				return err
			}
			*l = append(*l, e.Elem().Interface())
		}
	}
	return nil
}
