// The message box. A message leaves the page's hands only when the session has taken it.

import { byId, element, redrawingEach, say } from "./dom.js";
import { attach, encode, takeImages } from "./images.js";
import { keep, kept } from "./kept.js";
import { addressOf, request, submit } from "./server.js";

/** @import {Decision, Now} from "./types.js" */

/** @type {HTMLTextAreaElement} */
export const box = byId("message");
/** @type {HTMLFormElement} */
const form = byId("composer");
const refusal = byId("refusal");

box.value = kept.message;
box.oninput = () => {
  keep({ message: box.value });
  say(refusal, "");
};

/** @param {string} text */
export function giveBack(text) {
  box.value = [text, box.value].filter(Boolean).join("\n");
  keep({ message: box.value });
}

/** @type {(items: {text: string}[]) => void} */
const showOutbox = redrawingEach(byId("outbox"), ({ text }) =>
  element("div", "text said queued", "", [element("small", "", "Not sent yet"), element("span", "", text)]));

/**
 * Sends a command for a button. The transcript shows what comes of it.
 * @param {string} text
 */
export async function command(text) {
  const { error = "", shown } = await submit({ text });
  say(refusal, shown ? "" : error);
}

/** Goes to a new session, and otherwise says why not. */
export async function startSession() {
  const { reply, error = "" } = await request("/session", {});
  if (reply) location.assign(addressOf(reply.session));
  say(refusal, error);
}

/** The inputs that this tab has sent, by the session's numbers. */
const sentHere = new Set();
/** @type {Now["switch"]} */
let switched;

/** Follows a /new or a /resume of this tab's. Either the decision or the frame may come first. */
function followSwitch() {
  if (!switched || !sentHere.delete(switched.input)) return;
  if (switched.session) location.assign(addressOf(switched.session));
  else startSession();
}

/**
 * @param {{id: string, text: string}} sent
 * @param {Decision} decision
 * @param {File[]} [images]
 */
function settle(sent, { error, about, shown, returned }, images = []) {
  keep({ outbox: kept.outbox.filter(({ id }) => id !== sent.id) });
  showOutbox(kept.outbox);
  // The transcript has what was returned, with a button to put it back.
  if (!error || returned) return;
  giveBack(sent.text);
  attach(images);
  say(refusal, shown ? "Not sent." : `Not sent. ${error}`);
  if (about === "model") submit({ text: "/model" });
}

// Only the server knows whether a message arrived before the page was last left.
showOutbox(kept.outbox);
for (const sent of kept.outbox) submit({ id: sent.id }).then((decision) => settle(sent, decision));

/** Each message waits for the one before, so that they arrive in order. */
let sending = Promise.resolve();

form.onsubmit = (event) => {
  event.preventDefault();
  const sent = { id: crypto.randomUUID(), text: box.value };
  const images = takeImages();
  if (!sent.text.trim() && images.length === 0) return;
  box.value = "";
  box.focus();
  keep({ message: "", outbox: [...kept.outbox, sent] });
  showOutbox(kept.outbox);
  say(refusal, "");
  byId("scroller").scrollTop = byId("scroller").scrollHeight;
  sending = sending.then(async () => {
    /** @type {Decision} */
    const decision = await encode(images).then(
      (encoded) => submit({ ...sent, images: encoded }),
      (error) => ({ error: `An image cannot be read: ${error.message}` }),
    );
    settle(sent, decision, images);
    sentHere.add(decision.input);
    followSwitch();
  });
};

box.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
};

byId("stop").onclick = () => {
  request("/interrupt", {});
  box.focus();
};

/** @param {Now} now */
export function showComposer({ busy, goal, switch: latest }) {
  switched = latest;
  followSwitch();
  byId("stop").hidden = !busy;
  box.placeholder = !busy ? "Message or /command" : goal?.status === "active" ? "Steer the Goal" : "Message";
}
