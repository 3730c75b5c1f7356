-- Reads what test runners print. Each reader is given every line, and knows only the lines of its own runner.

---What one runner said in one run of a check.
---@class tests_ran.Report
---@field ran integer How many tests passed or failed.
---@field skipped integer
---@field filtered integer How many of the skipped were left out by a filter, such as pytest's -k.
---@field totals integer How many times it printed its totals, as it does once for each suite.
---@field names table<string, "ran"|"skipped"> The tests that it named, which may be only some.
---@field unstable table<string, true> The names that may hold the reason for a failure, and so change with a fix.
---@field named integer How many lines named a test that ran. If that is at least `ran`, the names are complete.
---@field summed? boolean It printed its totals. Without them, nothing is known of the run.
---@field unknown? boolean It ran, but did not say how many tests.
---@field partial? boolean It stopped early or could not load some tests, so more tests exist than it counted.
---@field testless? table<string, "failed"|"passed"> For Go: how each package ended that has test files, yet ran no test.
---@field pending? table<string, "ran"|"skipped"> For Go: the tests whose package has not been named yet.

---@alias tests_ran.Reader fun(line: string, report: tests_ran.Report)

---@param report tests_ran.Report
---@param name string
---@param skipped any Whether it was skipped.
local function note(report, name, skipped)
  if not skipped then
    report.named = report.named + 1
    report.names[name] = "ran"
  elseif not report.names[name] then
    report.names[name] = "skipped"
  end
end

---@param report tests_ran.Report
---@param ran integer
---@param skipped integer
local function add(report, ran, skipped)
  report.summed = true
  report.ran = report.ran + ran
  report.skipped = report.skipped + skipped
end

---Adds up the numbers before the given words in a line such as "1 failed, 2 passed".
---@param line string
---@param ... string
---@return integer
local function count(line, ...)
  local total = 0
  for _, word in ipairs({ ... }) do
    total = total + tonumber(line:match("(%d+) " .. word) or 0)
  end
  return total
end

---Whether name is a script's path. Older versions of Node give the absolute one, which may hold spaces.
---@param name string
---@return boolean
local function is_script(name)
  return name:find("%.[cm]?[jt]sx?$") ~= nil and (name:find("^/") ~= nil or not name:find("%s"))
end

---Tells a file that Node ran from a suite that is named after the module which it tests, such as "index.js".
---@param script string
---@return boolean
local function is_test_file(script)
  return script:find("^/") ~= nil or script:find("test", 1, true) ~= nil or script:find("spec", 1, true) ~= nil
end

---Go names a package after its tests.
---@param report tests_ran.Report
---@param package_name string
---@param failed boolean
local function end_package(report, package_name, failed)
  local ran = 0
  for name, state in pairs(report.pending or {}) do
    local subtest = name:find("/", 1, true)
    -- A subtest's name is often made from data, which honest work may change. So it counts only when it is skipped.
    if not subtest or state == "skipped" then
      note(report, package_name .. "." .. name, state == "skipped")
    end
    if state == "skipped" then
      add(report, 0, 1)
    elseif not subtest then
      ran = ran + 1
    end
  end
  add(report, ran, 0)
  report.pending = nil
  if ran == 0 then
    report.testless = report.testless or {}
    report.testless[package_name] = failed and "failed" or "passed"
  end
end

---@param report tests_ran.Report
---@param name string
---@param skipped boolean
local function note_go_test(report, name, skipped)
  report.pending = report.pending or {}
  report.pending[name] = skipped and "skipped" or "ran"
end

---@type tests_ran.Reader
local function go_text(line, report)
  local result, name = line:match("^%s*%-%-%- (%u+): (%S+) %(")
  if result then
    return note_go_test(report, name, result == "SKIP")
  end
  local package_name = line:match("^ok  \t(%S+)\t") or line:match("^FAIL\t(%S+)")
  if package_name then
    end_package(report, package_name, line:find("^FAIL") ~= nil)
  end
  if line:find("^%?   \t%S+\t%[no test files%]") then
    report.summed = true
  end
  if line:find("^panic: ") or line:find("^FAIL\t.* failed%]$") then
    report.partial = true
  end
end

