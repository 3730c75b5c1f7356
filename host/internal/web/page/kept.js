// Owns all that has been typed and that the session does not have yet.
// The tab's own copy outlives a reload. The server's outlives the tab and the server, and is where a new tab starts.

import { request, session, url } from "./server.js";

/**
 * @typedef {object} Kept
 * @property {1} version
 * @property {string} message What is in the message box.
 * @property {{id: string, text: string}[]} outbox The messages that the session has not decided about.
 * @property {{dialog: string, texts: string[]}} answers The user's own answers to the questions of a dialog.
 * @property {import("./types.js").Values} goal The form of a new Goal.
 */

const key = `kept ${session}`;
const stored = JSON.parse(sessionStorage.getItem(key) ?? "null") ?? (await request("/draft")).reply;

/** @type {Kept} */
export const kept = { version: 1, message: "", outbox: [], answers: { dialog: "", texts: [] }, goal: {}, ...(stored?.version === 1 && stored) };

let timer = 0;
/** How many copies are due or on their way. Leaving the page cuts them off. */
let unsaved = 0;
/** Each copy waits for the one before, so that the server ends up with the latest. */
let saving = Promise.resolve();

/** @param {Partial<Kept>} change */
export function keep(change) {
  Object.assign(kept, change);
  try {
    sessionStorage.setItem(key, JSON.stringify(kept));
  } catch {
    // It is too large for the browser, so a reload must take the server's copy.
    sessionStorage.removeItem(key);
  }
  if (timer) return;
  unsaved++;
  timer = setTimeout(() => {
    timer = 0;
    saving = saving.then(async () => {
      await request("/draft", kept);
      unsaved--;
    });
  }, 250);
}

// What was typed in the last moment must reach the server too.
addEventListener("pagehide", () => unsaved > 0 && navigator.sendBeacon(url("/draft"), JSON.stringify(kept)));
