---@meta
-- The API of qed's skills, for the Lua language server and as its reference. Skills are Lua 5.1.
-- Besides json they have string, table, math, assert, error, getmetatable, ipairs, next, pairs, pcall, rawequal,
-- rawget, rawset, require, select, setmetatable, tonumber, tostring, type, unpack and xpcall.
--
-- A ctx call returns `nil, message` for a failure that a correct skill can meet, and raises for a mistake in the skill.
--
-- Limits, which pcall cannot catch: 256 MiB of memory, 10 s of CPU (1 s to load the file; waiting is free),
-- 10,000 ctx calls and 1 MiB of printed text. A prompt or a JSON value is at most 8 MiB; calls nest 200 deep.

-- luacheck: ignore

---What a skill's file returns. It needs run, provides or a hook; an unknown field is an error.
---Only ctx.state is sure to last from one call to the next.
---@class qed.Skill
---@field description? string Shown in /skills and, for a command, to the model.
---@field argument_hint? string Such as "[target]".
---@field tools? string[] All that ctx.tool and ctx.model may call. Each call still needs permission.
---@field options? table<string, any> The defaults of ctx.options.
---@field run? fun(ctx: qed.Context, args: string): string?, string? For /NAME and the skill tool. A returned string becomes the prompt; `nil, message` fails it.
---@field provides? table<string, qed.Tool> Tools for the model, by name.
---@field on_start? fun(ctx: qed.Context): string? A returned string joins the system prompt.
---@field before_tool? fun(ctx: qed.Context, call: qed.Call): string? Return a reason to refuse, or nothing. Anything else, like an error, refuses too.
---@field after_tool? fun(ctx: qed.Context, call: qed.Call, result: qed.ToolResult): string? A returned string is a note for the model.
---@field on_complete? fun(ctx: qed.Context, proposal: qed.Proposal): string? Return a reason to refuse, or nothing. Anything else, like an error, pauses the Goal.
---@field on_stop? fun(ctx: qed.Context, goal: qed.StoppedGoal)

---@class qed.Tool
---@field description string
---@field parameters? table A JSON Schema for an object. Its type may be left out.
---@field run fun(ctx: qed.Context, args: table): any, string? A string is the result, and any other value is sent as JSON; `nil, message` fails the call.

---A tool call. Its arguments are as the tool has understood them.
---@class qed.Call
---@field name string
---@field args table<string, any>

---The model's claim that the Goal is complete.
---@class qed.Proposal
---@field status "complete"
---@field reason string
---@field checks qed.Check[]

---@class qed.Check
---@field command string
---@field before? qed.ToolResult From when the Goal was set, if the check ran then.
---@field after? qed.ToolResult From its run for this proposal.

---@class qed.Context
---@field options table<string, any> The skill's options, with skills.options.NAME from the settings laid over them.
---@field state table<string, any> JSON values that are kept with the session, up to 1 MiB. Stored when the function returns.
local ctx = {}

---@class qed.ToolResult
---@field output string
---@field truncated boolean The output is cut: a command's middle, the rest of a file or listing, or part of a long line.
---@field exit_code? integer Set for a shell command that ended.
---@field verbose? string For a check that runs plain `go test`: the output of a second run, which names each test.
---@field failed? boolean For after_tool: the output is the tool's error. A command that exits 1 has not failed in this sense.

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
---@field fresh? boolean
---@field setup? string[]

---@class qed.StoppedGoal: qed.Goal
---@field receipt string As /goal report shows it, in Markdown.

---@return qed.Goal? goal A copy, or nil when there is no Goal.
function ctx.goal() end

---@class qed.Changes
---@field files { path: string, status: "added"|"modified"|"deleted" }[]
---@field diff string In unified form. A line that begins with # stands for a file whose lines cannot be shown.
---@field truncated boolean The diff is cut at 4 MiB. The list of files never is.

---Returns what has changed in the workspace since the Goal was set.
---@return qed.Changes? changes
---@return string? message
function ctx.changes() end

---@class qed.Message
---@field role "user"|"assistant"|"tool" What qed itself tells the model has the role "user".
---@field text string
---@field calls? qed.Call[]

---Returns the messages that the working model now has. After a compaction they begin with its summary.
---@return qed.Message[]
function ctx.conversation() end

---@class qed.ProposeOptions
---@field checks? string[] Commands, as for --check.
---@field protect? string[] Globs, as for --protect.
---@field setup? string[] Commands, as for --setup.
---@field fresh? boolean
---@field max_turns? integer
---@field max_minutes? integer
---@field token_budget? integer|string
---@field max_cost? number
---@field op? "set"|"edit" The default is "set".

---Puts a Goal to the user in a dialog or, where there is none, prints the /goal line. A skill cannot set one itself.
---A glob that --protect would refuse gives a message that begins "cannot protect".
---@param objective string The dialog shows its lines, and the Goal has them as one.
---@param opts? qed.ProposeOptions
---@return ("approved"|"declined"|"printed")? outcome
---@return string? message
function ctx.propose(objective, opts) end

---Shows text to the user. It is never evidence.
---@param text string
function ctx.print(text) end

---States a fact to the verifier and in the receipt, without refusing. Only on_complete may call it, at most 20 times.
---@param text string
function ctx.finding(text) end

---Returns text as one word for the shell.
---@param text string
---@return string
function ctx.quote(text) end

---What a file NAME_test.lua in a skill's folder returns. Each test has a scratch workspace of its own.
---@alias qed.Tests table<string, fun(t: qed.Test)>

---@class qed.Test
local t = {}

---One answer of the scripted model. It needs text, json, calls or error.
---@class qed.Step
---@field text? string
---@field json? table Said as JSON.
---@field calls? { name: string, args?: table }[]
---@field expect? string|string[] Each must occur in the messages since the model last spoke.
---@field error? { kind: string, message?: string }

---@class qed.RunOptions
---@field worker? qed.Step[] For the working model, subagents and ctx.model. A step that is left over fails the test.
---@field verifier? qed.Step[]
---@field checkpointer? qed.Step[]
---@field compactor? qed.Step[]
---@field answers? string[] The user's answers, in order. Without them nobody can answer.
---@field approve? boolean The user's answer to a proposed Goal. Without it there is no dialog.
---@field options? table<string, any> The skill's options in the settings.
---@field mode? "plan"|"default"|"auto-edit"|"sandbox"|"yolo" The default is "yolo".
---@field fails? boolean The input must end in an error. Otherwise an error fails the test.

---@class qed.Run
---@field output string What the model said and what was printed.
---@field notices string
---@field error? string
---@field goal? qed.Goal

---Types one line, and waits until qed is idle. A later call continues the session.
---@param input string
---@param opts? qed.RunOptions
---@return qed.Run
function t.qed(input, opts) end

---@param path string
---@param text string
function t.write(path, text) end

---@param path string
---@return string? text Nil if there is no such file.
function t.read(path) end

---Runs a command in the workspace. It must exit 0.
---@param command string
---@return string output
function t.shell(command) end

---Compares tables by their content.
---@param got any
---@param want any
function t.equal(got, want) end

---@param text string
---@param part string Plain text, and no pattern.
function t.contains(text, part) end

---@param text string
---@param part string Plain text, and no pattern.
function t.lacks(text, part) end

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
