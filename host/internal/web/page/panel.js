// The panel in which permissions, proposed Goals and questions wait for an answer.

import { box, giveBack } from "./composer.js";
import { armLater, byId, element, input, say } from "./dom.js";
import { openNewGoal } from "./goals.js";
import { keep, kept } from "./kept.js";
import { lines } from "./patch.js";
import * as render from "./render.js";
import { request } from "./server.js";

/** @import {Dialog, Frame, Question} from "./types.js" */

/** @type {HTMLFormElement} */
const panel = byId("panel");

/** The id of the dialog that is drawn, and null before the first frame. */
let shownID = /** @type {string | null} */ (null);

const noAnswers = { dialog: "", texts: [] };

/** @returns {HTMLInputElement[]} */
const ownFields = () => Array.from(panel.querySelectorAll("input[type=text]"));

/**
 * @param {Question} asked
 * @param {number} index
 */
function question({ question, header, options, multiSelect }, index) {
  const name = String(index);
  const own = input({ name, type: "text", placeholder: "Your own answer", ariaLabel: "Your own answer", autocomplete: "off" });
  own.value = kept.answers.texts[index] ?? "";
  const choices = (options ?? []).map(({ label, description }) => {
    const choice = input({ name, type: multiSelect ? "checkbox" : "radio", value: label });
    if (!multiSelect) {
      choice.oninput = () => (own.value = "");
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
  new ResizeObserver(() => requestAnimationFrame(measure)).observe(body);
  return warning;
}

/** @param {Dialog} dialog */
function buttonsOf({ questions, form, choices }) {
  const labels = {
    allow: questions ? "Answer" : form ? "Set it" : "Allow",
    always: "Always allow",
    edit: "Edit first",
    reject: questions ? "Skip" : "Reject",
  };
  return choices.map((value) => {
    const node = /** @type {HTMLButtonElement} */ (element("button", value === "allow" ? "primary" : "", labels[value]));
    node.value = value;
    // Answer does nothing until an answer has been given, so it need not wait.
    if (!(questions && value === "allow")) armLater(node);
    return node;
  });
}

/**
 * @param {Dialog} dialog
 * @param {string | undefined} choice
 * @param {HTMLElement} fault
 */
async function answer({ id, questions, form }, choice, fault) {
  const given = new FormData(panel);
  const answers = questions?.map((_, index) => given.getAll(String(index)).filter(Boolean).join(", "));
  // The panel may close before the reply comes, and what was answered must not then be handed back.
  const own = kept.answers;
  if (choice === "allow") keep({ answers: noAnswers });
  const { error, status } = await request("/answer", { id, choice, answers });
  if (!error) {
    if (choice === "edit") openNewGoal(form);
    return;
  }
  if (choice === "allow") keep({ answers: own });
  if (shownID !== id) handBackAnswers();
  // A conflict means that another tab was first, and the panel is about to close.
  say(fault, status === 409 ? "" : error);
}

/** @param {Dialog} dialog */
function draw(dialog) {
  const { id, title, subject, diff, card, questions } = dialog;
  const body = element("div", "body", "", questions?.map(question));
  if (card?.heading) body.append(element("small", "", card.heading));
  if (subject) body.append(element("pre", "subject", subject));
  if (diff) body.append(lines(diff));
  if (card) body.append(render.rows(card));
  const heading = Object.assign(element("h2", "", title), { id: "panel-title" });
  const fault = Object.assign(element("p", "fault"), { role: "alert", hidden: true });
  const buttons = buttonsOf(dialog);
  panel.replaceChildren(heading, body, fault, element("div", "row", "", [...buttons, moreBelow(body)]));

  panel.oninput = () => {
    keep({ answers: { dialog: id, texts: ownFields().map((field) => field.value) } });
    say(fault, "");
  };
  panel.onsubmit = (event) => {
    event.preventDefault();
    answer(dialog, buttons.find((button) => button === event.submitter)?.value, fault);
  };
}

/** Moves to the message box what was typed for a question that has gone. */
function handBackAnswers() {
  const { dialog, texts } = kept.answers;
  if (!dialog || dialog === shownID) return;
  giveBack(texts.filter(Boolean).join("\n"));
  keep({ answers: noAnswers });
}

/** @param {Frame} frame */
export function showPanel({ now, dialog }) {
  if (now.dialog === shownID) return;
  shownID = now.dialog;
  handBackAnswers();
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

panel.onkeydown = (event) => {
  const option = panel.querySelector("input");
  if (event.target !== panel || event.key !== "ArrowDown" || !option) return;
  event.preventDefault();
  option.focus();
  if (option.type === "radio") option.click();
};

// A dialog that closes gives the focus back to its button, though the panel may have come meanwhile.
byId("goals").addEventListener("close", () => panel.hidden || panel.focus());

addEventListener("connection", () => {
  for (const fault of panel.querySelectorAll("p")) say(fault, "");
});
