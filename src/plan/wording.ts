// What the words of a heading, a label or an item say about its place in a plan.

import { plainText } from "../text/text.ts";

export const SECTION_NUMBER = /^(?:\d{1,3}[.):]|\d{1,2}(?:\.\d+)*[.):]?) /;
const CRITERIA = new RegExp(
  [
    "\\b(?:acceptance|success|exit|completion|done|verification|validation) criteria$",
    "^(?:(?:acceptance|success) criteria|definition of done)\\b",
    "^(?:acceptance|criteria|done when|smoke test)$",
    "\\bdefinition of done$",
    "\\b(?:acceptance|review|smoke[ -]test|validation|verification) checklist$",
    "^(?:crit[eé]rios?|critères?|criteri|kryteria|критери[ийї])(?:$|.{0,6}(?:acc?ei?p?t|akcept|odbior|[ée]xito|su[c]+e[s]|réussite|valida|при[её]м|прийм|готовн|успе))",
    "^(?:(?:akzeptanz|abnahme|erfolgs)?kriterien|acceptatiecriteria|kabul kriterleri)$",
    "(?:[验驗]收(?:标准|標準|条件|條件)?|完成(?:标准|標準)|受け?入れ?(?:基準|条件)|完了(?:基準|条件)|(?:완료|인수|수용) ?(?:조건|기준))$",
  ].join("|"),
  "iu",
);
const EXCLUDED = /^(?:out of scope|non-goals|not in scope)$/i;
const TASK_LIST = new RegExp(
  [
    "\\b(?:(?:sub-?)?tasks?|to-?dos?|to do|progress|status|steps|work|backlog)\\b",
    "^(?:implementation )?checklist$",
    "tareas|tarefas|tâches|aufgaben|taken$|задачи|任务|任務|待办|タスク|작업",
  ].join("|"),
  "iu",
);
/** A tick counts where it stands apart from the words: "Show a ✓ by paid invoices" is work, and so is "Add auto-complete". */
const HEADING_DONE =
  /(?:^\W*|[\d:：—–-] ?)[✅✓✔]|[✅✓✔](?:\W*$|\W*(?:done|complete|[([]))|(?:[([—–]| -) ?(?:done|completed?)\W*$|^~~/iu;
const STATUS_DONE = /^[-*\s]{0,10}status[*: ]{1,10}[^\p{L}\r\n]{0,6}(?:done|completed?)[^\p{L}\r\n]{0,20}$/imu;

/** The start of a text, without emphasis, leading emoji or a closing colon. */
export function bare(text: string): string {
  return plainText(text.slice(0, 200))
    .replace(/\s+/g, " ")
    .replace(/[*_`]/g, "")
    .replace(/^[^\p{L}\d[]+|[\s:：]+$/gu, "");
}

/** Also without a number before it, or an emoji or a remark in brackets after it. */
export function subjectOf(text: string): string {
  return bare(text)
    .replace(SECTION_NUMBER, "")
    .replace(/\([^()]*\)$/, "")
    .replace(/[^\p{L}\d]+$/u, "");
}

/** A few words that introduce a list, such as "Done when:" or "**Tests**". */
export function isLabel(line: string): boolean {
  return line.length <= 60 && /[:：][*_]*$|^\*\*[^*]+\*\*$/.test(line.trim());
}

export function isParallel(text: string): boolean {
  return /(?:^|[\s*\]])\[P\](?![(\w])/.test(text);
}

/** Whether the checkboxes under it say how to judge work, and are not work themselves. */
export function namesCriteria(text: string): boolean {
  return CRITERIA.test(subjectOf(text));
}

export function namesExclusions(text: string): boolean {
  return EXCLUDED.test(subjectOf(text));
}

export function namesTaskList(text: string): boolean {
  return TASK_LIST.test(subjectOf(text));
}

/** By its heading, or by a line such as "Status: Complete" in the prose right under that. */
export function saysDone(heading: string, prose: string): boolean {
  const statuses = prose.replace(/^ *```.*?^ *```/gms, "").match(/^[-*\s]{0,10}status[*: ].*/gim) ?? [];
  // Several are an example, or the values of a field.
  return HEADING_DONE.test(heading.slice(0, 500).trim()) || (statuses.length === 1 && STATUS_DONE.test(statuses[0]));
}
