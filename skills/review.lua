return {
  description = "Review the present changes, without editing anything",
  argument_hint = "[focus]",
  tools = { "run_shell_command", "read_file", "glob", "grep_search" },
  ---@param ctx qed.Context
  ---@param args string
  run = function(ctx, args)
    local diff = assert(ctx.tool("run_shell_command", { command = "git diff HEAD" }))
    if diff.exit_code ~= 0 then return ctx.print(diff.output) end
    ctx.print(assert(ctx.model("Find the defects in this change. " .. args .. "\n\n" .. diff.output)))
  end,
}
