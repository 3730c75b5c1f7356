// Starts the page, and hands each frame to its parts.

import { showComposer } from "./composer.js";
import { showGoals } from "./goals.js";
import "./keys.js";
import { showPanel } from "./panel.js";
import { addressOf, listen, session } from "./server.js";
import { showSessions } from "./sessions.js";
import { showStatus } from "./status.js";
import { showTranscript } from "./transcript.js";

// The cookie has the token now.
history.replaceState(null, "", addressOf(session));

listen((frame, fresh) => {
  showStatus(frame.now);
  showComposer(frame.now);
  showPanel(frame);
  showGoals(frame.now);
  showSessions(frame);
  showTranscript(frame, fresh);
});
