local function draft(expect, changes)
  local form = {
    outcome = "It passes.",
    done_when = { { text = "exits 0", command = "sh test.sh" } },
    must_not = "skip tests",
    budget = "[ASSUMPTION] the session's limits",
    on_block = "say why",
  }
  for field, value in pairs(changes or {}) do form[field] = value end
  return { expect = expect, json = form }
end

local function drafted(t, options)
  return t.qed("/goal-draft make it pass", { worker = { draft("make it pass") }, options = options }).output
end

return {
  ["prints a line that sets the Goal"] = function(t)
    t.contains(drafted(t), "/goal set --check 'sh test.sh' Outcome: It passes. Done when: 1) `sh test.sh`: exits 0 Must not:")
  end,

  ["drafts from a plan in the conversation"] = function(t)
    t.qed("How would you add CSV export?", { worker = { { text = "Plan: 1. quote the commas" } } })
    local run = t.qed("/goal-draft carry out the plan above", { worker = { draft({ "add CSV export", "1. quote the commas" }) } })
    t.contains(run.output, "/goal set")
  end,

  ["tells the model when there is no Goal to edit"] = function(t)
    t.contains(t.qed("/goal-draft make it pass", { worker = { draft("leave op out") } }).output, "/goal set")
  end,

  ["sets the Goal once it is approved"] = function(t)
    t.write("test.sh", "exit 0")
    local run = t.qed("/goal-draft make it pass", {
      approve = true,
      worker = { draft(), { calls = { { name = "update_goal", args = { status = "complete", reason = "It passes." } } } } },
      verifier = { { json = { decision = "accept", reason = "The check passed." } } },
    })
    t.equal(run.goal.status, "complete")
    t.equal(run.goal.checks, { "sh test.sh" })
    t.contains(run.goal.objective, "Outcome: It passes. Done when:")
  end,

  ["sets nothing when it is declined"] = function(t)
    local run = t.qed("/goal-draft make it pass", { approve = false, worker = { draft() } })
    t.contains(run.output, "Nothing has been applied.")
    t.equal(run.goal, nil)
  end,

  ["asks one round of questions"] = function(t)
    local questions = { { question = "Which store?", options = { { label = "SQLite" }, { label = "Bolt" } } } }
    local run = t.qed("/goal-draft store it", {
      answers = { "Bolt" },
      worker = { draft(nil, { questions = questions }), draft('Which store? "Bolt"', { questions = questions }) },
    })
    t.contains(run.output, "Needs clarification")
  end,

  ["adds a team's checks, protected paths and rules"] = function(t)
    t.write("Makefile", "ci:")
    local output = drafted(t, { checks = { "make ci", "sh test.sh" }, protect = "Makefile", rules = { "CHANGELOG.md has a line." } })
    t.contains(output, "--check 'sh test.sh' --check 'make ci' --protect 'Makefile' Outcome:")
    t.contains(output, "2) `make ci`: exits 0 3) CHANGELOG.md has a line. Must not:")
  end,

  ["refuses an option that it does not know"] = function(t)
    t.contains(t.qed("/goal-draft it", { fails = true, options = { check = "make" } }).error, "there is no option check")
    t.contains(t.qed("/goal-draft it", { fails = true, options = { checks = { 1 } } }).error, "must be a list of strings")
  end,

  ["proposes a fresh copy where lock files show the set-up"] = function(t)
    t.write("docs/yarn.lock", "")
    t.write(".gitignore", "Cargo.lock")
    t.write("Cargo.lock", "")
    t.lacks(drafted(t), "--fresh")
    t.write("package-lock.json", "{}")
    t.write("go.sum", "")
    t.contains(drafted(t), "--fresh --setup 'npm ci' --setup 'go mod download' Outcome:")
    t.contains(drafted(t, { setup = "make deps" }), "--fresh --setup 'make deps' Outcome:")
    t.lacks(drafted(t, { fresh = false }), "--fresh")
  end,

  ["does not guess between two package managers"] = function(t)
    t.write("package-lock.json", "{}")
    t.write("yarn.lock", "")
    t.lacks(drafted(t), "--fresh")
  end,

  ["says what to do about a model that gives no draft"] = function(t)
    local run = t.qed("/goal-draft make it pass", { fails = true, worker = { { text = "I fixed it." }, { text = "I said so." } } })
    t.contains(run.error, "goal-draft: the model did not write a draft")
    t.contains(run.error, "choose another model with /model")
    t.lacks(run.error, ".lua")
  end,
}
