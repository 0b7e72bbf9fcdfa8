// For tests of live sessions with the stand-in of live-agent.js. It needs no test runner.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./sandbox.js";

/** Puts the stand-in on the sandbox's PATH as `claude`, which is then live by default. */
export function installLiveAgent(box) {
  const script = `#!/bin/sh\nexec node "${join(ROOT, "test/support/live-agent.js")}" "$@"\n`;
  writeFileSync(join(box.base, "bin/claude"), script, { mode: 0o755 });
  return box;
}

/** The messages that the stand-in has been sent, in order. */
export function messagesHeard(box) {
  return linesHeard(box, "user").map(({ pid, at, message }) => ({ pid, at, text: message.content }));
}

/** The answers that the stand-in has been sent, in order. */
export function answersHeard(box) {
  return linesHeard(box, "control_response").map(({ response }) => ({ id: response.request_id, ...response.response }));
}

function linesHeard(box, type) {
  return box
    .recorded("heard")
    .map((line) => JSON.parse(line))
    .filter((line) => line.type === type);
}
