---@meta
-- The API of qed's skills, for the Lua language server and as its reference. Skills are Lua 5.1.
-- Besides json they have string, table, math, assert, error, getmetatable, ipairs, next, pairs, pcall, rawequal,
-- rawget, rawset, select, setmetatable, tonumber, tostring, type, unpack and xpcall.
--
-- A ctx call returns `nil, message` for a failure that a correct skill can meet, and raises for a mistake in the skill.
--
-- Limits, which pcall cannot catch: 256 MiB of memory, 10 s of CPU (1 s to load the file; waiting is free),
-- 10,000 ctx calls and 1 MiB of printed text. A prompt or a JSON value is at most 8 MiB; calls nest 200 deep.

-- luacheck: ignore

---What a skill's file returns. It needs run, on_complete or both; any other field is an error.
---The file is evaluated anew for each call, so nothing is kept between calls.
---@class qed.Skill
---@field description? string Shown in /skills, and to the model.
---@field argument_hint? string Such as "[target]".
---@field tools? string[] All that ctx.tool and ctx.model may call. Each call still needs permission.
---@field run? fun(ctx: qed.Context, args: string): string? For /NAME and the skill tool. A returned string becomes the prompt.
---@field on_complete? fun(ctx: qed.Context, proposal: qed.Proposal): string? Return a reason to refuse, or nothing. Anything else, like an error, pauses the Goal.

---The model's claim that the Goal is complete.
---@class qed.Proposal
---@field status "complete"
---@field reason string

---@class qed.Context
local ctx = {}

---@class qed.ToolResult
---@field output string
---@field truncated boolean The output is cut: a command's middle, the rest of a file or listing, or part of a long line. Output that holds the mark of a cut counts too.
---@field exit_code? integer Set for a shell command that ended.

---Makes one tool call, which is journalled. Raises if the tool is not among the skill's tools.
---@param name string
---@param args? table<string, any> An empty table inside it is a list; see json.object.
---@return qed.ToolResult? result
---@return string? message Why the call was denied or failed.
function ctx.tool(name, args) end

---@class qed.ModelOptions
---@field tools? string[] On a run's first call: offer the model only these of the skill's tools.
---@field schema? table A JSON Schema for an object. An empty table in it is a list where the keyword takes one.

---Asks the model, which may use the skill's tools for up to 20 steps. Later calls of one run continue the conversation.
---With a schema, the last JSON object of the reply is validated and decoded; a bad reply gets one corrective call.
---A null field counts as absent.
---@param prompt string
---@param opts? qed.ModelOptions
---@return (string|table)? reply
---@return string? message
function ctx.model(prompt, opts) end

---@class qed.Question
---@field question string
---@field header string
---@field options { label: string, description: string }[]
---@field multiSelect? boolean

---Shows the user one dialog.
---@param questions qed.Question[]
---@return string[]? answers One for each question; nil when nobody can answer.
---@return string? message
function ctx.ask(questions) end

---The fields are those of a Goal in headless output.
---@class qed.Goal
---@field goalId string
---@field revision integer
---@field objective string
---@field status "active"|"paused"|"blocked"|"usage_limited"|"complete"
---@field turnCount integer
---@field tokensUsed integer
---@field activeTimeMs integer
---@field tokenBudget? integer
---@field turnBudget? integer
---@field activeTimeBudgetMs? integer
---@field lastReason? string
---@field limitKind? string
---@field pauseKind? string
---@field checkpointStalls? integer
---@field lastCheckpointFailure? string
---@field checks? string[]
---@field protect? string[]

---@return qed.Goal? goal A copy, or nil when there is no Goal.
function ctx.goal() end

---@class qed.ProposeOptions
---@field checks? string[] Commands, as for --check.
---@field protect? string[] Globs, as for --protect.
---@field op? "set"|"edit" The default is "set".

---Puts a Goal to the user in a dialog or, where there is none, prints the /goal line. A skill cannot set one itself.
---A glob that --protect would refuse gives a message that begins "cannot protect".
---@param objective string
---@param opts? qed.ProposeOptions
---@return ("approved"|"declined"|"printed")? outcome
---@return string? message
function ctx.propose(objective, opts) end

---Shows text to the user. It is never evidence.
---@param text string
function ctx.print(text) end

json = {}

---JSON's null, where nil would leave no trace.
---@type userdata
json.null = nil

---Encodes fields in the order that they were set, and an empty table as [].
---Raises for a function, NaN, a cycle, or a table that is neither a list without gaps nor keyed by strings.
---@param value any
---@return string
function json.encode(value) end

---A null field of an object is left out; any other null is json.null. An empty object encodes as {} again.
---@param text string
---@return any? value
---@return string? message
function json.decode(text) end

---Marks a table, by its metatable, to be encoded as {} when it is empty.
---@param t? table
---@return table
function json.object(t) end
