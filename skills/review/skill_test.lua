local function repository(t)
  t.write("a.txt", "one\n")
  t.shell("git init -q && git add . && git commit -qm first")
end

return {
  ["has nothing to say about a clean tree"] = function(t)
    repository(t)
    t.contains(t.qed("/review").output, "no changes to review")
  end,

  ["shows the model every kind of change, and lets it only read"] = function(t)
    repository(t)
    t.shell("echo staged >> a.txt && git add a.txt && echo unstaged >> a.txt && touch new.txt")
    local run = t.qed("/review the locking", { worker = {
      {
        expect = { "focus on: the locking", "?? new.txt", "+staged", "+unstaged" },
        calls = { { name = "run_shell_command", args = { command = "touch made" } } },
      },
      { expect = "there is no tool", text = "No defects." },
    } })
    t.contains(run.output, "No defects.")
    t.equal(t.read("made"), nil)
  end,

  ["fails outside a repository, and names no line of its source"] = function(t)
    local run = t.qed("/review", { fails = true })
    t.contains(run.error, "review: git could not list the changes")
    t.lacks(run.error, ".lua")
  end,
}
