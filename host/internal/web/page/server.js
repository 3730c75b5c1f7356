// Talks to qed.

import { byId, say } from "./dom.js";

/** @import {Decision, Frame} from "./types.js" */

/** The session that this tab is attached to. It is empty for the server's own. */
export const session = new URLSearchParams(location.search).get("session") ?? "";

/** @param {string} id Empty for the server's own session. */
export const addressOf = (id) => (id ? `/?session=${encodeURIComponent(id)}` : "/");

/** @param {string} path */
export const url = (path) => `${path}?session=${encodeURIComponent(session)}`;

const unreachable = "qed cannot be reached. Is qed serve still running? A browser also allows only five tabs of it.";
const outdated = "This page is from an earlier run. Open the address that qed serve printed.";

/**
 * @param {string} path
 * @param {object} [body] Makes the request a POST.
 * @returns {Promise<{reply?: any, error?: string, status: number}>} The status is 0 if no answer came.
 */
export async function request(path, body) {
  try {
    const response = await fetch(url(path), body && { method: "POST", body: JSON.stringify(body) });
    const { status } = response;
    if (!response.ok) return { error: status === 401 ? outdated : await response.text(), status };
    return { reply: status === 204 ? undefined : await response.json(), status };
  } catch {
    return { error: unreachable, status: 0 };
  }
}

/**
 * Returns what the session decided, however long that takes. The id makes it safe to ask again.
 * @param {{id?: string, text?: string, images?: object[], goal?: object}} input
 * @returns {Promise<Decision>}
 */
export async function submit(input) {
  const posting = { id: crypto.randomUUID(), ...input };
  if (!byId("reconnect").hidden) byId("reconnect").click();
  for (;;) {
    const { reply, error, status } = await request("/input", posting);
    if (status !== 0 || stopped) return reply ?? { error };
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

/** Whether the server has said that it stops. */
let stopped = false;

/** @param {string} problem Empty while all is well. */
function report(problem) {
  say(byId("problem"), problem);
  byId("connection").hidden = !problem;
  document.body.classList.toggle("offline", Boolean(problem));
  dispatchEvent(new Event("connection"));
}

/**
 * @param {(frame: Frame, fresh: boolean) => void} show A fresh frame is a connection's first, and holds everything.
 */
export function listen(show) {
  const events = new EventSource(`${url("/events")}&list`);
  const reconnect = byId("reconnect");
  let fresh = true;
  reconnect.hidden = true;
  reconnect.onclick = () => listen(show);
  // A page that the browser sets aside for its Back button must not hold one of the six connections that it allows.
  onpagehide = () => events.close();
  onpageshow = ({ persisted }) => persisted && listen(show);
  events.onopen = () => {
    fresh = true;
    report("");
  };
  events.onmessage = ({ data }) => {
    /** @type {Frame} */
    const frame = JSON.parse(data);
    show(frame, fresh);
    fresh = false;
    if (!frame.now.closed) return;
    events.close();
    stopped = !frame.now.reopenable;
    reconnect.hidden = stopped;
    report(stopped ? "qed has stopped. qed serve --continue takes this session up again, at a new address." : "This session's process has ended.");
  };
  events.onerror = async () => {
    if (events.readyState !== EventSource.CLOSED) return report("The connection is lost. Trying again…");
    // The browser does not say why the stream was refused, so another request finds that out.
    const { error, status } = await request("/draft");
    reconnect.hidden = status === 401;
    report(error ?? "The connection is lost.");
  };
}
