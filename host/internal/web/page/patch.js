// Draws changes to files.

import { element } from "./dom.js";

/** @import {ChangedFile} from "./types.js" */

/** A patch of fewer lines than this is shown open. */
const shortPatch = 400;

/**
 * Draws the hunks of one file. Each line has its number in the old file if it was removed, and else in the new.
 * @param {string} text
 */
export function lines(text) {
  const node = element("pre", "patch");
  let [old, now] = [0, 0];
  for (const line of text.slice(Math.max(text.search(/^@@/m), 0)).replace(/\n$/, "").split("\n")) {
    const hunk = line.match(/^@@ -(\d+)\S* \+(\d+)/);
    if (hunk) [old, now] = [Number(hunk[1]), Number(hunk[2])];
    const kind = { "+": "added", "-": "removed", " ": "same" }[line.charAt(0)] ?? "hunk";
    const row = node.appendChild(element("span", kind, `${line}\n`));
    // After a part that was left out, the numbers are unknown until the next hunk.
    if (line.startsWith("[…")) [old, now] = [NaN, NaN];
    if (kind === "hunk") continue;
    row.dataset.line = String((kind === "removed" ? old : now) || "");
    if (kind !== "added") old++;
    if (kind !== "removed") now++;
  }
  return node;
}

/**
 * @param {ChangedFile} changed
 * @param {boolean} open
 */
function file({ path, note, added, removed, hunks, omitted }, open) {
  const summary = element("summary", "", "", [
    element("span", "path", path),
    element("small", "", note),
    element("span", "plus", added ? `+${added}` : ""),
    element("span", "minus", removed ? `−${removed}` : ""),
  ]);
  const node = /** @type {HTMLDetailsElement} */ (element("details", "file", "", [summary]));
  node.dataset.path = path;
  const fill = () => {
    if (!node.open || node.childElementCount > 1) return;
    if (hunks) node.append(lines(hunks));
    if (omitted) node.append(element("p", "omitted", `${omitted} more lines. qed -c -p "/goal diff" prints the whole patch.`));
    if (!hunks && !omitted) node.append(element("p", "omitted", "There are no lines to show."));
  };
  node.ontoggle = fill;
  node.open = open;
  fill();
  return node;
}

/**
 * @param {ChangedFile[]} changed
 * @param {Map<string, boolean>} [opened] Which files the user had open, by their path.
 */
export function files(changed, opened) {
  const short = changed.reduce((sum, { added, removed }) => sum + added + removed, 0) < shortPatch;
  const node = element("div", "files");
  for (const one of changed) node.append(file(one, opened?.get(one.path) ?? short));
  return node;
}
