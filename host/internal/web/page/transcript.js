// Keeps the transcript level with the server's, and in view while the reader is at its end.

import { giveBack } from "./composer.js";
import { byId, element, redrawing, say } from "./dom.js";
import * as render from "./render.js";

/** @import {Entry, Frame, Now} from "./types.js" */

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

scroller.addEventListener("scroll", () => {
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 8;
  following = atEnd || (following && scroller.scrollTop >= scrolledTo);
});
new ResizeObserver(follow).observe(scroller);

/** @param {Entry} shown */
function draw(shown) {
  if (shown.kind !== "returned") return render.entry(shown);
  const button = element("button", "", "Put back");
  button.onclick = () => giveBack(shown.text ?? "");
  return element("div", "unsent", "", [element("small", "", "Not sent"), render.entry(shown), button]);
}

/** @type {(now: Pick<Now, "answer" | "thought" | "running" | "queued"> & {doing: string}) => void} */
const showLive = redrawing(byId("live"), ({ answer, thought, running = [], queued = [], doing }) => [
  ...(answer ? [element("div", "text", answer)] : []),
  ...running.map((call) => render.call(call, true)),
  ...(doing ? [element("div", "doing", thought || doing)] : []),
  ...queued.map((text) => element("div", "text said queued", "", [element("small", "", "Queued"), element("span", "", text)])),
]);

/**
 * @param {Frame} frame
 * @param {boolean} fresh
 */
export function showTranscript({ first: oldest, from, entries = [], now }, fresh) {
  if (fresh || from !== first + transcript.childElementCount) {
    transcript.replaceChildren();
    first = from;
  }
  for (; first < oldest; first++) transcript.firstElementChild?.remove();
  transcript.append(...entries.map(draw));
  say(byId("dropped"), first ? `${first} earlier entries are no longer shown. The session's journal keeps them.` : "");
  byId("welcome").hidden = transcript.childElementCount > 0;

  const { answer, thought, running, queued } = now;
  const quiet = now.busy && !answer && !running && !now.dialog;
  showLive({ answer, thought, running, queued, doing: !quiet ? "" : now.activity === "verifying" ? "Verifying" : "Working" });
  if (entries.some(({ kind }) => kind === "command")) following = true;
  follow();
}
