// The names by which a plan counts its parts, such as "Task 3", "Phase B" or "AB-01", and how it refers to them.

import { bare, SECTION_NUMBER } from "./wording.ts";

export interface Name {
  /** A task is done in one go, and a phase holds tasks. A word that is not known may mean either, or no work at all. */
  kind: "task" | "phase" | "unknown";
  /** In lower case. */
  word: string;
  number: string;
}

const NUMBER = "\\d{1,6}(?:\\.\\d{1,4})*[a-z]?(?![a-z\\d])";
const TASK_WORD = "task|iteration|story|us|tarea|tarefa|tâche|aufgabe|задача|任务|任務|タスク|작업";
const PHASE_WORD =
  "phase|stage|step|milestone|sprint|wave|part|week|day|batch|chunk|task group|" +
  "fase|faza|etapa|étape|paso|passo|schritt|фаза|этап|шаг|阶段|階段|步骤|フェーズ|ステップ|단계";
const SPELLED = "(?:[ivx]+|[a-h]|zero|one|two|three|four|five|six)\\b|[一二三四五六七八九十]+";
const ID_PREFIX = "[A-Z]{1,10}(?:-[A-Z]{1,10}\\d{0,3}){0,2}";

const FORMS: [Name["kind"], RegExp][] = [
  ["task", new RegExp(`^(?<word>${TASK_WORD})[ -]?#?[A-Z]{0,2}-?(?<number>${NUMBER})`, "iu")],
  ["phase", new RegExp(`^(?<word>${PHASE_WORD}) ?#?(?<number>${NUMBER}|${SPELLED})`, "iu")],
  ["phase", new RegExp(`^第? ?(?<number>${NUMBER}|${SPELLED}) ?(?<word>阶段|階段|步|단계)`, "u")],
  ["task", /^(?<number>final|last) (?<word>task)\b/iu],
  ["phase", /^(?<number>final|last) (?<word>phase|stage|step|milestone)\b/iu],
  ["unknown", new RegExp(`^\\[?(?<word>${ID_PREFIX})-?(?<number>${NUMBER})`, "u")],
  ["unknown", new RegExp(`^(?<word>\\p{L}{2,16}) ?#?(?<number>${NUMBER})(?: ?[:：.)(—–-]|$)`, "u")],
];
/** Counted in a plan, but not its work. */
const NOT_WORK =
  /^(?:option|alternative|approach|example|scenario|case|flow|question|q|decision|adr|risk|requirement|req|n?fr|ac|goal|layer|version|v|appendix)$/;

const ITEM_NUMBER = /^(?:T\d{3,}[a-z]?(?=[ :.])|\d+(?:\.\d+)+(?=[.:)]? )|\d+(?=[.)] ))/;
const WORD = `${ID_PREFIX}(?=-\\d)|[\\p{sc=Latin}\\p{sc=Cyrillic}]{1,16}|\\p{sc=Han}{2}`;
const MENTION = new RegExp(`(?<![a-zA-Z\\d])(?:(?<word>${WORD})[ -]?)?#?(?<number>${NUMBER})`, "gu");
const WAITS_FOR = "depends(?: on)?|dependenc(?:y|ies)|deps|after|blocked by|requires|needs|prerequisites?";
/** At the start of a line or a sentence, or in brackets, where these words can mean nothing else. */
const remarkWith = (words: string) =>
  new RegExp(`(?:^[-*+ \\t]{0,40}|[([]|[.;—–] (?=depends|block))(?:${words})\\b([^\\r\\n)\\]]{0,300})`, "gim");
const DEPENDENCIES = remarkWith(WAITS_FOR);
const DEPENDANTS = remarkWith("blocks|unblocks");
/** "AB-01..AB-03", "T001–T005" or "Tasks 1 to 3". */
const RANGE =
  /(?<![\p{L}\d.-])((?:\p{L}{1,16}[ -]?)?)(\d{1,6}) ?(?:\.{2,3}|[…–—-]|to|through) ?\1?(\d{1,6})(?![\p{L}\d]|\.\d)/gu;
const LONGEST_RANGE = 200;
const NUMBER_IN_REMARK = "(?:T\\d+[a-z]?|\\d+(?:\\.\\d+)*)";
const REMARK = new RegExp(
  `\\(depends on:? (?:tasks? )?(${NUMBER_IN_REMARK}(?:(?:, ?| and |, and )${NUMBER_IN_REMARK})*)\\)`,
  "i",
);