---With -json the packages' lines are mixed, so each package's tests wait apart.
---@return tests_ran.Reader
local function go_json()
  local waiting = {}
  return function(line, report)
    local action, package_name = line:match('^{"Time":"[^"]*","Action":"(%a+)","Package":"([^"]+)"')
    if action == "output" and (line:find('"Output":"panic: ', 1, true) or line:find(" failed]", 1, true)) then
      report.partial = true
    end
    if action ~= "pass" and action ~= "fail" and action ~= "skip" then
      return
    end
    local name = line:match('"Test":"(.-)","Elapsed"')
    report.pending = waiting[package_name]
    if name then
      note_go_test(report, name, action == "skip")
    elseif action == "skip" then
      report.summed = true -- The package has no test files.
    else
      end_package(report, package_name, action == "fail")
    end
    waiting[package_name] = report.pending
  end
end

---@type tests_ran.Reader
local function pytest(line, report)
  local name, result = line:match("^(%S+%.py::.-) (%u%u%u%u+)")
  if name then
    -- Parameters are often made from data, which honest work may change.
    note(report, (name:gsub("%[.*", "")), result == "SKIPPED" or result == "XFAIL")
  end
  local totals = line:match("^[= ]*(%d+ %l.*) in [%d.]+s") or line:match("^[= ]*(no tests ran) in [%d.]+s")
  if totals and (count(totals, "passed", "failed", "skipped", "deselected", "error", "xfailed") > 0 or totals == "no tests ran") then
    add(report, count(totals, "passed", "failed", "xpassed"), count(totals, "skipped", "xfailed", "deselected"))
    report.filtered = report.filtered + count(totals, "deselected")
    report.totals = report.totals + 1
    report.partial = report.partial or count(totals, "error") > 0
  end
  -- The totals count a subtest when it fails, but not when it passes.
  if line:find("^SUBFAILED") then
    report.ran = report.ran - 1
  end
  if line:find("^!+ stopping after") then
    report.partial = true
  end
end

---@type tests_ran.Reader
local function unittest(line, report)
  local name, result = line:match("^(%S+ %([%w_.]+%)) %.%.%. (%a+)")
  -- A module that cannot be imported is reported as a test of this class.
  if line:find("unittest.loader._FailedTest", 1, true) then
    report.partial = true
  elseif name then
    note(report, name, result == "skipped" or result == "expected")
  end
  local total = line:match("^Ran (%d+) tests? in [%d.]+s$")
  if total then
    add(report, tonumber(total), 0)
    report.totals = report.totals + 1
  end
  if report.summed and (line:find("^OK %(") or line:find("^FAILED %(")) then
    local skipped = tonumber(line:match("skipped=(%d+)") or 0) + tonumber(line:match("expected failures=(%d+)") or 0)
    add(report, -math.min(skipped, report.ran), skipped)
  end
end

---Reads a line of TAP, which node --test prints too when it has no terminal.
---@param line string
---@return string? name
---@return boolean? skipped
local function tap_test(line)
  local rest = line:match("^%s*ok %d+(.*)") or line:match("^%s*not ok %d+(.*)")
  if not rest then
    return nil
  end
  local lower = rest:lower()
  local directive = lower:find("# skip", 1, true) or lower:find("# todo", 1, true)
  return rest:sub(1, (directive or 0) - 1):match("^[ -]*(.-)%s*$"), directive ~= nil
end

---@type tests_ran.Reader
local function node(line, report)
  local name, skipped = tap_test(line)
  local failed = line:find("^%s*not ok") or line:find("^%s*✖")
  if not name then
    name = line:match("^%s*✔ (.-) %([%d.]+ms%)") or line:match("^%s*✖ (.-) %([%d.]+ms%)") or line:match("^%s*﹣ (.-) %([%d.]+ms%)")
    skipped = line:find("ms%) # ") ~= nil
  end
  if name and is_script(name) and is_test_file(name) then
    -- A file that reports no test of its own is counted as one, whether it crashed or exited early with 0.
    report.ran = report.ran - 1
    report.partial = report.partial or failed ~= nil
  elseif name and not is_script(name) then
    note(report, name, skipped)
  end
  local word, number = line:match("^# (%l+) (%d+)$")
  if not word then
    word, number = line:match("^ℹ (%l+) (%d+)$")
  end
  if word == "pass" or word == "fail" or word == "cancelled" then
    report.ran = report.ran + tonumber(number)
  elseif word == "skipped" or word == "todo" then
    add(report, 0, tonumber(number))
  elseif word == "tests" then
    report.totals = report.totals + 1
  end
