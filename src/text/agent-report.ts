// An agent's own report: how it is asked for, and how it is read from a final message.

import { plainText } from "./text.ts";

export type ReportStatus = "done" | "partial" | "blocked";

export interface Reply {
  /** Null if the agent did not say. */
  status: ReportStatus | null;
  /** What follows the status: what remains, or what is needed. */
  detail: string;
  /** A subject line for the commit. */
  subject: string | null;
  notes: string[];
  next: string[];
  /** The message without the report's keywords, subject, notes and proposals. */
  prose: string;
}

/** No line here starts with a keyword, so an agent that repeats its prompt reports nothing by that. */
export function askForReport(repeats: boolean): string {
  const task = repeats ? "the piece of work that you took on in this pass" : "the task";
  return `---

Nobody is watching, so end your final message with a report, in plain lines and not in a code block.

- Required: a line "STATUS: done" if all of ${task} is finished. If some of it is not, or you could not test it, write "STATUS: partial" and then what remains. If only a person can get you further, write "STATUS: blocked" and then your whole question.
- Optional: a line "COMMIT: " with a subject for the commit of your whole change.
- Optional: a line "NOTE: " for each thing that the agents of later tasks should know.
- Optional: a line "NEXT: " for each piece of other work that you saw and left.

Stopping honestly is a good outcome: unfinished work is kept and continued. Never delete, skip or weaken a test to get to "done".`;
}

/** What Markdown may put before a keyword: a bullet, a number, a heading's or a quote's mark, emphasis, an emoji. */
const KEYWORD = /^[^\p{L}"]{0,12}?(status|commit|note|next)[*_`]{0,3} ?[:：]/iu;
/** A status often ends the last paragraph, and has no line of its own. */
const BEFORE_STATUS = /(?<=[.!?]) (?=[*_`]{0,3}STATUS[*_`]{0,3}:)/;
const STATUS_WORDS: [ReportStatus, string][] = [
  ["done", "done|completed?"],
  ["partial", "partial(?:ly(?: done| completed?)?)?|incomplete|unfinished|not done|failed"],
  ["blocked", "blocked"],
];
const STATUSES = STATUS_WORDS.map(([status, words]) => ({
  status,
  // "done | partial | blocked" is the form, and not an answer.
  pattern: new RegExp(
    `^[^\\p{L}]{0,12}(?:${words})(?![\\p{L}\\p{N}]|[\\s*_\`]*[|/][\\s*_\`]*(?:partial|blocked))`,
    "iu",
  ),
}));
const FENCE = /^\s*(?:[-*+] )?(`{3,}(?=[^`]*$)|~{3,})/;
const BULLET = /^\s*(?:[-*+•]|\d+[.)])\s+/;
const NOTHING = /^[\s(]*(none|nothing|n\/a|-)?[\s.)]*$/i;

export function readReply(message: string): Reply {
  const reply: Reply = { status: null, detail: "", subject: null, notes: [], next: [], prose: "" };
  const prose: string[] = [];
  let detailStart = 0;
  /** The list that a keyword with nothing after it has opened. The bullets below belong to it. */
  let openList: string[] | null = null;
  for (const { text, isCode } of linesOf(message)) {
    const [keyword = "", name] = (!isCode && KEYWORD.exec(text)) || [];
    const rest = text.slice(keyword.length);
    const kind = name?.toLowerCase();
    const said = kind === "status" ? STATUSES.find(({ pattern }) => pattern.test(rest)) : undefined;
    if (openList && !kind && (BULLET.test(text) || !text.trim())) {
      openList.push(text.replace(BULLET, "").trim());
      continue;
    }
    openList = null;
    if (said) {
      reply.status = said.status;
      detailStart = prose.length;
      const detail = unwrapped(keyword, rest.replace(said.pattern, "")).replace(/^[\s.,:;–—-]+/, "");
      if (detail) prose.push(detail);
    } else if (kind === "commit") {
      const subject = unwrapped(keyword, rest).replace(/^([`"])([^`"]*)\1$/, "$2");
      reply.subject = NOTHING.test(subject) ? reply.subject : subject;
    } else if (kind === "note" || kind === "next") {
      const [list, entry] = [kind === "note" ? reply.notes : reply.next, unwrapped(keyword, rest)];
      if (entry) list.push(entry);
      else openList = list;
    } else prose.push(text);
  }
  const joined = (lines: string[]) => lines.join("\n").trim();
  const real = (entries: string[]) => entries.filter((entry) => !NOTHING.test(entry));
  const detail = reply.status ? joined(prose.slice(detailStart)) : "";
  return { ...reply, detail, notes: real(reply.notes), next: real(reply.next), prose: joined(prose) };
}

/** What follows a keyword, without the end of the emphasis or the backticks that began before the keyword. */
function unwrapped(keyword: string, rest: string): string {
  const mark = /[*_`]*$/.exec(keyword.replace(/\p{L}.*/u, ""))?.[0] ?? "";
  const closing = [...mark].reverse().join("");
  const text = rest.trim();
  if (!mark || keyword.endsWith(`${closing}:`)) return text.replace(/^[*_`]+(?=[\s.,:;]|$)/, "").trim();
  if (text.startsWith(closing))
    return text
      .slice(closing.length)
      .replace(/^[*_`]+(?=[\s.,:;]|$)/, "")
      .trim();
  return text.endsWith(closing) ? text.slice(0, -closing.length).trim() : text;
}

/** A fence that is never closed opens no code block: only the end of a long message is kept, so it may be a closing one. */
function linesOf(message: string): { text: string; isCode: boolean }[] {
  const lines = plainText(message)
    .trim()
    .split("\n")
    .map((text) => ({ text, isCode: /^( {4}|\t)/.test(text) && !BULLET.test(text) }));
  let open: { fence: string; at: number } | null = null;
  for (const [at, { text }] of lines.entries()) {
    const fence = FENCE.exec(text)?.[1];
    if (fence && !open) open = { fence, at };
    else if (open && fence?.startsWith(open.fence) && text.trim() === fence) {
      for (const line of lines.slice(open.at, at + 1)) line.isCode = true;
      open = null;
    }
  }
  return lines.flatMap((line) =>
    line.isCode ? line : line.text.split(BEFORE_STATUS).map((text) => ({ ...line, text })),
  );
}
