local SCHEMA = { type = "object", properties = { polite = { type = "boolean" } }, required = { "polite" } }

local function greeting(ctx)
  local read = assert(ctx.tool("read_file", { file_path = "greeting" }))
  assert(not read.truncated)
  return read.output
end

return {
  description = "Judge the greeting's manners",
  argument_hint = "WHOM",
  tools = { "read_file" },
  run = function(ctx, whom)
    local answer = assert(ctx.model("Is this polite to " .. whom .. "? " .. greeting(ctx), { schema = SCHEMA }))
    ctx.print(json.encode({ polite = answer.polite, status = ctx.goal().status }))
  end,
  on_complete = function(ctx)
    if greeting(ctx):find("!") then return "Do not shout." end
  end,
}