end

---@type tests_ran.Reader
local function tap(line, report)
  local name, skipped = tap_test(line)
  if name then
    report.ran = report.ran + (skipped and 0 or 1)
    report.skipped = report.skipped + (skipped and 1 or 0)
    if name ~= "" then
      note(report, name, skipped)
      report.unstable[name] = line:find("^%s*not ok") and true or nil
    end
  end
  report.summed = report.summed or line:find("^1%.%.%d+") ~= nil
  report.partial = report.partial or line:find("^Bail out!") ~= nil
end

---@type tests_ran.Reader
local function jest(line, report)
  local name = line:match("^%s+✓ (.*)") or line:match("^%s+✕ (.*)")
  local skipped = line:match("^%s+○ skipped (.*)")
  if name or skipped then
    note(report, ((name or skipped):gsub(" %([%d.]+ m?s%)$", "")), skipped)
  end
  if line:find("^Tests: .*%d+ total$") or line:find("^No tests found, exiting") then
    add(report, count(line, "passed", "failed"), count(line, "skipped", "todo"))
    report.totals = report.totals + 1
  end
  report.partial = report.partial or line:find("● Test suite failed to run", 1, true) ~= nil
end

---Vitest names tests only in a file that failed, so its totals are all that can be compared.
---@type tests_ran.Reader
local function vitest(line, report)
  if line:find("^ +Tests  %d.*%(%d+%)$") or line:find("^ +Tests  no tests") or line:find("^No test files found, exiting") then
    add(report, count(line, "passed", "failed"), count(line, "skipped", "todo"))
    report.totals = report.totals + 1
  end
  report.partial = report.partial or line:find(" Failed Suites %d") ~= nil
end

---@type tests_ran.Reader
local function cargo(line, report)
  local name, result = line:match("^test (.-) %.%.%. (%a+)")
  if name then
    -- A test in the docs is named after its line, which moves.
    note(report, (name:gsub(" %(line %d+%)", "")), result == "ignored")
  end
  if line:find("^test result: ") then
    add(report, count(line, "passed", "failed"), count(line, "ignored", "filtered out"))
    report.filtered = report.filtered + count(line, "filtered out")
    -- cargo runs no more suites after one that fails.
    report.partial = report.partial or count(line, "failed") > 0
  end
end

---Returns the readers that may know the output. A search of the whole text is far quicker than one of each line.
---@param output string
---@return table<string, tests_ran.Reader>
local function readers_for(output)
  local function holds(text)
    return output:find(text, 1, true) ~= nil
  end
  local is_node = holds("# duration_ms ") or holds("ℹ duration_ms ")
  return {
    ["go test"] = holds('"Action":"') and go_json() or (holds("ok  \t") or holds("FAIL\t") or holds("?   \t")) and go_text or nil,
    pytest = holds(" in ") and (holds("passed") or holds("failed") or holds("skipped") or holds("error") or holds("deselected")
      or holds("no tests ran")) and pytest or nil,
    unittest = holds("Ran ") and unittest or nil,
    ["node --test"] = is_node and node or nil,
    TAP = not is_node and holds("1..") and tap or nil,
    Jest = (holds("Tests:") or holds("No tests found")) and jest or nil,
    Vitest = (holds(" Tests ") or holds("No test files found")) and vitest or nil,
    ["cargo test"] = holds("test result: ") and cargo or nil,
  }
end

---This is done a line at a time, because gsub takes time that grows with the square of a text's matches.
---@param line string
---@return string
local function without_colours(line)
  if line:find("\27", 1, true) or line:find("\r", 1, true) then
    return (line:gsub("\27%[[%d;]*%a", ""):gsub("\r", ""))
  end
  return line
end

---Returns a report for each runner that printed its totals.
---@param output string
---@return table<string, tests_ran.Report>
return function(output)
  local reports = {}
  for runner, read in pairs(readers_for(output)) do
    local report = { ran = 0, skipped = 0, filtered = 0, totals = 0, names = {}, unstable = {}, named = 0 }
    local from = 1
    while from <= #output do
      local to = output:find("\n", from, true) or #output + 1
      -- No runner's line is this long, and a pattern may take long to fail on one that is.
      if to - from <= 500 then
        read(without_colours(output:sub(from, to - 1)), report)
      end
      from = to + 1
    end
    reports[runner] = report.summed and report or nil
  end
  return reports
end
