// The messages that a task's commit could have.

import { oneLine, plainText } from "../text/text.ts";
import { conventionalSubject, type PastCommit, subjectLike } from "./commit-convention.ts";

const TASK_TRAILER = "Unwedge-Task";
const TRAILER_LINE = /^[\w-]+: /;
/** commitlint's limit. A line that is over it is wrapped at git's usual width. */
const [LONGEST_LINE, WRAP] = [100, /(\S.{0,70}\S|\S+)( +|$)/g];

export interface MessageSources {
  id: string;
  title: string;
  /** The agent's final words. */
  summary: string | null;
  /** A subject that the agent proposed in its report. */
  subject?: string | null;
  /** The subject of the commit that the work reverts. */
  reverted?: string;
  /** Whole messages that the agent wrote, the likeliest first. */
  written: string[];
  /** The target's latest commits, and the files that the work changes. */
  log: PastCommit[];
  paths: string[];
  /** `NAME <EMAIL>`, if the commit is to be signed off. */
  signedOffBy: string | null;
}

/** The best comes first. Each of the others is for a commit-msg hook that has refused those before it. */
export function candidateMessages(sources: MessageSources): string[] {
  const { id, log, paths, signedOffBy } = sources;
  const title = oneLine(sources.title) || id;
  const summary = wrapped(plainText(sources.summary ?? "").trim());
  const fromTitle = (subject: string) => {
    const isCut = !subject.toLowerCase().includes(title.toLowerCase().replace(/\W+$/, ""));
    return { subject, body: isCut ? `${wrapped(title)}\n\n${summary}`.trim() : summary };
  };
  const drafts = [
    { subject: oneLine(sources.subject ?? ""), body: summary },
    ...sources.written.map((message) => {
      const [subject = "", ...rest] = plainText(message).trim().split("\n");
      return { subject, body: rest.join("\n").trim() || summary };
    }),
    fromTitle(subjectLike(log, title, paths)),
    // A project may have the hook before its log shows the habit.
    fromTitle(conventionalSubject(log, title, paths)),
    // The hook has accepted that subject, which may begin with a ticket's number.
    { subject: sources.reverted ? `${sources.reverted} (reverted)` : "", body: summary },
  ];
  const trailers = [`${TASK_TRAILER}: ${oneLine(id)}`, ...(signedOffBy ? [`Signed-off-by: ${signedOffBy}`] : [])];
  const messages = drafts
    .filter(({ subject }) => subject !== "")
    .flatMap(({ subject, body }) => [body, ""].map((text) => `${subject}\n\n${withTrailers(text, trailers)}\n`));
  return [...new Set(messages)];
}

/** Whether unwedge wrote this message. Earlier releases gave a commit on the task's branch its title alone. */
export function isOwnMessage(message: string, title: string): boolean {
  const bare = ["", oneLine(title), oneLine(`Unfinished: ${title}`)];
  return message.includes(`\n${TASK_TRAILER}: `) || bare.includes(oneLine(message));
}

/** git reads trailers from the last paragraph alone, so ours join any that are there. */
function withTrailers(body: string, trailers: string[]): string {
  const last = body.split("\n\n").at(-1)?.split("\n") ?? [];
  const added = trailers.filter((trailer) => !last.includes(trailer)).join("\n");
  return `${body}${last.every((line) => TRAILER_LINE.test(line)) ? "\n" : "\n\n"}${added}`.trim();
}

function wrapped(text: string): string {
  const lines = text.split("\n");
  return lines.map((line) => (line.length > LONGEST_LINE ? line.replace(WRAP, "$1\n").trimEnd() : line)).join("\n");
}