/** The name with which a heading, a label or an item begins. */
export function nameOf(text: string): Name | undefined {
  const start = bare(text)
    .replace(/^\[P\] /, "")
    .replace(SECTION_NUMBER, "");
  for (const [kind, form] of FORMS) {
    const { word, number } = form.exec(start)?.groups ?? {};
    if (word && number && !NOT_WORK.test(word.toLowerCase())) return { kind, word: word.toLowerCase(), number };
  }
  return undefined;
}

/**
 * An unknown word, or a time such as "Day 1", names something only in a series. A series of ids, such as AB-01 and
 * AB-02, is one of tasks.
 */
export function namesOfHeadings(headings: string[]): (Name | undefined)[] {
  const names = headings.map(nameOf);
  const numbers = new Map<string, Set<string>>();
  for (const name of names) if (name) numbers.set(name.word, (numbers.get(name.word) ?? new Set()).add(name.number));
  return names.map((name, at) => {
    const isAlone = name && numbers.get(name.word)?.size === 1;
    if (name?.kind !== "unknown") return isAlone && /^(?:week|day)$/.test(name.word) ? undefined : name;
    if (isAlone) return undefined;
    return /^\[?(?:[A-Z]+-|T\d)/.test(bare(headings[at] ?? "")) ? { ...name, kind: "task" } : name;
  });
}

/** Whether an item's place in its list is its place in the order of work: "2.", "2.1", "T001" or "Step 2". */
export function isStep(text: string): boolean {
  return ITEM_NUMBER.test(bare(text)) || nameOf(text)?.kind === "phase";
}

/** The id by which others can refer to an item or a section. */
export function idOf(text: string): string | undefined {
  const number = ITEM_NUMBER.exec(bare(text))?.[0];
  const name = nameOf(text);
  return number ? idsIn(number)[0] : name && spelling(name.word, name.number);
}

/** The ids in a remark such as "(depends on T012, T013)", which must all exist. */
export function requiredIds(text: string): { id: string; written: string }[] {
  const written = REMARK.exec(text)?.[1]?.match(new RegExp(NUMBER_IN_REMARK, "gi")) ?? [];
  return written.map((one) => ({ id: idsIn(one)[0] ?? one, written: one }));
}

/** What may be ids after words such as "Depends on:". */
export function awaitedIds(text: string): string[] {
  return idsInRemarks(text, DEPENDENCIES);
}

/** What may be ids after words such as "Blocks:". */
export function blockedIds(text: string): string[] {
  return idsInRemarks(text, DEPENDANTS);
}

function idsInRemarks(text: string, remarks: RegExp): string[] {
  return [...text.matchAll(remarks)].flatMap(([, written = ""]) => {
    const rest = written.replace(RANGE, spellOutRange);
    // "Requires 2 replicas" names no task, but "Requires: 2, 3" does.
    const isList = /^[\d.,:*&# ]*$/.test(rest.replace(/\b(?:and|tasks|stories)\b/gi, ""));
    return isList ? idsIn(rest.replace(/\p{L}/gu, "")) : mentionedIds(rest);
  });
}

function spellOutRange(range: string, prefix: string, first: string, last: string): string {
  const length = Number(last) - Number(first) + 1;
  if (length < 2 || length > LONGEST_RANGE) return range;
  return Array.from({ length }, (_, at) => `${prefix}${Number(first) + at}`).join(", ");
}

/** What may be ids anywhere in a text. A number alone is not one. */
export function mentionedIds(text: string): string[] {
  return [...text.matchAll(MENTION)].flatMap(({ groups: { word, number = "" } = {} }) =>
    word ? spelling(word, number) : [],
  );
}

function idsIn(text: string): string[] {
  return [...text.matchAll(MENTION)].map(({ groups: { word = "", number = "" } = {} }) => spelling(word, number));
}

/** "Task 3", "T003" and "3." are one id. */
function spelling(word: string, number: string): string {
  const prefix = /^(?:t|tasks?|story|us|iteration)$/i.test(word) ? "" : word;
  return `${prefix} ${number.replace(/^0+(?=\d)/, "")}`.toLowerCase();
}
