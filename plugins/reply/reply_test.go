package reply

import (
	"encoding/json"
	"strings"
	"testing"
)

const yes, no = `{"decision":"accept"}`, `{"decision":"reject"}`

var replies = map[string]string{
	"```json\n" + no + "\n```":                               no,
	"First " + yes + ", but then " + no + ".":                no,
	"func f() { return }\n" + no + " {sic}":                  no,
	`{"a":` + yes + `}`:                                      `{"a":` + yes + `}`,
	`{"a":"</think> <think> }"}`:                             `{"a":"</think> <think> }"}`,
	"It strips `<think>` well. " + no:                        no,
	"<think>" + yes + "</think>" + no:                        no,
	no + "\n<think>" + yes + "</think>":                      no,
	no + " <THINKING>or " + yes:                              no,
	`<think>{"draft</think>` + no:                            no,
	"begun by the template " + yes + "</think>" + no:         no,
	`The form is {"decision": ...}. ` + no:                   no,
	"begun by the template " + yes + "</think>Not sure.":     "",
	"<think>" + yes:                                          "",
	yes + ` {"decision":"rej`:                                "",
	`{"decision":"reject",,"quote":` + yes + `}`:             "",
	`{"decision":"reject","reason":"saw` + "\n" + yes + `"}`: "",
	"no object": "",
}

func lastOutsideReasoning(text string) json.RawMessage {
	object, _ := LastObject(WithoutReasoning(text))
	return object
}

func TestTheAnswerIsTheLastObjectOutsideReasoning(t *testing.T) {
	for text, want := range replies {
		if got := lastOutsideReasoning(text); string(got) != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

// hostile makes texts that each would take minutes to read in quadratic time.
func hostile(size int) map[string]string {
	texts := map[string]string{}
	for _, unit := range []string{"{", "{x", `{"`, `{"a":`, `{"a":[`, `{"a"x}`, "{ ", "<think>", "</think>", "`<think>"} {
		texts[unit] = strings.Repeat(unit, size/2/len(unit)) + strings.Repeat(" ", size/2)
	}
	return texts
}

func TestHostileTextHoldsNoObject(t *testing.T) {
	for unit, text := range hostile(1 << 19) {
		if got := lastOutsideReasoning(text); got != nil {
			t.Errorf("many of %q give %.40q", unit, got)
		}
	}
}

func BenchmarkHostileText(b *testing.B) {
	for name, size := range map[string]int{"256KiB": 1 << 18, "4MiB": 1 << 22} {
		texts := hostile(size)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(size * len(texts)))
			for b.Loop() {
				for _, text := range texts {
					lastOutsideReasoning(text)
				}
			}
		})
	}
}

func FuzzLastObject(f *testing.F) {
	for text := range replies {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := lastOutsideReasoning(text); got != nil && (got[0] != '{' || !json.Valid(got)) {
			t.Fatalf("%q gives %q", text, got)
		}
	})
}
