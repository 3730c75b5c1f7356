-- /goal-draft INTENT writes a Goal's objective, and never starts the work.
--
-- The model only fills in a form. What must hold whatever it says is code: the tools cannot write or run, there is
-- one call of ctx.ask, the labels are put in order here, and a draft with a gap never reaches ctx.propose.
-- A team adds its own checks, protected paths and rules through the options at the end of this file.

local PROMPT = [[
Draft a Goal from the request below. Do not start the work, or solve the problem. Another agent will pursue the Goal
unattended, without this conversation. Then qed runs the Goal's commands, and a verifier with no tools judges each
criterion from recorded tool results and the diff.

Read just enough to learn the scope and the project's real commands: its Makefile, manifest or CI file, and the files
that the request is about. Write in the request's language, tersely: 1,000 characters for all the fields together.
Keep every explicit requirement, and add none of your own. If the request is already an objective, tighten it.

outcome: the end state, in one sentence.
done_when: yes/no criteria; usually 3 to 5, fewer when that is enough. At least one has a command, with the expected
  result as its text. qed runs each command from the root, and the Goal cannot complete until all exit 0. So copy it as
  the project or the user spells it, or use one that is sure to work (go test, grep, test). If you would be guessing
  how a tool is started here, ask. Invert one that should find nothing (! grep ...). Leave out one that does not end
  by itself, or could fail for reasons beyond the request.
must_not: what the user ruled out, and the cheap way to fake this result.
protect: globs of existing files that must not change, such as those that define the commands. Adding a file that
  matches also fails the Goal, so write tests/**/*.py, not tests/, and protect nothing that the work may edit or add to.
budget: the user's limit, or else say that the session's limits apply, tagged [ASSUMPTION].
on_block: what to report when only a person can go on.
context: only what the workspace cannot tell. Tag a default that you chose [ASSUMPTION]; a criterion is never one.
questions: only for an essential choice that reading cannot settle, with concrete options. You get one round.
todo: each criterion, command, input path or essential decision that you could not establish and are not asking about.
  Never invent one.

An audit is done when the agreed scenarios are covered and reported, with steps to reproduce each confirmed defect.
Finding none is a valid result: set no minimum of scenarios, files, rounds or defects. Its command shows that the
report exists (test -s AUDIT.md, unless the user named a file), not that the tests pass.
]]

local PRESENT = [[

The session has the unfinished Goal below. Set op to "edit" if the request tightens or rewords it: give the whole new
objective, and its checks and protected paths will be kept. Set op to "set" if the request replaces it, and to
"unclear" if you cannot tell: the user is then asked, so do not ask that yourself.
]]

local ABSENT = "\nThe session has no unfinished Goal, so leave op out."

local EARLIER = [[

The conversation so far follows, as JSON. Use it only for what the request refers to, such as a plan. The verifier will
not see it, so write out what must be true, and never "as planned" or "above".
]]

local HOUSE = [[

These criteria of the project's own will be added to yours, so do not repeat them:
]]

local STRING, FILLED = { type = "string" }, { type = "string", pattern = "\\S" }
local function list(items, most) return { type = "array", items = items, maxItems = most } end
local function object(properties, required) return { type = "object", properties = properties, required = required } end

---@class Draft
---@field op? "set"|"edit"|"unclear"
---@field outcome string
---@field done_when { text: string, command?: string }[]
---@field must_not string
---@field protect? string[]
---@field budget string
---@field on_block string
---@field context? string
---@field questions? qed.Question[]
---@field todo? string[]
local SCHEMA = object({
  op = { enum = { "set", "edit", "unclear" } },
  outcome = FILLED,
  done_when = list(object({ text = FILLED, command = STRING }, { "text" })),
  must_not = FILLED,
  protect = list(FILLED),
  budget = FILLED,
  on_block = FILLED,
  context = STRING,
  questions = list(object({
    question = FILLED,
    options = list(object({ label = FILLED, description = STRING }, { "label" }), 6),
  }, { "question" }), 3),
  todo = list(FILLED),
}, { "outcome", "done_when", "must_not", "budget", "on_block" })

local LABELS = { "Outcome:", "Done when:", "Must not:", "Budget:", "On block:", "Context:" }
local AIM, MOST = 1200, 1500 -- characters; ctx.propose takes no more than MOST
local CONVERSATION_BYTES = 40000

