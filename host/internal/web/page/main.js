// Starts the page, and hands each frame to its parts.

import { showComposer } from "./composer.js";
import { showGoals } from "./goals.js";
import { showPanel } from "./panel.js";
import { listen } from "./server.js";
import { showStatus } from "./status.js";
import { showTranscript } from "./transcript.js";

// The cookie has the token now.
history.replaceState(null, "", "/");

listen((frame, fresh) => {
  showStatus(frame);
  showComposer(frame.now);
  showPanel(frame);
  showGoals(frame);
  showTranscript(frame, fresh);
});
