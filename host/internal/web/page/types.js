// The shapes that the server sends. Only type checkers read this file.

/**
 * @typedef {{tag?: string, text?: string, start?: number, align?: string, children?: Markup[]}} Markup
 * @typedef {{heading: string, status: string, rows?: [string, string][]}} Card
 * @typedef {{question: string, header?: string, multiSelect?: boolean, options: {label: string, description?: string}[] | null}} Question
 * @typedef {{path: string, note?: string, added: number, removed: number, hunks: string, omitted?: number}} ChangedFile
 */

/**
 * @typedef {object} Call
 * @property {string} name
 * @property {string} title
 * @property {string} [whole] The title as it was written, if it has been folded or cut.
 * @property {string} [by]
 * @property {string} [outcome]
 * @property {boolean} [failed]
 * @property {string} [output]
 * @property {string} [diff]
 */

/**
 * @typedef {object} Entry
 * @property {"said" | "command" | "returned" | "answer" | "markdown" | "patch" | "output" | "notice" | "error" | "card" | "call"} kind
 * @property {string} [text]
 * @property {Markup[]} [nodes]
 * @property {Card} [card]
 * @property {Call} [call]
 * @property {ChangedFile[]} [files]
 */

/**
 * @typedef {object} Goal
 * @property {string} id
 * @property {number} revision
 * @property {string} status
 * @property {string} reason
 * @property {string} usage
 * @property {string} stalled
 * @property {Card} card
 * @property {string} objective
 * @property {string[]} checks
 * @property {string[]} protect
 * @property {string[]} setup
 * @property {boolean} fresh
 */

/**
 * @typedef {Record<string, string | string[] | boolean>} Values What a form holds, by the names that form.js gives.
 * @typedef {{passed: boolean, words: string, output?: string}} Run
 * @typedef {{command: string, before?: Run, after?: Run, fresh?: Run, flaky?: boolean}} Check
 * @typedef {{outdated?: boolean, findings: string[], checks?: Check[], files?: ChangedFile[], noFiles?: string}} Review
 */

/**
 * @typedef {object} Dialog
 * @property {string} id
 * @property {string} title
 * @property {string} [subject]
 * @property {string} [diff]
 * @property {Card} [card]
 * @property {Question[]} [questions]
 * @property {Values} [form] A proposed Goal, for editing.
 * @property {("allow" | "always" | "edit" | "reject")[]} choices
 */

/**
 * @typedef {object} Now
 * @property {string} session
 * @property {string} workspace
 * @property {string} model
 * @property {string} mode
 * @property {boolean} trusted
 * @property {Goal | null} goal
 * @property {string} activity
 * @property {boolean} held Whether the Goal is active though nothing runs.
 * @property {boolean} busy
 * @property {string} answer
 * @property {Markup[]} [nodes] The answer as Markdown.
 * @property {string} thought
 * @property {Call[]} [running]
 * @property {string[]} [queued]
 * @property {string} dialog The id of the dialog that waits, or empty.
 * @property {boolean} closed
 * @property {boolean} reopenable Whether the server goes on, though the session's process has ended.
 * @property {{input: number, session: string}} [switch] The latest input that asked for another session, or for a new one.
 */

/**
 * @typedef {object} Listing
 * @property {string} id
 * @property {string} title
 * @property {"waiting" | "running" | "open" | "stopped"} state
 * @property {string} [updated]
 * @property {string} [branch]
 * @property {boolean} [own]
 * @property {string} [goal] The id of its Goal.
 * @property {string} [status]
 * @property {string} [spend]
 */

/**
 * @typedef {object} Decision What the session made of an input.
 * @property {string} [error]
 * @property {string} [about] What the user must put right: "model", "trust", "stale", "objective" or an option of /goal.
 * @property {boolean} [shown] Whether the transcript has the error.
 * @property {boolean} [returned]
 * @property {number} [input] The number by which the session knows it.
 * @property {string} [session] The session to go to.
 */

/** @typedef {{first: number, from: number, entries?: Entry[], now: Now, dialog?: Dialog, sessions?: Listing[]}} Frame */

export {};
