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

return {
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
    t.lacks(run.output, "tests-ran found")
  end,
}
