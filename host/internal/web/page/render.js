// Turns entries and their parts into elements.

import { element } from "./dom.js";
import { files, lines } from "./patch.js";

/** @import {Call, Card, Entry, Markup} from "./types.js" */

/** @type {Record<string, string>} */
const verbs = {
  run_shell_command: "run", read_file: "read", write_file: "write", grep_search: "grep",
  ask_user_question: "ask", update_goal: "propose", propose_goal: "propose",
};

/**
 * @param {Markup} node
 * @returns {Node}
 */
export function markup({ tag, text = "", start, align, children = [] }) {
  if (!tag) return document.createTextNode(text);
  const node = element(tag, align ?? "", text, children.map(markup));
  if (node instanceof HTMLOListElement) node.start = start ?? 0;
  return tag === "table" ? element("div", "table", "", [node]) : node;
}

/** @param {Card} card */
export function rows({ rows = [] }) {
  return element("dl", "", "", rows.flatMap(([label, value]) => [element("dt", "", label), element("dd", "", value)]));
}

/** @param {Card} shown */
export function card(shown) {
  const [title, ...rest] = shown.heading.split(" · ");
  const heading = element("div", "heading", "", [element("strong", "", title), element("span", "", rest.join(" · "))]);
  const node = element("section", "card", "", [heading, rows(shown)]);
  node.dataset.status = shown.status;
  return node;
}

/**
 * @param {Call} shown
 * @param {boolean} [running]
 */
export function call({ name, title, whole, by, outcome, failed, output, diff }, running) {
  const verb = Object.hasOwn(verbs, name) ? verbs[name] : name;
  // A tick beside a proposal would read as a verdict.
  const [state, mark] = running ? ["running", "…"] : failed ? ["failed", "✗"] : verb === "propose" ? ["proposed", "?"] : ["passed", "✓"];
  const summary = element("summary", "", "", [
    element("span", "mark", mark),
    element("b", "", by === "check" ? by : by && by !== "user" ? `${by} ${verb}` : verb),
    element("span", "title", title),
    element("span", "outcome", outcome),
  ]);
  const detail = diff ? lines(diff) : element("pre", "", output || (running ? "Still running." : "No output."));
  const node = element("details", `call ${state}`, "", [summary, ...(whole ? [element("pre", "whole", whole)] : []), detail]);
  node.toggleAttribute("open", Boolean(diff || (output && by === "user")));
  return node;
}

/**
 * Marks the runs of spaces that line up columns, which a narrow screen closes.
 * @param {string} text
 */
const columns = (text) => text.split(/(?<=\S)( {3,})/).map((part, i) => (i % 2 ? element("span", "gap", part) : document.createTextNode(part)));

/** @param {Entry} shown */
export function entry(shown) {
  const { kind, text = "", nodes } = shown;
  if (shown.card) return card(shown.card);
  if (shown.call) return call(shown.call);
  if (nodes) return element("div", `prose ${kind}`, "", nodes.map(markup));
  if (shown.files) return files(shown.files);
  if (kind === "output") return element("div", "text output", "", columns(text));
  return element("div", `text ${kind}`, text);
}
