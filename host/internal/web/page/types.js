// The shapes that the server sends. Only type checkers read this file.

/**
 * @typedef {{tag?: string, text?: string, start?: number, children?: Markup[]}} Markup
 * @typedef {{heading: string, status: string, rows?: [string, string][]}} Card
 * @typedef {{name: string, title: string, by?: string, outcome?: string, failed?: boolean, output?: string, diff?: string}} Call
 * @typedef {{question: string, header?: string, multiSelect?: boolean, options: {label: string, description?: string}[] | null}} Question
 */

/**
 * @typedef {object} Entry
 * @property {"said" | "command" | "returned" | "answer" | "markdown" | "patch" | "output" | "notice" | "error" | "card" | "call"} kind
 * @property {string} [text]
 * @property {Markup[]} [nodes]
 * @property {Card} [card]
 * @property {Call} [call]
 */

/**
 * @typedef {object} Goal
 * @property {string} status
 * @property {string} usage
 * @property {string} stalled
 * @property {Card} card
 * @property {string} objective
 * @property {string[]} checks
 * @property {string[]} protect
 */

/**
 * @typedef {object} Dialog
 * @property {string} id
 * @property {string} title
 * @property {string} [subject]
 * @property {string} [diff]
 * @property {Card} [card]
 * @property {Question[]} [questions]
 * @property {("allow" | "always" | "reject")[]} choices
 */

/**
 * @typedef {object} Now
 * @property {string} workspace
 * @property {string} model
 * @property {string} mode
 * @property {boolean} trusted
 * @property {Goal | null} goal
 * @property {string} activity
 * @property {boolean} busy
 * @property {string} answer
 * @property {string} thought
 * @property {Call[]} [running]
 * @property {string[]} [queued]
 * @property {string} dialog The id of the dialog that waits, or empty.
 * @property {boolean} closed
 */

/** @typedef {{first: number, from: number, entries?: Entry[], now: Now, dialog?: Dialog}} Frame */

export {};
