// The panel in which permissions, proposed Goals and questions wait for an answer.

import { byId, element } from "./dom.js";
import * as render from "./render.js";
import { post } from "./server.js";

/** @import {Dialog, Frame, Question} from "./types.js" */

/** A click that was meant for the panel before this one must not answer it. */
const armMilliseconds = 400;

/** @type {HTMLFormElement} */
const panel = byId("panel");
/** @type {HTMLTextAreaElement} */
const box = byId("message");

let shownID = "";

/** @param {Partial<HTMLInputElement>} properties */
const input = (properties) => Object.assign(document.createElement("input"), properties);

/**
 * @param {Question} asked
 * @param {number} index
 */
function question({ question, header, options, multiSelect }, index) {
  const name = String(index);
  const own = input({ name, type: "text", placeholder: "Your own answer", ariaLabel: "Your own answer", autocomplete: "off" });
  const choices = (options ?? []).map(({ label, description }) => {
    const choice = input({ name, type: multiSelect ? "checkbox" : "radio", value: label });
    if (!multiSelect) {
      choice.onchange = () => (own.value = "");
      own.addEventListener("input", () => (choice.checked = false));
    }
    return element("label", "option", "", [choice, element("span", "", label), element("small", "", description)]);
  });
  return element("fieldset", "", "", [element("legend", "", header ? `${header}: ${question}` : question), ...choices, own]);
}

/**
 * Scroll bars may be invisible, and the end of a command must not go unnoticed.
 * @param {HTMLElement} body
 */
function moreBelow(body) {
  const warning = element("small", "more", "↓ More below");
  const measure = () => (warning.hidden = body.scrollHeight - body.scrollTop - body.clientHeight < 4);
  body.onscroll = measure;
  new ResizeObserver(measure).observe(body);
  return warning;
}

/** @param {Dialog} dialog */
function draw({ id, title, subject, diff, card, questions, choices }) {
  const body = element("div", "body", "", questions?.map(question));
  if (card?.heading) body.append(element("small", "", card.heading));
  if (subject) body.append(element("pre", "subject", subject));
  if (diff) body.append(render.patch(diff));
  if (card) body.append(render.rows(card));

  const labels = questions ? { allow: "Answer", always: "", reject: "Skip" } : { allow: "Allow", always: "Always allow", reject: "Reject" };
  const buttons = choices.map((value) =>
    Object.assign(element("button", value === "allow" ? "primary" : "", labels[value]), { value, disabled: true }));
  setTimeout(() => buttons.forEach((button) => (button.disabled = false)), armMilliseconds);
  const heading = Object.assign(element("h2", "", title), { id: "panel-title" });
  panel.replaceChildren(heading, body, element("div", "row", "", [...buttons, moreBelow(body)]));

  panel.onsubmit = (event) => {
    event.preventDefault();
    const given = new FormData(panel);
    const answers = questions?.map((_, index) => given.getAll(String(index)).filter(Boolean).join(", "));
    post("/answer", { id, choice: buttons.find((button) => button === event.submitter)?.value, answers });
  };
}

/** @param {Frame} frame */
export function showPanel({ now, dialog }) {
  if (now.dialog === shownID) return;
  shownID = now.dialog;
  const hadFocus = panel.contains(document.activeElement);
  panel.hidden = !dialog;
  if (!dialog) {
    panel.replaceChildren();
    if (hadFocus) box.focus();
    return;
  }
  draw(dialog);
  // Focus goes to the panel and never to a button, so that no key of a sentence being typed can approve.
  if (document.activeElement !== box || !box.value.trim()) panel.focus();
}

// Someone who was about to type when the panel came loses no letters.
panel.onkeydown = (event) => {
  if (event.target === panel && event.key.length === 1 && !event.ctrlKey && !event.metaKey) box.focus();
};
