// The files through which a live session's agent is spoken to.

import { closeSync, constants, openSync, writeSync } from "node:fs";
import type { Conversation } from "../agents/live/conversation.ts";
import type { Dialect } from "../agents/profile.ts";
import type { Channel, RunFacts } from "../machines/worker/facts.ts";
import { replaceFileSync } from "../os/files.ts";
import type { RunFiles } from "../os/run-files.ts";

/** The content of a run's `conversation` file: all that is needed to tell, with no daemon, that its agent has finished. */
export interface ConversationNote {
  conversation: Conversation;
  /** The offset in stdout up to which `conversation` is current. */
  stdout: number;
  dialect: Dialect;
  lingerMs: number | null;
  graceMs: number | null;
}

export function noteOf({ cursor, dialect, budgets }: RunFacts, { conversation }: Channel): ConversationNote {
  return { conversation, stdout: cursor.stdout, dialect, lingerMs: budgets.linger, graceMs: budgets.grace };
}

/**
 * Writes each line at its own offset. Doing so again completes a line that a crash tore, and delivers nothing twice,
 * since the feeder never reads a byte again. Without `create`, it throws ENOENT if the run has ended.
 */
export function writeLines(
  files: RunFiles,
  lines: Channel["unwritten"],
  note: ConversationNote,
  create?: "create",
): void {
  const stdin = openSync(files.path("stdin"), constants.O_WRONLY | (create ? constants.O_CREAT : 0), 0o600);
  try {
    // The note goes first, so that an agent with a message to answer never looks finished.
    replaceFileSync(files.path("conversation"), JSON.stringify(note));
    for (const { offset, line } of lines) {
      const bytes = Buffer.from(`${line}\n`);
      for (let done = 0; done < bytes.length; )
        done += writeSync(stdin, bytes, done, bytes.length - done, offset + done);
    }
  } finally {
    closeSync(stdin);
  }
}
