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
const KEYWORD = /^[^\p{L}"]{0,12}?(status|commit|note|next)s?[*_`]{0,3} ?[:：]/iu;
/** A status often ends the last paragraph, and has no line of its own. */
const BEFORE_STATUS = /(?<=[.!?]) (?=[*_`]{0,3}STATUS[*_`]{0,3}:)/;
/** The first that matches counts, so that "done (partial)" is not done. */
const STATUS_WORDS: [ReportStatus, string][] = [
  [
    "partial",
    "(?:(?:done|completed?)[ (,]{1,3})?par[tc]i[ae]l\\p{L}*(?: done| completed?)?\\)?|incomplete|unfinished|in progress|not (?:yet |fully )?(?:done|completed?|finished)|failed",
  ],
  ["blocked", "blocked|needs? (?:input|help|clarification|an answer|a decision)"],
  // "done | partial | blocked" is the form, and not an answer.
  ["done", "(?:done|completed?)(?![\\s*_`]*[|/][\\s*_`]*(?:partial|blocked))"],
];
const STATUSES = STATUS_WORDS.map(([status, words]) => ({
  status,
  pattern: new RegExp(`^[^\\p{L}]{0,12}(?:${words})(?![\\p{L}\\p{N}])`, "iu"),
}));
/** The word in another form than was asked for: as a heading, in a table or a tag, after a dash or another sentence. */
const LOOSE_KEYWORD =
  /(?:^[^\p{L}\n]{0,12}|[.!?。:|)>][*_]{0,3} ?[*_]{0,3})(?:(?:final|overall|task) )?status[*_`]{0,3} ?(?:[:：|—–-]|$)/gimu;
const FENCE = /^\s*(?:[-*+] )?(`{3,}(?=[^`]*$)|~{3,})/;
const BULLET = /^\s*(?:[-*+•]|\d+[.)])\s+/;
const NOTHING = /^[\s(]*(none|nothing|n\/a|-)?[\s.)]*$/i;
/** "Commit: a1b2c3d" names a commit that the agent made, and proposes no subject. */
const COMMIT_ID = /^`?(?=[a-f]*\d)[\da-f]{7,40}\b/;

export function readReply(message: string): Reply {
  const reply: Reply = { status: null, detail: "", subject: null, notes: [], next: [], prose: "" };
  const lines = linesOf(message);
  const prose: string[] = [];
  let detailStart = 0;
  /** What stands deeper than the status, in a list or a quotation below it, is a part of what it says. */
  let statusDepth = Infinity;
  /** The notes or proposals that the lines below may belong to, and the entry of the keyword's own line. */
  let open: { list: string[]; entry: string; depth: number } | null = null;
  for (const { text, isCode } of lines) {
    const depth = /^[\s>]*/.exec(text)?.[0].length ?? 0;
    const isNested = depth > statusDepth && !/\b(?:STATUS|COMMIT|NOTE|NEXT)\b/.test(text);
    const [keyword = "", name] = (!isCode && !isNested && KEYWORD.exec(text)) || [];
    const rest = text.slice(keyword.length);
    const kind = name?.toLowerCase();
    if (open && !kind && addToList(open, text, depth)) continue;
    open = null;
    const said = kind === "status" ? statusAt(rest) : undefined;
    const subject = kind === "commit" ? unwrapped(keyword, rest).replace(/^([`"])([^`"]*)\1$/, "$2") : null;
    if (said) {
      [reply.status, statusDepth, detailStart] = [said.status, depth, prose.length];
      const detail = withoutLeadingMarks(unwrapped(keyword, said.rest));
      if (detail) prose.push(detail);
    } else if (subject !== null && !COMMIT_ID.test(subject)) {
      reply.subject = NOTHING.test(subject) ? reply.subject : subject;
    } else if (kind === "note" || kind === "next") {
      open = { list: kind === "note" ? reply.notes : reply.next, entry: unwrapped(keyword, rest), depth };
      if (open.entry) open.list.push(open.entry);
    } else prose.push(text);
  }
  const joined = (some: string[]) => some.join("\n").trim();
  const real = (entries: string[]) => entries.filter((entry) => !NOTHING.test(entry));
  const outsideCode = joined(lines.flatMap(({ text, isCode }) => (isCode ? [] : text)));
  const said = reply.status ? { detail: joined(prose.slice(detailStart)) } : looseStatus(outsideCode);
  return { ...reply, ...said, notes: real(reply.notes), next: real(reply.next), prose: joined(prose) };
}

/** The status with which a text begins, and what follows it. */
function statusAt(text: string): { status: ReportStatus; rest: string } | undefined {
  const found = STATUSES.find(({ pattern }) => pattern.test(text));
  return found && { status: found.status, rest: text.replace(found.pattern, "") };
}

/** Only a stop short is read so loosely: a wrong guess then costs an attempt, and lands nothing. */
function looseStatus(message: string): Pick<Reply, "status" | "detail"> | undefined {
  const said = [...message.matchAll(LOOSE_KEYWORD)]
    .flatMap(({ 0: keyword, index }) => statusAt(message.slice(index + keyword.length)) ?? [])
    .at(-1);
  return said && said.status !== "done" ? { status: said.status, detail: withoutLeadingMarks(said.rest) } : undefined;
}

/** Bullets below a bare keyword are entries. An indented line, or a bullet after a colon, goes on with the entry above. */
function addToList(
  { list, entry, depth }: { list: string[]; entry: string; depth: number },
  line: string,
  lineDepth: number,
): boolean {
  const [isBullet, isBlank] = [BULLET.test(line), !line.trim()];
  if (!entry && (isBullet || isBlank)) list.push(line.replace(BULLET, "").trim());
  else if (entry && !isBlank && (lineDepth > depth || (isBullet && entry.endsWith(":"))))
    list.push(`${list.pop()} ${line.trim()}`);
  else return false;
  return true;
}

function withoutLeadingMarks(text: string): string {
  return text.replace(/^[\s.,:;|"–—-]+/, "");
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
