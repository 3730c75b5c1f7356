// The Goals dialog. The server turns what it sends into a /goal line.

import { byId, element, redrawing, say } from "./dom.js";
import * as render from "./render.js";
import { post, request } from "./server.js";

/** @import {Card, Goal} from "./types.js" */

/** @type {HTMLDialogElement} */
const dialog = byId("goals");
/** @type {HTMLFormElement} */
const form = byId("goal-form");
const problem = byId("goals-problem");
const views = [...byId("views").querySelectorAll("button")];
const verbs = [...byId("verbs").querySelectorAll("button")];
const fields = ["objective", "checks", "protect"];

/** @type {Goal | null} */
let goal = null;
let view = "";
/** What the form was last filled from. Until that changes it keeps what was typed, also after a refusal. */
let filled = ["", "", ""];

/** @param {string} name */
const field = (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

/** @param {string} name */
const lines = (name) => field(name).value.split("\n").map((line) => line.trim()).filter(Boolean);

/** @type {(card: Card | null) => void} */
const showCard = redrawing(byId("goal-card"), (card) => [card ? render.card(card) : element("p", "", "No Goal is set.")]);

/** @param {string} name */
function show(name) {
  view = name;
  say(problem, "");
  for (const button of views) button.ariaCurrent = String(button.value === name);
  byId("overview").hidden = name !== "status";
  form.hidden = name !== "set" && name !== "edit";
  byId("document").replaceChildren();
  if (!form.hidden) fill();
  else if (name !== "status") load(name);
}

function fill() {
  const from = view === "edit" && goal ? [goal.objective, goal.checks.join("\n"), goal.protect.join("\n")] : ["", "", ""];
  if (String(from) !== String(filled)) fields.forEach((name, i) => (field(name).value = from[i]));
  filled = from;
  byId("limits").hidden = view === "edit";
  say(byId("save-goal"), view === "edit" ? "Save" : goal && goal.status !== "complete" ? "Replace the Goal" : "Set the Goal");
  field("objective").focus();
}

/** @param {string} name */
async function load(name) {
  byId("document").replaceChildren(element("div", "doing", "Reading the workspace"));
  const entry = await (await request(`/${name}`, {}, problem))?.json();
  if (view !== name) return;
  byId("document").replaceChildren(...(entry ? [render.entry(entry)] : []));
  if (entry?.kind !== "markdown") return;
  const copy = element("button", "", "Copy as Markdown");
  copy.onclick = () => navigator.clipboard.writeText(entry.text).then(() => say(copy, "Copied"), (error) => say(problem, error.message));
  byId("document").append(element("div", "row", "", [copy]));
}

/** @param {object} command */
async function submit(command) {
  if (await post("/goal", command, problem)) dialog.close();
}

form.onsubmit = (event) => {
  event.preventDefault();
  const [checks, protect] = [1, 2].map((i) => (field(fields[i]).value === filled[i] ? undefined : lines(fields[i])));
  const [turns, minutes, tokens] = ["turns", "minutes", "tokens"].map((name) => (view === "set" ? Number(field(name).value) : 0));
  submit({ verb: view, objective: field("objective").value, checks, protect, turns, minutes, tokens });
};

for (const button of views) button.onclick = () => show(button.value);
for (const button of verbs) {
  button.onclick = () => {
    if (button.value !== "clear" || button.textContent !== "Clear") submit({ verb: button.value });
    else say(button, "Clear it for good?");
  };
  if (button.value === "clear") button.onblur = () => say(button, "Clear");
}
byId("close-goals").onclick = () => dialog.close();
byId("open-goals").onclick = () => {
  dialog.showModal();
  show(goal ? "status" : "set");
};

/** @param {import("./types.js").Frame} frame */
export function showGoals({ now, dialog: asked }) {
  goal = now.goal;
  showCard(goal?.card ?? null);
  const unfinished = Boolean(goal) && goal?.status !== "complete";
  const working = goal?.status === "active" && now.busy;
  /** @type {Record<string, boolean>} */
  const offered = { set: true, diff: true, edit: unfinished, pause: goal?.status === "active", resume: unfinished && !working };
  for (const button of [...views, ...verbs]) button.hidden = !(offered[button.value] ?? goal);
  if (asked && dialog.open) say(problem, "qed is waiting for your answer, behind this dialog.");
}
