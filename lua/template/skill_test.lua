-- Run these with: qed skills test NAME

---@type qed.Tests
return {
  ["shows the file to the model"] = function(t)
    t.write("notes.txt", "Buy milk.")
    -- The model is a script, whose step fails unless the prompt holds what it expects.
    local run = t.qed("/NAME notes.txt", { worker = { { expect = "Buy milk.", text = "It is a shopping list." } } })
    t.contains(run.output, "shopping list")
  end,

  ["needs a file"] = function(t)
    t.contains(t.qed("/NAME", { fails = true }).error, "name a file")
  end,
}
