local function answering(answer)
  return { answers = { answer }, worker = answer == "Update it" and { { expect = "Update AGENTS.md", text = "Done." } } or nil }
end

return {
  ["writes a new AGENTS.md"] = function(t)
    t.qed("/init", { worker = {
      { expect = "Write a new AGENTS.md", calls = { { name = "write_file", args = { file_path = "AGENTS.md", content = "Run make." } } } },
      { text = "Written." },
    } })
    t.equal(t.read("AGENTS.md"), "Run make.")
  end,

  ["leaves one that exists alone when nobody can be asked"] = function(t)
    t.write("AGENTS.md", "Mine.")
    t.contains(t.qed("/init").output, "is unchanged")
  end,

  ["asks before it updates one"] = function(t)
    t.write("AGENTS.md", "Mine.")
    t.contains(t.qed("/init", answering("Leave it")).output, "is unchanged")
    t.contains(t.qed("/init", answering("Update it")).output, "Done.")
  end,

  ["shows its usage for any other argument"] = function(t)
    t.contains(t.qed("/init please").output, "Usage: /init")
  end,
}
