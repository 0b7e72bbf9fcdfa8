// What the words of a heading, a label or an item say about its place in a plan.

const TASK = /^(?:(?:task|iteration|story)[ -]?#?[A-Z]{0,2}-?|US-)(\d+(?:\.\d+)*[a-z]?)(?![\p{L}\d])/iu;
const PHASE_WORD = "phase|stage|step|milestone|sprint|wave|part|week|day|batch|chunk|task group";
const PHASE = new RegExp(`^(?:${PHASE_WORD}) ?#?(?:\\d+|(?:[ivx]+|[a-h]|zero|one|two|three|four|five|six)\\b)`, "i");
const SECTION_NUMBER = /^(?:\d{1,3}[.):]|\d{1,2}(?:\.\d+)*[.):]?) /;
const ITEM_NUMBER = /^(T\d{3,}[a-z]?(?=[ :.])|\d+(?:\.\d+)+(?=[.:)]? )|\d+(?=[.)] ))/;
const STEP = /^step \d/i;
const CRITERIA = new RegExp(
  [
    "\\b(?:acceptance|success|exit|completion|done|verification|validation) criteria$",
    "^(?:(?:acceptance|success) criteria|definition of done)\\b",
    "^(?:acceptance|criteria|done when|smoke test)$",
    "\\bdefinition of done$",
    "\\b(?:acceptance|review|smoke[ -]test|validation|verification) checklist$",
  ].join("|"),
  "i",
);
const EXCLUDED = /^(?:out of scope|non-goals|not in scope)$/i;
const TASK_LIST = /\b(?:tasks?|to-?dos?|to do|progress|status|steps|work|backlog)\b|^(?:implementation )?checklist$/i;
const NUMBER = "(?:T\\d+[a-z]?|\\d+(?:\\.\\d+)*)";
const DEPENDS = new RegExp(`\\(depends on:? (?:tasks? )?(${NUMBER}(?:(?:, ?| and |, and )${NUMBER})*)\\)`, "i");

/** The start of a text, without emphasis, leading emoji or a closing colon. */
function bare(text: string): string {
  return text
    .slice(0, 200)
    .replace(/\s+/g, " ")
    .replace(/[*_`]/g, "")
    .replace(/^[^\p{L}\d[]+|[\s:]+$/gu, "");
}

/** Also without a number before it, or an emoji or a remark in brackets after it. */
function subjectOf(text: string): string {
  return bare(text)
    .replace(SECTION_NUMBER, "")
    .replace(/\([^()]*\)$/, "")
    .replace(/[^\p{L}\d]+$/u, "");
}

/** The N of a heading such as "Task N: …". */
export function taskNumber(heading: string): string | undefined {
  return TASK.exec(bare(heading).replace(/^\[P\] /, ""))?.[1];
}

/** Such as "Phase 2" or "Milestone B". */
export function isPhase(heading: string): boolean {
  return PHASE.test(bare(heading).replace(SECTION_NUMBER, ""));
}

/** Whether its place in the file is its place in the order of work. */
export function isNumbered(heading: string): boolean {
  return isPhase(heading) || SECTION_NUMBER.test(bare(heading)) || taskNumber(heading) !== undefined;
}

/** The number with which an item begins: "2.", "2.1" or "T001". */
export function itemNumber(text: string): string | undefined {
  return ITEM_NUMBER.exec(bare(text))?.[1];
}

export function isStep(text: string): boolean {
  return itemNumber(text) !== undefined || STEP.test(bare(text)) || isPhase(text);
}

export function isParallel(text: string): boolean {
  return /(?:^|[\s*\]])\[P\](?![(\w])/.test(text);
}

/** Whether the checkboxes under it say how to judge work, and are not work themselves. */
export function namesCriteria(text: string): boolean {
  const isWork = (isPhase(text) || taskNumber(text)) && /[:–—-] /.test(bare(text));
  return !isWork && CRITERIA.test(subjectOf(text));
}

export function namesExclusions(text: string): boolean {
  return EXCLUDED.test(subjectOf(text));
}

export function namesTaskList(text: string): boolean {
  return TASK_LIST.test(subjectOf(text));
}

export function saysDone(text: string): boolean {
  return /[✅✓✔]|[([—–-] ?(?:done|completed?)\W*$|^~~/iu.test(text.slice(0, 500));
}

/** The numbers in a remark such as "(depends on T012, T013)". */
export function dependsOn(text: string): string[] {
  return DEPENDS.exec(text)?.[1]?.match(new RegExp(NUMBER, "gi")) ?? [];
}
