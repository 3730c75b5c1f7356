// Keeps the transcript level with the server's, and in view while the reader is at its end.

import { box, giveBack } from "./composer.js";
import { button, byId, element, redrawingEach, say } from "./dom.js";
import * as render from "./render.js";

/** @import {Call, Entry, Frame, Now} from "./types.js" */

const scroller = byId("scroller");
const transcript = byId("transcript");

/** The number of the first entry on the page. */
let first = 0;
let following = true;
let scrolledTo = 0;

function follow() {
  if (following) scroller.scrollTop = scroller.scrollHeight;
  scrolledTo = scroller.scrollTop;
}

function noteScroll() {
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 8;
  following = atEnd || (following && scroller.scrollTop >= scrolledTo);
}

scroller.addEventListener("scroll", noteScroll);
new ResizeObserver(follow).observe(scroller);

/** @param {Entry} shown */
function draw(shown) {
  if (shown.kind !== "returned") return render.entry(shown);
  const putBack = button("Put back", () => {
    giveBack(shown.text ?? "");
    box.focus();
  });
  return element("div", "unsent", "", [element("small", "", "Not sent"), render.entry(shown), putBack]);
}

const showWriting = redrawingEach(byId("writing"), render.markup);
const showRunning = redrawingEach(byId("running"), (/** @type {Call} */ call) => render.call(call, true));
const showQueued = redrawingEach(byId("queued"), (/** @type {string} */ text) =>
  element("div", "text said queued", "", [element("small", "online", "Queued"), element("small", "offline", "Not sent"), element("span", "", text)]));

/** @param {Now} now */
function showLive({ nodes, thought, running, queued, busy, dialog, activity }) {
  showWriting(nodes);
  showRunning(running);
  showQueued(queued);
  const quiet = busy && !nodes && !running && !dialog;
  say(byId("doing"), !quiet ? "" : thought || (activity === "verifying" ? "Verifying" : "Working"));
}

/**
 * @param {Frame} frame
 * @param {boolean} fresh
 */
export function showTranscript({ first: oldest, from, entries = [], now }, fresh) {
  // The browser reports a scroll only at its next drawing, which may come after this frame.
  noteScroll();
  let place = scroller.scrollTop;
  if (fresh || from !== first + transcript.childElementCount) {
    transcript.replaceChildren();
    first = from;
  }
  if (first < oldest) {
    const before = transcript.offsetHeight;
    for (; first < oldest; first++) transcript.firstElementChild?.remove();
    place -= before - transcript.offsetHeight;
  }
  transcript.append(...entries.map(draw));
  say(byId("dropped"), first ? `${first} earlier entries are no longer shown. The session's journal keeps them.` : "");
  byId("welcome").hidden = transcript.childElementCount > 0;
  showLive(now);
  if (!following && scroller.scrollTop !== place) scroller.scrollTop = place;
  follow();
}