-- Each lock file with the command that installs what it locks. Those of one group exclude each other.
local LOCKS = {
  { ["package-lock.json"] = "npm ci", ["npm-shrinkwrap.json"] = "npm ci", ["pnpm-lock.yaml"] = "pnpm install --frozen-lockfile",
    ["yarn.lock"] = "yarn install --frozen-lockfile",
    ["bun.lock"] = "bun install --frozen-lockfile", ["bun.lockb"] = "bun install --frozen-lockfile" },
  { ["uv.lock"] = "uv sync --locked", ["poetry.lock"] = "poetry install", ["Pipfile.lock"] = "pipenv sync --dev" },
  { ["go.sum"] = "go mod download" },
  { ["Cargo.lock"] = "cargo fetch --locked" },
  { ["Gemfile.lock"] = "bundle install" },
  { ["composer.lock"] = "composer install" },
  { ["mix.lock"] = "mix deps.get" },
}

local OP_OF = { ["Tighten it"] = "edit", ["Replace it"] = "set" }
local WHICH_OP = {
  question = "Should this tighten the present Goal, or replace it?",
  header = "Goal",
  options = {
    { label = "Tighten it", description = "keeps its meters, evidence and checks" },
    { label = "Replace it", description = "starts afresh" },
  },
}

---@param text? string
---@return string
local function trim(text) return (text or ""):match("^%s*(.-)%s*$") end

---Counts characters, not bytes.
---@param text string
---@return integer
local function length(text) return #text:gsub("[\128-\191]", "") end

---Makes the model's words one line, in which nothing passes for a label.
---@param text? string
---@return string
local function prose(text)
  text = trim(text):gsub("[%s%c]+", " ")
  for _, label in ipairs(LABELS) do
    text = text:gsub("^" .. label .. " ?", ""):gsub(label, label:lower())
  end
  return text
end

---@param draft Draft
---@return string[] sections Each begins with its label.
local function sections(draft)
  local criteria = {}
  for i, criterion in ipairs(draft.done_when) do
    local command = trim(criterion.command):gsub("%c+", " ")
    criteria[i] = i .. ") " .. (command == "" and "" or "`" .. command .. "`: ") .. prose(criterion.text)
  end
  local bodies = {
    prose(draft.outcome), table.concat(criteria, " "), prose(draft.must_not),
    prose(draft.budget), prose(draft.on_block), prose(draft.context),
  }
  local result = {}
  for i, body in ipairs(bodies) do
    if body ~= "" then table.insert(result, LABELS[i] .. " " .. body) end
  end
  return result
end

---The dialog shows each line as it is here. The Goal itself has them on one line.
---@param draft Draft
---@return string
local function objective(draft) return table.concat(sections(draft), "\n") end

---@param draft Draft
---@return string[]
local function commands(draft)
  local result = {}
  for _, criterion in ipairs(draft.done_when) do
    if trim(criterion.command) ~= "" then table.insert(result, trim(criterion.command)) end
  end
  return result
end

---Joins lists, leaving out repeats.
---@param ... string[]?
---@return string[]
local function union(...)
  local result, seen = {}, {}
  for i = 1, select("#", ...) do
    for _, item in ipairs(select(i, ...) or {}) do
      if not seen[item] then table.insert(result, item) end
      seen[item] = true
    end
  end
  return result
end

---Lists what would make the Goal impossible to set, or to judge.
---@param draft Draft
---@param limit integer
---@return string[]
local function faults(draft, limit)
  local found = {}
  local function fault(format, ...) table.insert(found, format:format(...)) end
  if #commands(draft) == 0 then fault("name a command whose result shows that the work is done") end
  for _, command in ipairs(commands(draft)) do
    if command:find("%c") then fault("put the command `%s` on one line", command) end
    if command == "true" or command:find("^echo [^|&;]*$") or command:find("||%s*true$") then
      fault("replace `%s` with a command that can fail", command)
    end
  end
  for i, criterion in ipairs(draft.done_when) do
    if criterion.text:upper():find("[ASSUMPTION", 1, true) then fault("confirm criterion %d, which is only assumed", i) end
  end
  local size = length(objective(draft))
  if size > limit then fault("shorten the objective from %d characters to %d", size, AIM) end
  return found
end

