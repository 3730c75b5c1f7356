// The header, the strip and the tab's title.

import { box, command } from "./composer.js";
import { byId, say } from "./dom.js";

/** @import {Now} from "./types.js" */

const menu = byId("modes");
const modes = [...menu.querySelectorAll("button")];

byId("model").onclick = () => command("/model");
byId("trust").onclick = () => command("/trust");
byId("go-on").onclick = () => command("/goal resume");

// This is no <select>, which would apply each mode that an arrow key or a letter passes.
for (const mode of modes) {
  mode.onclick = () => {
    menu.hidePopover();
    box.focus();
    command(`/approval-mode ${mode.value}`);
  };
}
menu.ontoggle = () => {
  if (menu.matches(":popover-open")) modes.find((mode) => mode.ariaChecked === "true")?.focus();
};
menu.onkeydown = (/** @type {KeyboardEvent} */ event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  modes[modes.findIndex((mode) => mode === event.target) + step]?.focus();
};

/** @param {Now} now */
function whyHeld({ trusted, model }) {
  if (!trusted) return "Nothing runs: this folder is not trusted.";
  return model ? "Nothing runs until you resume the Goal." : "Nothing runs: no model is set.";
}

/** @param {Now} now */
function statusOf({ goal, held, activity }) {
  if (held) return "not running";
  return goal?.status === "active" && activity === "verifying" ? "verifying" : goal?.status.replace("_", " ");
}

/** @param {Now} now */
export function showStatus(now) {
  const { goal, held } = now;
  const folder = now.workspace.split("/").pop() || "/";
  say(byId("workspace"), folder);
  byId("workspace").title = now.workspace;
  say(byId("model"), now.model || "Pick a model");
  byId("model").className = now.model ? "quiet" : "primary";
  say(byId("mode"), now.mode);
  for (const mode of modes) mode.ariaChecked = String(mode.value === now.mode);
  byId("untrusted").hidden = now.trusted;

  const status = statusOf(now);
  byId("strip").dataset.status = held ? "paused" : (goal?.status ?? "");
  say(byId("status"), status ?? "No Goal");
  say(byId("objective"), goal?.objective ?? "");
  say(byId("held"), held ? whyHeld(now) : "");
  say(byId("stalled"), goal?.stalled ?? "");
  say(byId("usage"), held ? "" : (goal?.usage ?? ""));
  byId("go-on").hidden = !((held || goal?.status === "paused") && now.trusted && now.model);
  byId("open-review").hidden = goal?.status !== "complete";
  document.title = [now.dialog ? "● waiting for you" : status, folder, "qed"].filter(Boolean).join(" · ");
}
