// Talks to qed.

import { byId, say } from "./dom.js";

const problem = byId("problem");

/**
 * @param {string} path
 * @param {RequestInit} init
 * @param {HTMLElement} complaint Where a failure is shown.
 * @returns {Promise<Response | null>} Null on failure.
 */
export async function request(path, init, complaint) {
  try {
    const response = await fetch(path, { ...init, signal: AbortSignal.timeout(init.method === "POST" ? 10_000 : 120_000) });
    say(complaint, response.ok ? "" : await response.text());
    return response.ok ? response : null;
  } catch {
    say(complaint, "qed cannot be reached. Is qed serve still running? A browser also allows only five tabs of it.");
    return null;
  }
}

/**
 * @param {string} path
 * @param {string | object} [body]
 * @param {HTMLElement} [complaint]
 */
export const post = (path, body = "", complaint = problem) =>
  request(path, { method: "POST", body: typeof body === "string" ? body : JSON.stringify(body) }, complaint);

/**
 * @param {(frame: import("./types.js").Frame, fresh: boolean) => void} show
 *   A fresh frame is a connection's first, and holds everything.
 */
export function listen(show) {
  const events = new EventSource("/events");
  let fresh = true;
  events.onopen = () => {
    fresh = true;
    say(problem, "");
  };
  events.onmessage = ({ data }) => {
    const frame = JSON.parse(data);
    show(frame, fresh);
    fresh = false;
    if (frame.now.closed) {
      events.close();
      say(problem, "qed has stopped. qed serve --continue takes this session up again, at a new address.");
    }
  };
  events.onerror = () => {
    const refused = events.readyState === EventSource.CLOSED;
    say(problem, refused ? "This page is from an earlier run. Open the address that qed serve printed." : "The connection is lost. Trying again…");
  };
}
