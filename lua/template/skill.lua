-- /NAME FILE has the model say what the file is for.
-- qed.d.lua, beside this file, lists all that a skill can do: hooks, tools and more.

---@type qed.Skill
return {
  description = "Say what a file is for",
  argument_hint = "FILE",
  tools = { "read_file" },
  run = function(ctx, path)
    if path == "" then return nil, "name a file, as in: /NAME README.md" end
    local file, why = ctx.tool("read_file", { file_path = path })
    if not file then return nil, why end
    -- A returned string becomes the model's prompt.
    return "Say in one sentence what " .. path .. " is for:\n" .. file.output
  end,
}
