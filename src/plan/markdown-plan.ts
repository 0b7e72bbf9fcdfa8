// Reads a Markdown file as a plan.

import { Refusal } from "../contract/refusal.ts";
import { oneLine, someOf } from "../text/text.ts";
import type { Checkbox, Checklist, Section } from "./checklist.ts";
import { sortTasks } from "./graph.ts";
import { settingsOf } from "./item-settings.ts";
import { checkLookalikes } from "./lookalikes.ts";
import { ancestorsOf, groupBy, isDone, type Plan, type PlanTask, refusalAt, type Skipped } from "./model.ts";
import { orderTasks, type Placed } from "./order.ts";
import {
  type Background,
  backgroundOf,
  itemPrompt,
  itemText,
  sectionPrompt,
  sectionText,
  tidy,
  titleOf,
} from "./prompts.ts";
import { chapters } from "./prose.ts";
import { readChecklist } from "./read-checklist.ts";
import { addReferences } from "./references.ts";
import { chooseUnits, SAYS_DONE, type UnitOptions, type Units } from "./units.ts";

export interface ReadOptions extends UnitOptions {
  /** For a loop that is under way, whose tasks may have removed their own lines. */
  mayBeEmpty?: boolean;
}

interface Structure extends Pick<Units, "passedOver"> {
  options: string;
  tasks: PlanTask[];
  lookalikes: Skipped[];
}

const STRAY_SETTING = "it is a setting, but of no task; indent it under its item";

/** All that does not depend on the ticks is worked out once for each text. */
const structures = new WeakMap<Checklist, Structure>();

export async function readMarkdownPlan(
  source: string,
  file: string,
  { unit, plain, mayBeEmpty }: ReadOptions,
): Promise<Plan> {
  const checklist = await readChecklist(source);
  const options = `${unit} ${plain}`;
  const known = structures.get(checklist);
  const structure = known?.options === options ? known : { options, ...structureOf(checklist, file, { unit, plain }) };
  structures.set(checklist, structure);

  const { tasks, passedOver, lookalikes } = structure;
  const hasWork = checklist.boxes.length + tasks.length > 0 || passedOver.some(({ reason }) => reason === SAYS_DONE);
  if (!hasWork && !mayBeEmpty) throw noTask(checklist, file, lookalikes);
  // An item's criteria are ticked with it, so they are passed over only if it was ticked without them.
  const open = passedOver.filter(
    ({ entry }) => !isDone(source, entry) && !("item" in entry && entry.partOf && !isDone(source, entry.partOf)),
  );
  const skipped = [...open.map(({ entry: { line, text }, reason }) => ({ line, text, reason })), ...lookalikes];
  return { tasks, skipped: skipped.sort((a, b) => a.line - b.line) };
}

function structureOf(checklist: Checklist, file: string, options: UnitOptions): Omit<Structure, "options"> {
  const lookalikes = checkLookalikes(checklist, file);
  const units = chooseUnits(checklist, file, options);
  const { sections, items, passedOver } = units;
  const background = backgroundOf(checklist, units);
  const chosen = new Set([...sections, ...items]);
  const partsOf = groupBy([...checklist.sections, ...checklist.boxes], (entry) => holderOf(entry, chosen));

  const placed = [...chosen].map((entry): Placed => {
    const lines = (partsOf.get(entry) ?? []).flatMap(({ settings }) => settings).sort((a, b) => a.line - b.line);
    const task = {
      entry,
      after: [],
      settings: settingsOf(lines, file),
      ...textsOf(checklist.source, background, entry),
    };
    return { entry, task };
  });
  placed.sort((a, b) => a.entry.line - b.entry.line);
  orderTasks(placed);
  addReferences(
    placed,
    passedOver.map(({ entry }) => entry),
    file,
  );
  const stray = (partsOf.get(undefined) ?? []).flatMap((entry) => (entry.kind ? entry.settings : []));
  return {
    tasks: sortTasks(
      placed.map(({ task }) => task),
      file,
    ),
    passedOver,
    lookalikes: [
      ...lookalikes,
      ...stray.map(({ line, written }) => ({ line, text: oneLine(written), reason: STRAY_SETTING })),
    ],
  };
}

/** The task that a checkbox or a section is, or is a part of. */
function holderOf(entry: Checkbox | Section, tasks: Set<Checkbox | Section>): Checkbox | Section | undefined {
  const section = "item" in entry ? entry.section : entry;
  const around = [entry, "item" in entry ? entry.partOf : null, section, ...ancestorsOf(section)];
  return around.find((outer) => outer && tasks.has(outer)) ?? undefined;
}

function textsOf(
  parsed: string,
  plan: Background,
  entry: Checkbox | Section,
): Pick<PlanTask, "title" | "prompt" | "stdin"> {
  if (!("item" in entry))
    return {
      title: titleOf(parsed, entry),
      prompt: (source, path) => sectionPrompt(plan, source, entry, path),
      stdin: (source) => sectionText(source, entry),
    };
  const [title = ""] = parsed
    .slice(entry.textStart, entry.item.lead?.end)
    .trim()
    .split(/[\r\n]/, 1);
  return {
    title: tidy(title),
    prompt: (source, path) => itemPrompt(plan, source, entry, path),
    stdin: (source) => itemText(plan, source, entry),
  };
}

function noTask(checklist: Checklist, file: string, [lookalike]: Skipped[]): Refusal {
  const advice = 'Write each task as "- [ ] text", at the start of a line.';
  if (lookalike) {
    const { line, text, reason } = lookalike;
    const found = `"${oneLine(text, 60)}" is not a task, since ${reason}`;
    return refusalAt(file, line, `${found}. The file has no task. ${advice}`);
  }
  const { markdown, source } = checklist;
  const headings = chapters(checklist);
  const examples = someOf(
    headings.map(({ text }) => `"${oneLine(text, 30)}"`),
    2,
  );
  const bySection = headings.length > 0 ? ` If its sections (${examples}) are the tasks, give --unit section.` : "";
  const bullet = markdown.items.find(({ lead }) => lead);
  if (!bullet?.lead) return new Refusal(400, `${file} has no task. ${advice}${bySection}`, "plan");
  const mended = `${source.slice(bullet.start, bullet.lead.start)}[ ] ${source.slice(bullet.lead.start, bullet.lead.end)}`;
  const problem = "is a list item with no checkbox, and the file has no task";
  return refusalAt(file, bullet.line, `${problem}. If it is one, write "${oneLine(mended, 60)}".${bySection}`);
}
