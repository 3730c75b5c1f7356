package tool

import (
	"fmt"
	"strings"
	"testing"
)

func nestedTool() Tool {
	type item struct {
		Label string `json:"label"`
		On    bool   `json:"on,omitempty"`
	}
	type all struct {
		N     int      `json:"n,omitempty"`
		S     string   `json:"s,omitempty"`
		List  []string `json:"list,omitempty"`
		Items []item   `json:"items,omitempty"`
	}
	return Define("t", "", func(a all) (Call, error) { return Call{Title: fmt.Sprint(a)}, nil })
}

func TestArgumentsAreConvertedWhereNothingIsLost(t *testing.T) {
	for raw, want := range map[string]string{
		`{"n":"40"}`:                             "{40  [] []}",
		`{"n":60000.0}`:                          "{60000  [] []}",
		`{"n":" 6e4 "}`:                          "{60000  [] []}",
		`{"s":1.10, "n":null}`:                   "{0 1.10 [] []}",
		`{"s":" 40 "}`:                           "{0  40  [] []}",
		`{"list":"[\"a\",\"b\"]"}`:               "{0  [a b] []}",
		`{"list":"e1"}`:                          "{0  [e1] []}",
		`{"list":{}}`:                            "{0  [] []}",
		`{"items":[{"label":7,"on":"True"}]}`:    "{0  [] [{7 true}]}",
		`{"items":"[{\"label\":\"a\"}]"}`:        "{0  [] [{a false}]}",
		`{"n":"4.5"}`:                            `"n" must be of type integer`,
		`{"list":"[\"a\","}`:                     `"list" must be of type array`,
		`{"items":[{"label":"a","colour":"b"}]}`: `items[0] has no argument "colour"`,
	} {
		call, err := nestedTool().Prepare([]byte(raw))
		if call.Title != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gives %q, %v; want %q", raw, call.Title, err, want)
		}
	}
}

func FuzzArguments(f *testing.F) {
	f.Add(`{"n":"40","s":1,"list":"a","items":"[{\"label\":1,\"on\":\"true\"}]"}`)
	f.Add(`{"items":[null,{"label":"a","label":"b"}],"list":[null]}`)
	tool := nestedTool()
	f.Fuzz(func(t *testing.T, raw string) {
		if call, err := tool.Prepare([]byte(raw)); (err == nil) == (call.Title == "") {
			t.Errorf("%q gives %q and %v", raw, call.Title, err)
		}
	})
}

func TestACommandsTitleSaysWhereAndHowItRuns(t *testing.T) {
	b := newBench(t, nil)
	for want, a := range map[string]args{
		"ls":                                  {"directory": b.dir},
		"[in web] ls":                         {"directory": "web"},
		"[in /no/such, in the background] ls": {"directory": "/no/such", "is_background": true},
	} {
		a["command"] = "ls"
		if got := b.prepare(ShellName, a).Title; got != want {
			t.Errorf("%v has the title %q, want %q", a, got, want)
		}
	}
}
