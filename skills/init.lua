-- /init has the model write AGENTS.md. One that exists is touched only on the user's word.

local PROMPT = [[
%s: the notes that a coding agent reads before each task in this repository.

Read the README, the build files, the manifests and the CI configuration first. Then give, in under 60 lines:
- what the project is, and where its main parts are;
- the exact commands to build it, lint it, run all the tests and run one test;
- conventions and traps that the code would not show at a glance, such as generated files.

Give only commands that those files define or imply, and leave out what you cannot establish. No general advice.
AGENTS.md takes the place of a QWEN.md or CLAUDE.md beside it, so carry over what those say. Change no other file.
]]

local CREATE = "Write a new AGENTS.md in the workspace's root"
local UPDATE = "Update AGENTS.md with small edits, keeping every instruction that is still true"

return {
  description = "Write AGENTS.md from the repository's real commands",
  argument_hint = "[update]",
  tools = { "read_file" },
  ---@param ctx qed.Context
  ---@param args string
  ---@return string? prompt
  run = function(ctx, args)
    if args ~= "" and args:lower() ~= "update" then return ctx.print("Usage: /init, or /init update to revise an AGENTS.md that exists") end
    -- glob would miss a file that git ignores.
    local exists, why = ctx.tool("read_file", { file_path = "AGENTS.md", limit = 1 })
    if not exists then
      if not why:find("no such file", 1, true) then return nil, why end
      return PROMPT:format(CREATE)
    end
    if args == "" then
      local answers = ctx.ask({ {
        question = "AGENTS.md exists. Update it?",
        header = "Init",
        options = { { label = "Leave it", description = "change nothing" }, { label = "Update it", description = "keep what is true" } },
      } })
      if not answers or answers[1] ~= "Update it" then return ctx.print("AGENTS.md exists, and is unchanged. /init update revises it.") end
    end
    return PROMPT:format(UPDATE)
  end,
}
