// Holds a conversation with a real agent CLI over plain pipes, with no daemon and no worker between.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import { hear, isFinished, newConversation, say } from "../../src/agents/live/conversation.ts";
import { lineParser } from "../../src/agents/parser.ts";
import { headlessCommand } from "../../src/agents/registry.ts";
import { NO_USAGE } from "../../src/contract/usage.ts";
import { newProgress, observe } from "../../src/machines/worker/progress.ts";
import { judge } from "../../src/machines/worker/verdicts.ts";
import { AGENTS } from "./real-agents.js";

let sessions = 0;

/**
 * Starts the CLI of a `realAgent`, and sends it `prompt`. Its stdin is closed as soon as the conversation is finished.
 * `ended` resolves to the run's verdict. `secret` is masked in its output, as the daemon would.
 */
export function liveSession(
  name,
  { box, isolated },
  { prompt = "Do the task.", ask = false, resume, secret, ...given } = {},
) {
  const dialect = { like: name, live: true };
  const profile = {
    name,
    dialect,
    args: [],
    model: AGENTS[name].model,
    permissions: "shell",
    ask: ask ? 60_000 : null,
    ...given,
  };
  const options = { cwd: box.dir, env: box.env };
  const child = spawn("unshare", [...isolated, ...headlessCommand(profile, resume)], options);
  onTestFinished(() => child.stdin.destroy());
  child.stdin.on("error", () => {});

  const session = {
    conversation: newConversation({ profile, cwd: box.dir, resume, ask }),
    progress: newProgress(NO_USAGE),
    say: (input) => take(say(session.conversation, input), []),
    ended: once(child, "close").then(([exitCode]) => judge({ ...profile, progress: session.progress }, { exitCode })),
  };
  function take({ conversation, lines, events }, heard) {
    session.conversation = JSON.parse(JSON.stringify(conversation));
    const batch = { events: [...heard, ...events], bytes: 0, ms: performance.now(), at: Date.now() };
    session.progress = observe(session.progress, batch).progress;
    for (const line of lines) child.stdin.write(`${line}\n`);
    if (isFinished(conversation)) child.stdin.end();
  }
  const parse = lineParser(profile.dialect);
  for (const pipe of ["stdout", "stderr"]) {
    createInterface(child[pipe]).on("line", (line) => {
      const events = parse(secret ? line.replaceAll(secret, "*".repeat(secret.length)) : line, pipe);
      take(hear(session.conversation, events), events);
    });
  }
  session.say({ type: "start", id: `run-${++sessions}`, text: prompt });
  return session;
}
