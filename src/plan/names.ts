// The names by which a plan counts its parts, such as "Task 3", "Phase B" or "AB-01", and how it refers to them.

import { bare, SECTION_NUMBER } from "./wording.ts";

export interface Name {
  /** A task is done in one go, and a phase holds tasks. A word that is not known may mean either, or no work at all. */
  kind: "task" | "phase" | "unknown";
  /** In lower case. */
  word: string;
  number: string;
}

export const NUMBER = "\\d{1,6}(?:\\.\\d{1,4})*[a-z]?(?![a-z\\d])";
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
  ["phase", /^(?<number>final) (?<word>task|phase|stage|step|milestone)\b/iu],
  ["unknown", new RegExp(`^\\[?(?<word>${ID_PREFIX})-?(?<number>${NUMBER})`, "u")],
  ["unknown", new RegExp(`^(?<word>\\p{L}{2,16}) ?#?(?<number>${NUMBER})(?: ?[:：.)(—–-]|$)`, "u")],
];
/** Counted in a plan, but not its work. */
const NOT_WORK =
  /^(?:option|alternative|approach|example|scenario|case|flow|question|q|decision|adr|risk|requirement|req|n?fr|ac|goal|layer|version|v|appendix)$/;

const ITEM_NUMBER = /^(?:T\d{3,}[a-z]?(?=[ :.])|\d+(?:\.\d+)+(?=[.:)]? )|\d+(?=[.)] ))/;
/** What may stand before the number of an id. */
export const WORD = `${ID_PREFIX}(?=-\\d)|[\\p{sc=Latin}\\p{sc=Cyrillic}]{1,16}|\\p{sc=Han}{2}`;
const MENTION = new RegExp(`(?<![a-zA-Z\\d])(?:(?<word>${WORD})[ -]?)?#?(?<number>${NUMBER})`, "gu");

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
 * AB-02, is one of tasks. A "Final task" or "Final step" ends the series of the headings beside it, whatever its word.
 */
export function namesOfHeadings(headings: { text: string; level: number }[]): (Name | undefined)[] {
  const latestAt = new Map<number, Name>();
  return numberedNames(headings.map(({ text }) => text)).map((name, at) => {
    const level = headings[at]?.level ?? 0;
    const series = latestAt.get(level);
    if (name && /^final$/i.test(name.number)) return series && { ...series, number: "final" };
    if (name) latestAt.set(level, name);
    return name;
  });
}

function numberedNames(headings: string[]): (Name | undefined)[] {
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

/** What may be ids anywhere in a text. A number alone is not one. */
export function mentionedIds(text: string): string[] {
  return [...text.matchAll(MENTION)].flatMap(({ groups: { word, number = "" } = {} }) =>
    word ? spelling(word, number) : [],
  );
}

export function idsIn(text: string): string[] {
  return [...text.matchAll(MENTION)].map(({ groups: { word = "", number = "" } = {} }) => spelling(word, number));
}

/** "Task 3", "T003" and "3." are one id. */
export function spelling(word: string, number: string): string {
  const prefix = /^(?:t|tasks?|story|stories|us|iterations?)$/i.test(word) ? "" : word.replace(/s$/i, "");
  return `${prefix} ${number.replace(/^0+(?=\d)/, "")}`.toLowerCase();
}
