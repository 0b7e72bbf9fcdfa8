// Reads a Markdown file as a plan.

import { Refusal } from "../contract/refusal.ts";
import { oneLine } from "../text/text.ts";
import { type Checklist, readChecklist } from "./checklist.ts";
import { linkTasks } from "./graph.ts";
import { checkLookalikes } from "./lookalikes.ts";
import { isDone, type Plan, type PlanTask, refusalAt, type Skipped } from "./model.ts";
import { orderTasks, type Placed, referencesOf } from "./order.ts";
import { itemPrompt, itemText, sectionPrompt, sectionText, titleOf } from "./prompts.ts";
import { chooseUnits, type UnitOptions, type Units } from "./units.ts";
import { itemNumber } from "./wording.ts";

export interface ReadOptions extends UnitOptions {
  /** For a loop that is under way, whose tasks may have removed their own lines. */
  mayBeEmpty?: boolean;
}

interface Structure extends Pick<Units, "passedOver"> {
  options: string;
  tasks: PlanTask[];
  lookalikes: Skipped[];
}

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
  if (checklist.boxes.length === 0 && !mayBeEmpty) throw noTask(checklist, file, lookalikes);
  const open = passedOver.filter(({ entry }) => entry.marks.length === 0 || !isDone(source, entry));
  const skipped = [...open.map(({ entry: { line, text }, reason }) => ({ line, text, reason })), ...lookalikes];
  return { tasks, skipped: skipped.sort((a, b) => a.line - b.line) };
}

function structureOf(checklist: Checklist, file: string, options: UnitOptions): Omit<Structure, "options"> {
  const lookalikes = checkLookalikes(checklist, file);
  const { sections, items, passedOver } = chooseUnits(checklist, file, options);
  const ofSections = sections.map((entry): Placed => {
    const title = titleOf(checklist.source, entry);
    const prompt = (source: string, path: string) => sectionPrompt(checklist, source, entry, path);
    return { entry, task: { entry, title, after: [], prompt, stdin: (source) => sectionText(source, entry) } };
  });
  const ofItems = items.map((entry): Placed => {
    const prompt = (source: string, path: string) => itemPrompt(checklist, source, entry, path);
    const stdin = (source: string) => itemText(checklist, source, entry);
    const title =
      checklist.source
        .slice(entry.textStart, entry.item.lead?.end)
        .trim()
        .split(/[\r\n]/, 1)[0] ?? "";
    return { entry, task: { entry, title: title.trimEnd(), after: [], prompt, stdin } };
  });
  const placed = [...ofSections, ...ofItems].sort((a, b) => a.entry.line - b.entry.line);
  orderTasks(placed);
  const named = placed.map((one) => ({ task: one.task, ...referencesOf(one) }));
  const tasks = linkTasks(named, file, new Set(passedOver.map(({ entry }) => itemNumber(entry.text))));
  return { tasks, passedOver, lookalikes };
}

function noTask({ markdown }: Checklist, file: string, [lookalike]: Skipped[]): Refusal {
  const advice = 'Write each task as "- [ ] text", at the start of a line.';
  if (lookalike) {
    const { line, text, reason } = lookalike;
    return refusalAt(
      file,
      line,
      `"${oneLine(text, 60)}" is not a task, since ${reason}. The file has no task. ${advice}`,
    );
  }
  const [bullet] = markdown.items;
  if (bullet)
    return refusalAt(file, bullet.line, `is a list item with no checkbox, and the file has no task. ${advice}`);
  return new Refusal(400, `${file} has no task. ${advice}`, "plan");
}
