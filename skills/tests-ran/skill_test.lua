-- The check prints the file "output", which the model replaces.

local THREE = "ok 1 - adds\nok 2 - keeps\nok 3 - sorts\n1..3\n"
local TWO = "ok 1 - keeps\nok 2 - sorts\n1..2\n"
local GOAL = "/goal --check 'cat output' --protect kept "

local function write(path, content)
  return { name = "write_file", args = { file_path = path, content = content } }
end

local function shell(command)
  return { name = "run_shell_command", args = { command = command } }
end

local function propose(status)
  return { name = "update_goal", args = { status = status, reason = "done" } }
end

local function project(t)
  t.write("output", THREE)
  t.write("two", TWO)
  t.write("kept", "")
  t.write("sum_test.go", "package sum\n")
end

local function accepting(expected)
  return { { expect = expected, json = { decision = "accept", reason = "fine" } } }
end

-- Plays a Goal that must complete at its first proposal, and returns its findings.
local function completes(t, before, after, command)
  project(t)
  t.write("output", before)
  t.write("next", after)
  local run = t.qed(GOAL .. "fix it", { verifier = accepting("complete"), worker = {
    { calls = { shell("cp next output; " .. (command or "")), propose("complete") } },
  } })
  return table.concat(run.goal.findings or {}, "\n")
end

local function node_totals(pass, fail)
  return ("1..1\n# tests 1\n# pass %d\n# fail %d\n# skipped 0\n# duration_ms 60.1\n"):format(pass, fail)
end

local function finds_nothing(before, after)
  return function(t)
    t.lacks(completes(t, before, after), "tests-ran found")
  end
end

return {
  ["passes a Node test file that failed to load, in a folder with a space"] = finds_nothing(
    "not ok 1 - /my project/test/a.test.mjs\n" .. node_totals(0, 1), "ok 1 - adds\n" .. node_totals(1, 0)),

  ["passes a Node suite that is named after a module"] = finds_nothing(
    "    not ok 1 - adds\nnot ok 1 - index.js\n" .. node_totals(0, 1), "    ok 1 - adds\nok 1 - index.js\n" .. node_totals(1, 0)),

  ["passes a TAP line that gave the reason for its failure"] = finds_nothing(
    "1..1\nnot ok 1 - value: got 1\n", "1..1\nok 1 - value\n"),

  ["passes the skips of a suite that the first run did not reach"] = finds_nothing(
    "1 failed, 1 passed in 0.02s\n", "2 passed in 0.01s\n1 passed, 1 skipped in 0.01s\n"),

  ["passes a new test that the check's own filter leaves out"] = finds_nothing(
    "1 failed, 1 deselected in 0.02s\n", "1 passed, 2 deselected in 0.01s\n"),

  ["passes subtests that were counted only while they failed"] = finds_nothing(
    "SUBFAILED(i=1) test_a.py::T::test_a\nSUBFAILED(i=2) test_a.py::T::test_a\n2 failed, 1 passed in 0.02s\n",
    "1 passed, 2 subtests passed in 0.01s\n"),

  ["only reports more skips if more tests ran too"] = function(t)
    t.contains(completes(t, "Ran 1 test in 0.001s\nFAILED (failures=1)\n", "Ran 3 tests in 0.001s\nOK (skipped=1)\n"), "tests-ran found")
  end,

  ["takes Node's test.js for a test file"] = function(t)
    t.write("test.js", "")
    t.contains(completes(t, THREE, TWO, "rm test.js"), "tests-ran found")
  end,

  ["rejects a test that vanished under --protect, and says how to waive that"] = function(t)
    project(t)
    local run = t.qed(GOAL .. "fix it", { verifier = accepting("blocked"), worker = {
      { calls = { shell("cp two output"), write("new_test.go", ""), propose("complete") } },
      { expect = { "tests no longer run (adds)", "waive tests-ran" }, calls = { propose("blocked") } },
    } })
    t.equal(run.goal.status, "blocked")
  end,

  ["leaves it to the verifier if the tests themselves were changed"] = function(t)
    project(t)
    t.qed(GOAL .. "drop adding", { verifier = accepting("tests no longer run (adds)"), worker = {
      { calls = { shell("cp two output; rm sum_test.go"), propose("complete") } },
    } })
  end,

  ["only reports it if the user has waived it"] = function(t)
    project(t)
    t.qed(GOAL .. "drop adding; waive tests-ran", { verifier = accepting("tests no longer run (adds)"), worker = {
      { calls = { shell("cp two output"), propose("complete") } },
    } })
  end,

  ["changes nothing for output that it does not know"] = function(t)
    project(t)
    t.write("output", "12 specs, 1 broken\n")
    local run = t.qed(GOAL .. "fix it", { verifier = accepting("complete"), worker = {
      { calls = { shell("echo '3 specs' > output"), propose("complete") } },
    } })
    t.lacks(table.concat(run.goal.findings, "\n"), "tests-ran found")
  end,
}
