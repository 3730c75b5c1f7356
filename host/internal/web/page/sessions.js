// The list of the project's sessions, and the notifications that follow from it.

import { startSession } from "./composer.js";
import { byId, element, redrawingEach, say } from "./dom.js";
import { openNewGoal } from "./goals.js";
import { kept } from "./kept.js";
import { addressOf } from "./server.js";

/** @import {Frame, Listing} from "./types.js" */

/** @type {HTMLDialogElement} */
const dialog = byId("sessions");

/** The id of the session on the page. */
let here = "";
/**
 * What there was to tell of each session in the last list. It is null before the first.
 * @type {Map<string, string> | null}
 */
let told = null;

/** @param {Listing} listing */
const address = ({ id, own }) => addressOf(own ? "" : id);

/** @param {Listing} listing */
function statusOf({ state, status }) {
  if (state === "waiting") return "needs you";
  return state === "running" ? state : (status?.replace("_", " ") ?? "no Goal");
}

/** @param {Listing} listing */
function row(listing) {
  const { id, title, state, status, spend, branch, updated } = listing;
  const when = updated && new Date(updated).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const facts = [id === here ? "this one" : state === "open" ? "open" : "", branch, spend, when].filter(Boolean).join(" · ");
  const node = element("a", "session", "", [
    element("span", "pill", statusOf(listing)),
    element("span", "title", title || "A new session"),
    element("small", "", facts),
  ]);
  node.dataset.status = { waiting: "blocked", running: "active", open: status, stopped: status }[state] ?? "";
  return Object.assign(node, { href: address(listing), title: id, ariaCurrent: String(id === here) });
}

const showList = redrawingEach(byId("list"), row);

/**
 * Returns what is worth telling of a session, which is nothing while its Goal is at work.
 * @param {Listing} listing
 */
function news({ state, status }) {
  if (state === "waiting") return "qed needs you";
  return status && status !== "active" ? `Goal ${status.replace("_", " ")}` : "";
}

/** @param {Listing[]} listings */
function notify(listings) {
  const before = told;
  told = new Map();
  for (const listing of listings) {
    const text = news(listing);
    const key = `${listing.goal} ${text}`;
    // A Goal that had stopped is no news when a question about it has been answered.
    const repeated = before?.get(listing.id)?.split("\n").includes(key);
    told.set(listing.id, listing.state === "waiting" ? `${key}\n${listing.goal} ${news({ ...listing, state: "open" })}` : key);
    const watched = listing.id === here && document.hasFocus();
    if (!before || !text || repeated || watched || permission() !== "granted") continue;
    // The tag makes one notification of those of several tabs.
    new Notification(text, { body: listing.title, tag: `${listing.id} ${key}` }).onclick = () => {
      window.focus();
      if (listing.id !== here) location.assign(address(listing));
    };
  }
}

const permission = () => globalThis.Notification?.permission ?? "denied";

function showPermission() {
  byId("notify").hidden = permission() !== "default";
  const words = { default: "", granted: "You are notified when a Goal stops or waits.", denied: "This browser does not allow notifications." };
  say(byId("notifying"), words[permission()]);
}

byId("notify").onclick = () => Notification.requestPermission().then(showPermission);
byId("close-sessions").onclick = () => dialog.close();
byId("open-sessions").onclick = () => {
  showPermission();
  dialog.showModal();
};
byId("new-session").onclick = () => {
  dialog.close();
  startSession();
};
byId("new-in-worktree").onclick = () => {
  dialog.close();
  openNewGoal({ worktree: kept.goal.worktree || `goal-${crypto.randomUUID().slice(0, 4)}` });
};

/** @param {Frame} frame */
export function showSessions({ now, sessions }) {
  here = now.session;
  if (!sessions) return;
  showList(sessions);
  say(byId("branch"), sessions.find(({ id }) => id === here)?.branch ?? "");
  const waiting = sessions.filter(({ id, state }) => id !== here && state === "waiting").length;
  say(byId("need-you"), waiting ? String(waiting) : "");
  byId("open-sessions").title = waiting ? `Sessions that need you: ${waiting}` : "The sessions of this project";
  notify(sessions);
}
