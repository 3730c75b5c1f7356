// The header, the strip and the tab's title.

import { byId, say } from "./dom.js";
import { post } from "./server.js";

/** @type {HTMLSelectElement} */
const mode = byId("mode");

byId("model").onclick = () => post("/message", "/model");
byId("trust").onclick = () => post("/message", "/trust");
// The menu shows only a mode that qed has confirmed, never one that was refused or is still on its way.
mode.onchange = () => {
  post("/message", `/approval-mode ${mode.value}`);
  mode.value = shownMode;
};

let shownMode = "";

/** @param {import("./types.js").Frame} frame */
export function showStatus({ now }) {
  const { goal } = now;
  const folder = now.workspace.split("/").pop() || "/";
  say(byId("workspace"), folder);
  byId("workspace").title = now.workspace;
  say(byId("model"), now.model || "Pick a model");
  byId("model").className = now.model ? "quiet" : "primary";
  // Setting it on every frame would disturb an open menu.
  if (now.mode !== shownMode) mode.value = shownMode = now.mode;
  byId("untrusted").hidden = now.trusted;

  const status = goal?.status === "active" && now.activity === "verifying" ? "verifying" : goal?.status.replace("_", " ");
  byId("strip").dataset.status = goal?.status ?? "";
  say(byId("status"), status ?? "No Goal");
  say(byId("objective"), goal?.objective ?? "");
  say(byId("stalled"), goal?.stalled ?? "");
  say(byId("usage"), goal?.usage ?? "");
  document.title = [now.dialog ? "● waiting for you" : status, folder, "qed"].filter(Boolean).join(" · ");
}
