package worker

import (
	"testing"

	lua "github.com/yuin/gopher-lua"
)

// The bundled skill tests-ran reads whatever a check prints, and an error in doing so would pause the Goal.
func FuzzTestRunnerOutput(f *testing.F) {
	for _, seed := range []string{
		"=== RUN   TestA\n--- SKIP: TestA (0.00s)\nFAIL\tsum [build failed]\nok  \tlex\t0.1s [no tests to run]\n?   \tcmd\t[no test files]",
		`{"Action":"pass","Package":"sum","Test":"TestA"}` + "\n" + `{"Action":"fail","Package":"sum"}`,
		"a.py::test_a PASSED [ 50%]\n\x1b[31m== 1 failed, 2 passed, 1 deselected in 0.1s ==\r\n",
		"test_a (a.A) ... skipped 'later'\nRan 2 tests in 0.1s\n\nFAILED (errors=1, skipped=1)",
		"ok 1 - a # SKIP\nnot ok 2 - b\n1..2",
		"✔ a (1.2ms)\nℹ tests 2\nℹ pass 1\nℹ skipped 1\nℹ duration_ms 3",
		"  ○ skipped a\nTests:       1 skipped, 1 passed, 2 total\n      Tests  1 failed | 1 passed (2)",
		"test a ... ignored\ntest result: ok. 1 passed; 0 failed; 1 ignored; 0 measured; 2 filtered out",
	} {
		f.Add(seed)
	}
	l := lua.NewState()
	f.Cleanup(l.Close)
	if err := l.DoFile("../../../skills/tests-ran/runners.lua"); err != nil {
		f.Fatal(err)
	}
	read := lua.P{Fn: l.Get(-1), Protect: true}
	f.Fuzz(func(t *testing.T, output string) {
		if err := l.CallByParam(read, lua.LString(output)); err != nil {
			t.Fatal(err)
		}
	})
}