---Lists what the model itself has left open.
---@param draft Draft
---@return string[]
local function unknowns(draft)
  local found = union(draft.todo)
  for _, q in ipairs(draft.questions or {}) do
    local labels = {}
    for i, option in ipairs(q.options or {}) do labels[i] = option.label end
    table.insert(found, q.question .. (#labels > 0 and " (" .. table.concat(labels, " / ") .. ")" or ""))
  end
  if #found == 0 and objective(draft):find("<TODO", 1, true) then found[1] = "fill in the gaps marked above" end
  return found
end

---Reads an option that is one string or a list of them.
---@param ctx qed.Context
---@param name string
---@return string[]
local function option(ctx, name)
  local value = ctx.options[name] or {}
  return type(value) == "table" and value or { value }
end

---Says what is wrong with the options, since a misspelt one would be a check that never runs.
---@param ctx qed.Context
---@return string?
local function bad_option(ctx)
  for name, value in pairs(ctx.options) do
    if name == "fresh" then
      if type(value) ~= "boolean" then return "the option fresh must be true or false" end
    elseif name ~= "checks" and name ~= "protect" and name ~= "rules" and name ~= "setup" then
      return "there is no option " .. tostring(name) .. "; the options are checks, protect, rules, setup and fresh"
    else
      for key, item in pairs(option(ctx, name)) do
        if type(key) ~= "number" or type(item) ~= "string" then return "the option " .. name .. " must be a list of strings" end
      end
    end
  end
end

---Has the model fill in the form, and adds the project's own criteria whatever it says.
---@param ctx qed.Context
---@param prompt string
---@return Draft
local function fill_in(ctx, prompt)
  local draft, why = ctx.model(prompt, { schema = SCHEMA })
  if not draft then error({ no_draft = why }) end
  local present = {}
  for _, criterion in ipairs(draft.done_when) do present[trim(criterion.command)], present[criterion.text] = true, true end
  for _, command in ipairs(option(ctx, "checks")) do
    if not present[command] then table.insert(draft.done_when, { text = "exits 0", command = command }) end
  end
  for _, rule in ipairs(option(ctx, "rules")) do
    if not present[rule] then table.insert(draft.done_when, { text = rule }) end
  end
  return draft
end

---Returns the newest words of the user and the model that fit, oldest first. The model can read files again for itself.
---@param ctx qed.Context
---@return { role: string, text: string }[]
local function recent_words(ctx)
  local messages, kept, room = ctx.conversation(), {}, CONVERSATION_BYTES
  for i = #messages, 1, -1 do
    local message = messages[i]
    -- What qed told the working model, such as to answer with a plan, is not the user's request.
    local remark = message.role == "user" and message.text:find("^%(From qed: .*%)$")
    if message.role ~= "tool" and not remark and message.text ~= "" and room > 0 then
      local text = #message.text > room and message.text:sub(1, room) .. " [cut]" or message.text
      table.insert(kept, 1, { role = message.role, text = text })
      room = room - #text
    end
  end
  return kept
end

---@param ctx qed.Context
---@param goal? qed.Goal The unfinished one, if any.
---@param request string
---@return string
local function first_prompt(ctx, goal, request)
  local prompt = PROMPT
  local house, words = union(option(ctx, "checks"), option(ctx, "rules")), recent_words(ctx)
  if #house > 0 then prompt = prompt .. HOUSE .. json.encode(house) .. "\n" end
  if #words > 0 then prompt = prompt .. EARLIER .. json.encode(words) .. "\n" end
  if goal then
    prompt = prompt .. PRESENT .. json.encode({ objective = goal.objective, checks = goal.checks, protect = goal.protect })
  else
    prompt = prompt .. ABSENT
  end
  return prompt .. "\n\nThe request:\n" .. request
end

---Returns the commands that set up a new copy of the project, as far as the lock files in its root show them.
---@param ctx qed.Context
---@return string[]
local function setup_from_locks(ctx)
  -- The glob tool passes over ignored files, which a new copy would not have either.
  local listing = ctx.tool("glob", { pattern = "{*lock*,go.sum,npm-shrinkwrap.json}" })
  local setup = {}
  for _, group in ipairs(LOCKS) do
    local found = {}
    for file in (listing and listing.output or ""):gmatch("[^\n]+") do found = union(found, { group[file] }) end
    -- With two package managers, a guess could make a Goal that never completes.
    if #found > 1 then return {} end
    setup = union(setup, found)
  end
  return setup
end

---Decides whether the checks must pass again in a new copy, and what sets that copy up. An edit keeps what the Goal has.
---@param ctx qed.Context
---@param op string
---@return { fresh?: boolean, setup?: string[] }
local function fresh_copy(ctx, op)
  if op == "edit" or ctx.options.fresh == false then return {} end
  local setup = ctx.options.setup and option(ctx, "setup") or setup_from_locks(ctx)
  if #setup == 0 then return { fresh = ctx.options.fresh } end
  return { fresh = true, setup = setup }
end

---Holds the one round of questions. With no answers the draft comes back as it was, its questions still open.
---@param ctx qed.Context
---@param draft Draft
---@param op? string Nil when the user must choose it.
---@return Draft draft
---@return string? op
local function clarify(ctx, draft, op)
  local questions = { unpack(draft.questions or {}) }
  if not op then table.insert(questions, WHICH_OP) end
  local answers = #questions > 0 and ctx.ask(questions)
  if not answers then return draft, op end
  local lines = { "The user has answered. Give the whole draft again. Ask nothing more: what is still open goes in todo." }
  for i, q in ipairs(questions) do table.insert(lines, q.question .. " " .. json.encode(answers[i])) end
  draft = fill_in(ctx, table.concat(lines, "\n"))
  -- An answer in the user's own words is left for the model to read.
  return draft, op or OP_OF[answers[#questions]] or draft.op ~= "unclear" and draft.op or nil
end

---Gives the model a chance to mend its own mistakes.
---@param ctx qed.Context
---@param mistakes string[]
---@return Draft draft
---@return string[] gaps What is still wrong or unknown.
local function mend(ctx, mistakes)
  local request = "Mend these and give the whole draft again. What you cannot establish goes in todo.\n- "
  local draft = fill_in(ctx, request .. table.concat(mistakes, "\n- "))
  return draft, union(unknowns(draft), faults(draft, MOST))
end

---@param ctx qed.Context
---@param draft Draft
---@param gaps string[]
local function needs_clarification(ctx, draft, gaps)
  local items = {}
  for i, gap in ipairs(gaps) do items[i] = "- <TODO: " .. prose(gap):gsub("^<TODO:? ?(.*)>$", "%1") .. ">" end
  local text = table.concat(sections(draft), "\n\n") .. "\n\n" .. table.concat(items, "\n")
  -- Not even the model's words may offer a line to paste.
  text = text:gsub("([^%w_.])/+goal%s", "%1goal ")
  ctx.print("Needs clarification\n\n" .. text .. "\n\nNothing has been applied. Run /goal-draft again with these details.")
end

---@param ctx qed.Context
---@param intent string
local function draft_goal(ctx, intent)
  local goal = ctx.goal()
  if goal and goal.status == "complete" then goal = nil end
  local bare = not intent:find("%S")
  if bare and not goal then return ctx.print("Say what you want done, as in: /goal-draft make the parser tests pass") end

  local draft = fill_in(ctx, first_prompt(ctx, goal, bare and "Tighten the Goal." or intent))
  local op = not goal and "set" or bare and "edit" or draft.op ~= "unclear" and draft.op or nil
  draft, op = clarify(ctx, draft, op)
  if not op then return needs_clarification(ctx, draft, union(unknowns(draft), { WHICH_OP.question })) end
  -- On /goal edit an option replaces its whole list, so the old entries must be given again.
  local kept = op == "edit" and goal or {}

  -- What the model does not know, only the user can supply.
  local gaps, mistakes = unknowns(draft), faults(draft, AIM)
  if #gaps == 0 and #mistakes > 0 then draft, gaps = mend(ctx, mistakes) end
  if #gaps > 0 then return needs_clarification(ctx, draft, gaps) end

  if not draft.budget:find("[ASSUMPTION]", 1, true) then
    ctx.print("The budget is only advice. `--max-turns`, `--max-minutes` and `--token-budget` set a Goal's limits.")
  end
  local copy = fresh_copy(ctx, op)
  local function propose()
    return ctx.propose(objective(draft), {
      op = op,
      checks = union(kept.checks, commands(draft)),
      protect = union(kept.protect, draft.protect, option(ctx, "protect")),
      fresh = copy.fresh,
      setup = copy.setup,
    })
  end
  local outcome, refusal = propose()
  -- Only the host can tell what a protected path matches: the glob tool does not see ignored files.
  if not outcome and refusal:find("^cannot protect") then
    draft, gaps = mend(ctx, { refusal })
    if #gaps > 0 then return needs_clarification(ctx, draft, gaps) end
    outcome, refusal = propose()
  end
  if not outcome then return needs_clarification(ctx, draft, { refusal }) end
  if outcome == "declined" then ctx.print("Nothing has been applied.") end
end

---Tells the user what to do about a model that gave no draft.
---@param why string
---@return string
local function no_draft(why)
  if not why:find("^even after a correction") then return why end
  return "the model did not write a draft (" .. why .. "). Try again, choose another model with /model, or write the Goal with /goal."
end

return {
  description = "Draft a verifiable Goal from an intent, without starting the work",
  argument_hint = "INTENT",
  tools = { "get_goal", "read_file", "glob", "grep_search" },
  -- Every draft gets these checks, protected paths and rules, which are criteria in words.
  -- There are also setup, to replace what the lock files show, and fresh = false, to do without a new copy.
  options = { checks = {}, protect = {}, rules = {} },
  ---@param ctx qed.Context
  ---@param intent string
  run = function(ctx, intent)
    local mistake = bad_option(ctx)
    if mistake then return nil, mistake end
    local ok, failure = pcall(draft_goal, ctx, intent)
    -- No string is returned: it would become a prompt, and start the work.
    if ok then return end
    if type(failure) == "table" then return nil, no_draft(failure.no_draft) end
    error(failure, 0)
  end,
}
