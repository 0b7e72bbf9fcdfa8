// Runs while a project has live sessions and no daemon. It closes the stdin of each agent that finishes, so that the
// agent exits as a one-shot run would. It leaves once a daemon is back, or no session is left.

import { setTimeout } from "node:timers/promises";
import { findDaemon } from "../client/address.ts";
import { closeStdin } from "../os/bell.ts";
import { liveRuns, monotonicMs, RunFiles } from "../os/run-files.ts";
import { endRun } from "./end-run.ts";
import { Listener } from "./listener.ts";

const POLL_MS = 500;
/** A daemon that answers this many times running has adopted the runs, and keeps a closer of its own. */
const ANSWERS_TO_LEAVE = 3;
const POLLS_PER_SCAN = 20;

const [stateDir = ""] = process.argv.slice(2);
process.title = "unwedge closer";

interface Session {
  files: RunFiles;
  listener?: Listener;
  /** Since when it has been in the state that `listen` last gave. */
  since?: { state: string; ms: number };
}

const sessions = new Map<string, Session>();
for (let polls = 0, answers = 0; answers < ANSWERS_TO_LEAVE; polls++) {
  // A wrapper that the daemon started just before it ended takes a moment to show.
  await setTimeout(POLL_MS);
  if (polls % POLLS_PER_SCAN === 0) await scan();
  for (const [id, { files }] of sessions) if (files.has("exit")) sessions.delete(id);
  if (sessions.size === 0) break;
  const { daemon } = await findDaemon(stateDir, POLL_MS);
  answers = daemon === "running" ? answers + 1 : 0;
  if (daemon !== "stopped") continue;
  // A session whose files cannot be read has just ended, or is tried again.
  for (const session of sessions.values()) await closeIfFinished(session).catch(() => {});
}

async function scan(): Promise<void> {
  const ids = new Set((await liveRuns(stateDir)).map(({ id }) => id));
  for (const id of sessions.keys()) if (!ids.has(id)) sessions.delete(id);
  for (const id of ids) {
    const files = new RunFiles(stateDir, id);
    if (!sessions.has(id) && files.has("conversation")) sessions.set(id, { files });
  }
}

async function closeIfFinished(session: Session): Promise<void> {
  const { files } = session;
  if (!session.listener?.isCurrent()) session.listener = new Listener(files);
  const { note } = session.listener;
  const state = await session.listener.listen();
  if (state !== session.since?.state) session.since = { state, ms: monotonicMs() };
  if (state === "working" || !session.listener.isCurrent()) return;
  const lingered = monotonicMs() - session.since.ms >= (note.lingerMs ?? Infinity);
  // Background tasks go on as in a one-shot run, unless one of them might yet ask for something.
  if (state === "finished" || (lingered && !note.conversation.setup.ask)) closeStdin(files);
  if (state === "finished" && lingered && !files.has("exit")) await endRun(files, "linger", note.graceMs ?? Infinity);
}
