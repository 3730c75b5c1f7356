// The review of a Goal: what calls for doubt first, then what proves the work, then the work itself.

import { button, element } from "./dom.js";
import { files } from "./patch.js";

/** @import {Check, Goal, Review, Run} from "./types.js" */

/**
 * @param {string} name
 * @param {string} heading
 * @param {Node[]} children
 */
const section = (name, heading, children) => element("section", name, "", [element("h3", "", heading), ...children]);

/** @param {string} text */
const remark = (text) => element("p", "omitted", text);

/** @param {string} text It has its paths and commands in backticks. */
const finding = (text) =>
  element("li", "text", "", text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? element("code", "", part) : document.createTextNode(part))));

/** @param {string[]} found */
const findings = (found) =>
  section("findings", "Findings", [
    found.length ? element("ul", "", "", found.map(finding)) : remark("qed has found nothing that calls for a closer look."),
  ]);

/** @param {Check} result */
function check({ command, before, after, fresh, flaky }) {
  /** @type {[string, Run | undefined][]} */
  const runs = [["Before", before], ["After", after]];
  if (fresh) runs.push(["Fresh copy", fresh]);
  const marks = runs.map(([when, run]) =>
    element("span", run ? (run.passed ? "run passed" : "run failed") : "run", `${when}: ${run?.words ?? "not run"}`));
  if (flaky) marks.push(element("span", "run failed", "Flaky"));
  const outputs = runs.flatMap(([when, run]) =>
    run ? [element("div", "", "", [element("small", "", when), element("pre", "", run.output || "No output is kept.")])] : []);
  const node = element("details", "check", "", [element("summary", "", "", [element("span", "path", command), ...marks]), element("div", "outputs", "", outputs)]);
  node.dataset.path = `check ${command}`;
  return node;
}

/**
 * Redraws target, and leaves open what the reader had opened.
 * @param {HTMLElement} target
 * @param {Review} review
 * @param {Goal | null} goal
 * @param {(verb: string) => void} act
 */
export function drawReview(target, { outdated, findings: found, checks = [], files: changed = [], noFiles }, goal, act) {
  const opened = new Map([...target.querySelectorAll("details")].map(({ dataset, open }) => [dataset.path ?? "", open]));
  const parts = [];
  if (goal) {
    const verdict = element("div", "card", "", [
      element("div", "heading", "", [element("strong", "", `Goal ${goal.status.replace("_", " ")}`), element("span", "", goal.usage)]),
      element("div", "text", goal.reason),
    ]);
    verdict.dataset.status = goal.status;
    const results = checks.map(check);
    for (const result of results) result.toggleAttribute("open", Boolean(opened.get(result.dataset.path ?? "")));
    const noChecks = remark("There is no check, so completion rests on the verifier model alone.");
    if (outdated) verdict.append(element("p", "banner", "Files have changed since the verdict. The diff shows them as they are now."));
    parts.push(verdict, findings(found), section("checks", "Checks", results.length ? results : [noChecks]));
  }
  const heading = changed.length === 1 ? "1 changed file" : `${changed.length || "No"} changed files`;
  parts.push(section("changes", heading, [changed.length ? files(changed, opened) : remark(noFiles ?? "No file has changed since the Goal was set.")]));

  const actions = element("div", "row actions");
  if (changed.length && goal?.status === "complete") actions.append(Object.assign(button("Commit", () => act("commit"), "primary"), { value: "commit" }));
  if (changed.length && goal?.status !== "active") actions.append(Object.assign(button("Undo…", () => act("undo")), { value: "undo" }));
  target.replaceChildren(...parts, actions);
}
