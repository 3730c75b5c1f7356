// The Goals dialog. The server turns what it sends into a /goal line, and it closes once the session has taken that.

import { armLater, button, byId, element, redrawing, say } from "./dom.js";
import { build, limits, terms } from "./form.js";
import { keep, kept } from "./kept.js";
import * as render from "./render.js";
import { drawReview } from "./review.js";
import { addressOf, request, submit } from "./server.js";

/** @import {Card, Goal, Now, Values} from "./types.js" */

/** @type {HTMLDialogElement} */
const dialog = byId("goals");
const problem = byId("goals-problem");
const sheet = byId("document");
const views = [...byId("views").querySelectorAll("button")];
const verbs = [...byId("verbs").querySelectorAll("button")];

const forms = {
  set: build(byId("set-form"), [...terms, "worktree", ...limits]),
  edit: build(byId("edit-form"), terms),
  resume: build(byId("resume-form"), limits),
};
const setButton = Object.assign(element("button", "primary"), { id: "set-goal" });
byId("set-form").append(element("div", "row actions", "", [setButton]));
byId("edit-form").append(element("div", "row actions", "", [Object.assign(element("button", "primary", "Save"), { id: "save-goal" })]));

/** @type {Now | null} */
let now = null;
let view = "";
/**
 * The Goal that each form was written for. The session refuses the form if that has changed since.
 * @type {{set: Goal | null, edit: Goal | null}}
 */
const seen = { set: null, edit: null };
/** What the review or the receipt was last read for. */
let loaded = "";
let sending = false;

/** @type {(card: Card | null) => void} */
const showCard = redrawing(byId("goal-card"), (card) => [card ? render.card(card) : element("p", "", "No Goal is set.")]);

/** @param {Goal | null | undefined} goal */
const unfinished = (goal) => Boolean(goal) && goal?.status !== "complete";

/** @param {string} name */
function show(name) {
  view = name;
  say(problem, "");
  for (const tab of views) tab.ariaCurrent = String(tab.value === name);
  dialog.dataset.view = name;
  byId("overview").hidden = name !== "status";
  byId("set-form").hidden = name !== "set";
  byId("edit-form").hidden = name !== "edit";
  byId("clearing").hidden = true;
  sheet.replaceChildren();
  loaded = "";
  seen.set = now?.goal ?? null;
  nameSetButton();
  if (name === "set" || name === "edit") forms[name].focus("objective");
  load();
}

/** @param {string} name */
function open(name) {
  fillEdit();
  forms.resume.fill({});
  forms.set.fill(kept.goal);
  dialog.showModal();
  show(name);
}

/** @param {Values} [values] They replace those in the form, field by field. */
export function openNewGoal(values) {
  keep({ goal: { ...kept.goal, ...values } });
  open("set");
}

function nameSetButton() {
  say(setButton, forms.set.read().worktree ? "Start it in the worktree" : unfinished(seen.set) ? "Replace the Goal" : "Set the Goal");
}

/** Reads the review or the receipt, and again whenever the Goal has moved on. */
async function load() {
  const goal = now?.goal;
  const wanted = JSON.stringify([view, goal?.id, goal?.revision, goal?.status, now?.activity, now?.busy]);
  if (!dialog.open || !["review", "receipt"].includes(view) || wanted === loaded) return;
  loaded = wanted;
  if (!sheet.hasChildNodes()) sheet.append(element("div", "doing", "Reading the workspace"));
  const { reply, error } = await request(`/${view}`);
  if (loaded !== wanted) return;
  say(problem, error ?? "");
  if (error) sheet.replaceChildren();
  else if (view === "review") drawReview(sheet, reply, goal ?? null, (verb) => send(verb, {}, goal ?? null));
  else sheet.replaceChildren(render.entry(reply), element("div", "row", "", [copyButton(reply.text)]));
}

/** @param {string} text */
function copyButton(text) {
  const copy = button("Copy as Markdown", () =>
    navigator.clipboard.writeText(text).then(() => say(copy, "Copied"), (error) => say(problem, error.message)));
  return copy;
}

/**
 * @param {string} verb
 * @param {Values} values
 * @param {Goal | null} expected
 * @param {ReturnType<typeof build>} [form] Where an error belongs.
 * @returns {Promise<boolean>} Whether the session took it.
 */
