// The message box. Its draft outlives a reload, and a message that could not be sent.

import { byId } from "./dom.js";
import { post } from "./server.js";

/** @type {HTMLTextAreaElement} */
const box = byId("message");
/** @type {HTMLFormElement} */
const form = byId("composer");
const stop = byId("stop");

box.value = sessionStorage.getItem("draft") ?? "";
addEventListener("pagehide", () => {
  sessionStorage.removeItem("draft");
  sessionStorage.setItem("draft", box.value);
});

/** @param {string} text */
export function giveBack(text) {
  box.value = box.value ? `${text}\n${box.value}` : text;
  box.focus();
}

/** Each message waits for the one before, so that they arrive in order. */
let sending = Promise.resolve();

form.onsubmit = (event) => {
  event.preventDefault();
  const text = box.value;
  if (!text.trim()) return;
  box.value = "";
  box.focus();
  byId("scroller").scrollTop = byId("scroller").scrollHeight;
  sending = sending.then(async () => {
    if (!(await post("/message", text))) giveBack(text);
  });
};

box.onkeydown = (event) => {
  if (event.isComposing) return;
  if (event.key === "Enter" && !event.shiftKey) {
    event.preventDefault();
    form.requestSubmit();
  } else if (event.key === "Escape" && !event.repeat && !stop.hidden) {
    stop.click();
  }
};

stop.onclick = () => {
  post("/interrupt");
  box.focus();
};

/** @param {import("./types.js").Now} now */
export function showComposer({ busy, goal }) {
  stop.hidden = !busy;
  box.placeholder = busy && goal?.status === "active" ? "Steer the Goal" : "Message or /command";
}
