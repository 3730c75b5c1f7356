-- /review reports the defects in the present changes: staged, unstaged and untracked.

-- One line, so that the user is asked at most once. Two diffs, since a new repository has no HEAD.
local DIFF = "git --no-optional-locks diff --no-color --no-ext-diff --no-textconv --relative"
local CHANGES = "git --no-optional-locks -c color.status=never status --short --no-branch --untracked-files=all . && "
  .. DIFF .. " --cached && " .. DIFF

local PROMPT = [[
Review the changes below. They are git's short status, the staged diff and then the unstaged diff. Files marked ?? are
new and in neither diff, so read them, and likewise any file whose diff was cut.

Look for what would make the author take the change back: wrong results, lost data, security holes, broken callers,
weakened tests. Read the surrounding code to confirm each suspicion, and leave out matters of taste.
List the defects, worst first, each with file:line, the input that shows it, and a fix. If there are none, say so.
]]

return {
  description = "Review the uncommitted changes for defects",
  argument_hint = "[focus]",
  tools = { "run_shell_command", "read_file", "glob", "grep_search" },
  ---@param ctx qed.Context
  ---@param focus string
  run = function(ctx, focus)
    local changes, denial = ctx.tool("run_shell_command", { command = CHANGES })
    if not changes then return nil, denial end
    if changes.exit_code ~= 0 then return nil, "git could not list the changes: " .. changes.output end
    -- Any change has a line of status.
    if not ("\n" .. changes.output):find("\n[ %u?][ %u?] ") then return ctx.print("There are no changes to review.") end
    local asked = focus == "" and "" or "The user asks you to focus on: " .. focus .. "\n"
    local review, failure = ctx.model(PROMPT .. asked .. "\n" .. changes.output, { tools = { "read_file", "glob", "grep_search" } })
    if not review then return nil, failure end
    ctx.print(review)
  end,
}