async function send(verb, values, expected, form) {
  if (sending) return false;
  dialog.ariaBusy = String((sending = true));
  say(problem, "");
  const expects = { id: expected?.id ?? "", revision: expected?.revision ?? 0 };
  const { error, about, returned, session } = await submit({ goal: { ...values, verb, expects } });
  dialog.ariaBusy = String((sending = false));
  if (!error && !returned) {
    if (verb === "set") keep({ goal: {} });
    if (session) location.assign(addressOf(session));
    dialog.close();
    return true;
  }
  const text = about === "stale" ? catchUp() : (error ?? "That was interrupted, and nothing has changed.");
  if (!form?.blame(about, text)) say(problem, text);
  if (about === "trust") problem.append(" ", button("Trust it", () => submit({ text: "/trust" }).then(({ error }) => say(problem, error ?? ""))));
  if (about === "model") problem.append(" ", button("Pick a model", () => (dialog.close(), byId("model").click())));
  problem.scrollIntoView({ block: "nearest" });
  return false;
}

/** The fields of Edit that differ from the Goal which it was filled from. */
function edits() {
  const before = /** @type {Record<string, unknown>} */ (seen.edit ?? {});
  return Object.fromEntries(Object.entries(forms.edit.read()).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(before[name])));
}

/** @param {Values} [typed] What is to stay in the form. */
function fillEdit(typed) {
  seen.edit = now?.goal ?? null;
  forms.edit.fill({ ...seen.edit, ...typed });
}

/** Moves the forms on to the Goal as it is now, keeping what was typed, and returns what to tell the user. */
function catchUp() {
  const goal = now?.goal ?? null;
  fillEdit(edits());
  seen.set = goal;
  nameSetButton();
  return `Nothing was done, because the Goal has changed in the meantime. ${goal ? `It is now: ${goal.objective}` : "There is none now."}`;
}

/**
 * @param {string} id
 * @param {() => void} action
 */
function onSubmit(id, action) {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    action();
  };
}

byId("set-form").oninput = () => {
  keep({ goal: forms.set.read() });
  nameSetButton();
};
onSubmit("set-form", () => send("set", forms.set.read(), seen.set, forms.set));
onSubmit("resume-form", () => send("resume", forms.resume.read(), now?.goal ?? null, forms.resume));
onSubmit("edit-form", () => {
  const changed = edits();
  if (changed.objective === "") forms.edit.blame("objective", "it must not be empty");
  else if (Object.keys(changed).length === 0) say(problem, "Nothing has been changed, so there is nothing to save.");
  else send("edit", changed, seen.edit, forms.edit);
});

/** @type {HTMLButtonElement} */
const clearForGood = byId("clear-for-good");
for (const tab of views) tab.onclick = () => show(tab.value);
for (const verb of verbs) {
  verb.onclick = () => {
    const goal = now?.goal ?? null;
    if (verb.value === "clear") {
      byId("clearing").hidden = false;
      clearForGood.onclick = () => send("clear", {}, goal);
      armLater(clearForGood);
    } else if (!verb.form) {
      send(verb.value, {}, goal);
    }
  };
}
byId("close-goals").onclick = () => dialog.close();
byId("open-goals").onclick = () => open(now?.goal ? "status" : "set");
byId("open-review").onclick = () => open("review");

/** The dialog covers the page's own banners and its panel. */
function showBehind() {
  const connection = byId("connection").hidden ? "" : byId("problem").textContent;
  say(byId("behind"), connection || (now?.dialog ? "qed is waiting for your answer, behind this dialog." : ""));
}
addEventListener("connection", () => {
  showBehind();
  // What could not be read without a connection is read again with the next frame.
  loaded = "";
});

/** @param {Now} latest */
export function showGoals(latest) {
  now = latest;
  const { goal, held } = latest;
  const active = goal?.status === "active";
  const resumable = unfinished(goal) && (!active || held);
  /** @type {Record<string, boolean>} */
  const offered = { set: true, review: true, edit: unfinished(goal), pause: active, resume: resumable, undo: Boolean(goal) && !active };
  for (const one of [...views, ...verbs]) one.hidden = !(offered[one.value] ?? goal);
  byId("resume-form").hidden = !resumable;
  // Until something is typed in it, Edit follows the Goal.
  const moved = goal?.id !== seen.edit?.id || goal?.revision !== seen.edit?.revision;
  if (dialog.open && moved && (!seen.edit || Object.keys(edits()).length === 0)) fillEdit();
  showCard(goal?.card ?? null);
  showBehind();
  load();
}
