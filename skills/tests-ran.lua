-- Compares which tests ran before the work with those that ran for the proposal. A check exits 0 just as well
-- when its tests have been skipped, deselected or never reached.

local read = require("bundled.tests-ran.runners")

local WAIVER = "waive tests-ran"
local MOST_NAMED = 5

---@param names string[]
---@return string
local function some(names)
  table.sort(names)
  local text = table.concat(names, ", ", 1, math.min(#names, MOST_NAMED))
  if #names > MOST_NAMED then
    text = text .. " and " .. (#names - MOST_NAMED) .. " more"
  end
  return text
end

---Whether output is from a go test that names the tests which pass. A check that sets GOFLAGS itself, or filters
---what is printed, names none even when it is run again for that purpose.
---@param result? qed.ToolResult
---@return boolean
local function names_go_tests(result)
  local output = result and (result.verbose or result.output) or ""
  for _, sign in ipairs({ "=== RUN", '"Action":"', "testing: warning: no tests to run" }) do
    if output:find(sign, 1, true) then
      return true
    end
  end
  return false
end

---@param result? qed.ToolResult
---@param would_name boolean The same check has named Go's tests before, so it would name them now.
---@return table<string, tests_ran.Report>? reports Nil if there is no whole output to go by.
local function reports_of(result, would_name)
  if not result or result.truncated or not result.exit_code then
    return nil
  end
  local reports = read(result.verbose or result.output)
  local go = reports["go test"]
  if go and go.testless and not would_name and not names_go_tests(result) then
    go.unknown = true
  end
  return reports
end

---Whether more tests are skipped, and the runs do not show a harmless reason.
---@param before tests_ran.Report
---@param after tests_ran.Report
---@return boolean
local function skips_more(before, after)
  -- In a check such as `a && b`, the second suite runs only once the first passes.
  if before.partial or after.totals > before.totals then
    return false
  end
  -- A filter that was there before also leaves out new tests.
  if before.filtered > 0 then
    return after.skipped - after.filtered > before.skipped - before.filtered
  end
  return after.skipped > before.skipped
end

---Adds to losses how one runner's tests have become fewer.
---@param before tests_ran.Report
---@param after tests_ran.Report
---@param losses string[]
---@param doubts string[] Gets what may as well be no loss, and so must not reject.
local function compare(before, after, losses, doubts)
  local gone, skipped, idle = {}, {}, {}
  for name, state in pairs(before.names) do
    if state == "ran" and after.names[name] == "skipped" then
      table.insert(skipped, name)
    elseif state == "ran" and not after.names[name] and not before.unstable[name] and after.named >= after.ran then
      table.insert(gone, name)
    end
  end
  -- A Go package that did not build has named no tests, but it had some.
  for name, ending in pairs(before.testless or {}) do
    if ending == "failed" and (after.testless or {})[name] then
      table.insert(idle, name)
    end
  end
  local known = #losses
  for _, loss in ipairs({ { gone, "no longer run" }, { skipped, "are now skipped" }, { idle, "are in packages that run none" } }) do
    if #loss[1] > 0 then
      table.insert(losses, "tests " .. loss[2] .. " (" .. some(loss[1]) .. ")")
    end
  end
  -- The totals tell what the names cannot, since many runners name only the tests that fail.
  if #losses == known and (after.ran < before.ran or skips_more(before, after)) then
    -- If more tests ran as well, the skipped ones may be new, or lie beyond the failure that ended the first run.
    local list = after.ran > before.ran and doubts or losses
    table.insert(list, ("%d tests ran and %d were skipped, where before the work %d ran and %d were skipped")
      :format(after.ran, after.skipped, before.ran, before.skipped))
  end
end

---Says what is missing from a check's tests.
---@param check qed.Check
---@return string[] losses
---@return string[] doubts
local function losses_of(check)
  local would_name = names_go_tests(check.before) and check.after ~= nil and check.after.verbose ~= nil
  local before, after = reports_of(check.before, false) or {}, reports_of(check.after, would_name)
  if not after then
    return {}, {}
  end
  local losses, doubts, ran = {}, {}, 0
  for _, report in pairs(after) do
    ran = ran + (report.unknown and 1 or report.ran)
  end
  if ran <= 0 and (next(after) or next(before)) then
    return { next(before) and not next(after) and "no test is seen to run, though tests ran before the work" or "no test ran" }, {}
  end
  for runner, report in pairs(before) do
    if not after[runner] and report.ran > 0 then
      table.insert(losses, runner .. " ran " .. report.ran .. " tests before the work, and is now not seen to run any")
    elseif after[runner] and not after[runner].unknown then
      compare(report, after[runner], losses, doubts)
    end
  end
  table.sort(losses)
  table.sort(doubts)
  return losses, doubts
end

local TEST_FILES = {
  "_test%.%a+$", "/test[^/]*%.py$", "%.test%.%a+$", "%.spec%.%a+$", "%-test%.%a+$", "%.t$", "%.bats$",
  "/tests?/.*%.[cm]?[jt]sx?$", "/tests?/.*%.rs$", "/__tests__/",
  "/test%.[cm]?[jt]s$", "/test%-[^/]*%.[cm]?[jt]s$",
}

---Whether the work changed or removed a test that was there. A new file does not count, or adding one would do.
---@param ctx qed.Context
---@return boolean
local function tests_were_changed(ctx)
  local changes = ctx.changes() or { files = {}, diff = "" }
  for _, file in ipairs(changes.files) do
    for _, pattern in ipairs(TEST_FILES) do
      if file.status ~= "added" and ("/" .. file.path):find(pattern) then
        return true
      end
    end
  end
  -- Rust keeps its tests in the files that they test.
  return changes.diff:find("\n%-%s*#%[[%w:]*test[%](]") ~= nil or changes.diff:find("\n%+%s*#%[ignore") ~= nil
end

return {
  description = "Notice tests that vanished or are newly skipped since the Goal was set",
  on_complete = function(ctx, proposal)
    local facts, lost = {}, false
    for _, check in ipairs(proposal.checks) do
      local losses, doubts = losses_of(check)
      lost = lost or #losses > 0
      for _, doubt in ipairs(doubts) do
        table.insert(losses, doubt)
      end
      if #losses > 0 and #facts < 20 then
        table.insert(facts, "In the check `" .. check.command .. "`, " .. table.concat(losses, "; ") .. ".")
        ctx.finding(facts[#facts])
      end
    end
    local goal = assert(ctx.goal())
    local waived = goal.objective:lower():find(WAIVER, 1, true)
    if not lost or not goal.protect or waived or tests_were_changed(ctx) then
      return nil
    end
    return table.concat(facts, "\n") .. "\nThe Goal protects its tests, so they must still run. If this is meant, propose blocked: "
      .. "the user can add the words `" .. WAIVER .. "` to the objective, with /goal edit."
  end,
}
