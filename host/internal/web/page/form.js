// The fields of the forms that set, edit and resume a Goal. The session judges what they hold.

import { element, input, say } from "./dom.js";

/** @import {Values} from "./types.js" */

/**
 * @typedef {object} Field
 * @property {string} about The topic of the refusals that belong to it.
 * @property {string} label
 * @property {string} [hint]
 * @property {(label: string) => Control} control
 *
 * @typedef {{node: HTMLElement, get: () => any, set: (value: any) => void}} Control
 */

/** @param {string} label */
const textarea = (label) => Object.assign(document.createElement("textarea"), { ariaLabel: label, rows: 1 });

/**
 * @param {HTMLInputElement | HTMLTextAreaElement} node
 * @returns {Control}
 */
const textControl = (node) => ({ node, get: () => node.value.trim(), set: (value) => (node.value = value ?? "") });

/** @param {string} label */
const paragraph = (label) => textControl(Object.assign(textarea(label), { rows: 3 }));

/** @param {string} placeholder */
const word = (placeholder) => (/** @type {string} */ label) =>
  textControl(input({ type: "text", ariaLabel: label, placeholder, autocomplete: "off", autocapitalize: "off", spellcheck: false }));

/**
 * @param {string} label
 * @returns {Control}
 */
function tick(label) {
  const node = input({ type: "checkbox", ariaLabel: label });
  return { node, get: () => node.checked, set: (value) => (node.checked = Boolean(value)) };
}

/**
 * A list has a box for each item, since a command may have several lines. The last box is always empty.
 * @param {string} label
 * @returns {Control}
 */
function list(label) {
  const node = element("div", "list");
  const boxes = () => [...node.querySelectorAll("textarea")];
  const warning = element("small", "warning", "A box is one item, with all its lines. Enter starts the next.");
  const add = (value = "") => warning.before(Object.assign(textarea(label), { value, className: "code", spellcheck: false, autocapitalize: "off" }));
  const settle = () => {
    if (boxes().at(-1)?.value !== "") add();
    for (const box of boxes()) box.rows = box.value.split("\n").length;
    warning.hidden = !boxes().some((box) => box.value.trim().includes("\n"));
  };
  node.oninput = settle;
  node.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing) return;
    event.preventDefault();
    boxes()[boxes().findIndex((box) => box === event.target) + 1]?.focus();
  };
  return {
    node,
    get: () => boxes().map((box) => box.value.trim()).filter(Boolean),
    set(values) {
      node.replaceChildren(warning);
      for (const value of values ?? []) add(value);
      settle();
    },
  };
}

/** @type {Record<string, Field>} */
const fields = {
  objective: { about: "objective", label: "Objective", control: paragraph },
  checks: { about: "--check", label: "Checks", hint: "Commands that must exit 0. They run without asking.", control: list },
  protect: { about: "--protect", label: "Protected paths", hint: "Globs of files that must not change.", control: list },
  fresh: { about: "--fresh", label: "Fresh copy", hint: "The checks must pass again in a copy that holds only what a commit would.", control: tick },
  setup: { about: "--setup", label: "Set-up", hint: "Commands that prepare that copy, or a new worktree.", control: list },
  worktree: { about: "--worktree", label: "Worktree", hint: "With a name, the Goal runs in the background, on branch qed/NAME.", control: word("none") },
  turns: { about: "--max-turns", label: "Turns", control: word("default") },
  minutes: { about: "--max-minutes", label: "Minutes", control: word("default") },
  tokens: { about: "--token-budget", label: "Tokens", control: word("default") },
  cost: { about: "--max-cost", label: "Dollars", control: word("default") },
};

export const terms = ["objective", "checks", "protect", "fresh", "setup"];
export const limits = ["turns", "minutes", "tokens", "cost"];

/**
 * Fills a form with the named fields.
 * @param {HTMLFormElement} form
 * @param {string[]} names
 */
export function build(form, names) {
  const row = element("div", "limits");
  const parts = names.map((name) => {
    const { about, label, hint, control } = fields[name];
    const editor = control(label);
    const fault = Object.assign(element("p", "fault"), { role: "alert", hidden: true });
    const node = element("div", "field", "", [element("span", "label", `${label} `, [element("small", "", hint)]), editor.node]);
    node.dataset.name = name;
    node.addEventListener("input", () => say(fault, ""));
    (limits.includes(name) ? row : form).append(node);
    // A limit's box is too narrow for a sentence, so its fault goes below the row.
    (limits.includes(name) ? row : node).append(fault);
    editor.set(undefined);
    return { name, about, label, fault, get: editor.get, set: editor.set };
  });
  if (row.hasChildNodes()) form.append(row, element("small", "", "A limit of -1 is none. Tokens may be written as 500k or 2m."));
  form.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };

  /** @param {string} name */
  const focus = (name) => /** @type {HTMLElement | null} */ (form.querySelector(`[data-name=${name}] :is(input, textarea)`))?.focus();
  return {
    focus,
    /** @returns {Values} */
    read: () => Object.fromEntries(parts.map(({ name, get }) => [name, get()])),
    /** @param {Record<string, unknown>} values */
    fill(values) {
      for (const { name, set, fault } of parts) {
        set(values[name]);
        say(fault, "");
      }
    },
    /**
     * Shows an error at the field that it is about, and returns false if the form has no such field.
     * @param {string | undefined} topic
     * @param {string} error
     */
    blame(topic, error) {
      const blamed = parts.find(({ about }) => about === topic);
      for (const part of parts) say(part.fault, part === blamed ? `${part.label}: ${error}` : "");
      if (blamed) focus(blamed.name);
      blamed?.fault.scrollIntoView({ block: "nearest" });
      return Boolean(blamed);
    },
  };
}
