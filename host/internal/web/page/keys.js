// The keys that work wherever the focus is, so that nothing typed or pasted is lost and Esc always stops the work.

import { box } from "./composer.js";
import { byId } from "./dom.js";
import { attach } from "./images.js";

const panel = byId("panel");
const modes = byId("modes");

/** A dialog or a menu has the keyboard to itself, and Esc closes it. */
const covered = () => Boolean(document.querySelector("dialog[open], :popover-open"));

/** @param {EventTarget | null} target */
const takesText = (target) => target instanceof Element && target.matches("textarea, input[type=text]");

/** Text is an answer if the focus is at a question, and otherwise a message. */
function fieldForText() {
  const focused = document.activeElement;
  const around = panel.contains(focused) ? (focused?.closest("fieldset") ?? panel) : null;
  return /** @type {HTMLInputElement | null | undefined} */ (around?.querySelector("input[type=text]")) ?? box;
}

addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const isLetter = [...event.key].length === 1 && !event.ctrlKey && !event.metaKey;
  // The space bar presses a button and scrolls the transcript.
  const isText = isLetter && (event.key !== " " || event.target === panel);
  // Text closes the menu of modes, or the first space of a sentence would choose the mode that has the focus.
  if (isText && modes.matches(":popover-open")) modes.hidePopover();
  if (covered()) return;
  if (event.key === "Escape") {
    if (!event.repeat && !byId("stop").hidden) byId("stop").click();
  } else if (event.key === "Tab" && !event.shiftKey && event.target === box && !panel.hidden) {
    event.preventDefault();
    /** @type {HTMLElement} */ (panel.querySelector("input, button:enabled") ?? panel).focus();
  } else if (isText && !takesText(event.target)) {
    fieldForText().focus();
  }
});

addEventListener("paste", (event) => {
  const pasted = event.clipboardData;
  if (!pasted || covered()) return;
  const text = pasted.getData("text/plain");
  // A spreadsheet also offers a picture of the cells that were copied, and a file manager the name of the file.
  if (pasted.files.length > 0 && !(text && pasted.types.includes("text/html"))) {
    event.preventDefault();
    attach(pasted.files);
  } else if (!takesText(event.target)) {
    event.preventDefault();
    const field = fieldForText();
    field.focus();
    field.setRangeText(text, field.value.length, field.value.length, "end");
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
});
