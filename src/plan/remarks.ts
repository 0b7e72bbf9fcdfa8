// Reads the ids in a task's remarks on its order, such as "Depends on: AB-01..AB-03" or "(blocks T014)".

import { idsIn, NUMBER, spelling, WORD } from "./names.ts";

/** At the start of a line, in brackets, or after a clause. Elsewhere these words may be about another task. */
const remarkWith = (words: string) =>
  new RegExp(
    `(?:^[-+ \\t]{0,40}|[([]|[.,;|—–] (?=dep|(?:un)?block))(?:${words})\\b[: ]{0,5}(?:(?:the )?completion of )?(?=(.{0,300}))`,
    "gim",
  );
const WAITS_FOR = remarkWith("depends(?: on)?|dependenc(?:y|ies)|deps|after|blocked by|requires|needs|prerequisites?");
const HOLDS_BACK = remarkWith("blocks|unblocks");

const UP_TO = " ?(?:\\.{2,3}|[…–—-]) ?| to | through ";
const AND = " ?[,&+/] ?(?:and )?| and ";
/** One id of a list, with what joins it to the one before and any title after it. */
const LISTED = new RegExp(
  `(?:^|(?<range>${UP_TO})|${AND})\\[?(?:(?<word>${WORD})[ -]?)?#?(?<number>${NUMBER})\\]?(?: ?\\([^()]*\\))?`,
  "guy",
);
/** "Requires 2 replicas" names no task. */
const COUNTED = /^ (?!and |to |through )\p{L}/u;
const LONGEST_RANGE = 200;

const NUMBER_IN_REMARK = "(?:T\\d+[a-z]?|\\d+(?:\\.\\d+)*)";
const STRICT_REMARK = new RegExp(
  `\\(depends on:? (?:tasks? )?(${NUMBER_IN_REMARK}(?:(?:, ?| and |, and )${NUMBER_IN_REMARK})*)\\)`,
  "i",
);

/** The ids in a remark such as "(depends on T012, T013)", which must all exist. */
export function requiredIds(text: string): { id: string; written: string }[] {
  const written = STRICT_REMARK.exec(text)?.[1]?.match(new RegExp(NUMBER_IN_REMARK, "gi")) ?? [];
  return written.map((one) => ({ id: idsIn(one)[0] ?? one, written: one }));
}

/** What may be ids after words such as "Depends on:". */
export function awaitedIds(text: string): string[] {
  return idsAfter(WAITS_FOR, text);
}

/** What may be ids after words such as "Blocks:". */
export function blockedIds(text: string): string[] {
  return idsAfter(HOLDS_BACK, text);
}

function idsAfter(remark: RegExp, text: string): string[] {
  return [...text.replace(/[*_`]/g, "").matchAll(remark)].flatMap(([, rest = ""]) => idsAtStartOf(rest));
}

/** A number alone has the word of the id before it, as in "Tasks 1, 2". */
function idsAtStartOf(text: string): string[] {
  const ids: string[] = [];
  let last = { word: "", number: "" };
  for (const { 0: written, index, groups: { range, word, number = "" } = {} } of text.matchAll(LISTED)) {
    if (!word && COUNTED.test(text.slice(index + written.length))) break;
    const id = { word: word ?? last.word, number };
    const between = range ? numbersBetween(last.number, number) : [];
    ids.push(...[...between, number].map((one) => spelling(id.word, one)));
    last = id;
  }
  return ids;
}

/** @example numbersBetween("1.1", "1.4") // ["1.2", "1.3"] */
function numbersBetween(first: string, last: string): string[] {
  const stem = first.replace(/\d+$/, "");
  const [from = 0, to = 0] = [first, last].map((number) => Number(number.slice(stem.length)));
  const length = last.startsWith(stem) && to - from <= LONGEST_RANGE ? to - from - 1 : 0;
  return Array.from({ length }, (_, at) => `${stem}${from + at + 1}`);
}
