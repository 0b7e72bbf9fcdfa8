// Reads and ticks a plan, in whichever format it is.

import { shortHash } from "../os/project.ts";
import { nearest } from "../text/nearest.ts";
import { oneLine } from "../text/text.ts";
import { type Edit, edited, rewrite } from "./edits.ts";
import type { PlanItem } from "./item.ts";
import { withoutProposals } from "./item-settings.ts";
import { type ReadOptions, readMarkdownPlan } from "./markdown-plan.ts";
import { continues, findEntry, matcher } from "./matching.ts";
import { type Entry, isDone, isTicked, type Plan, refusalAt, singleSpaced, type Tickable } from "./model.ts";
import { isJson, prdTicks, readPrd } from "./prd.ts";
import { readChecklist } from "./read-checklist.ts";

/** What an agent adds to an item only to say that it is finished. */
const DONE_NOTE = /^[^\p{L}\d]*(?:(?:done|completed?|finished)[^\p{L}]*)?$/iu;

/** Refuses a file that has no task, or whose meaning is in doubt. */
export async function readPlan(source: string, file: string, options: ReadOptions = {}): Promise<Plan> {
  if (isJson(source) || file.endsWith(".json")) return readPrd(source, file, options);
  return readMarkdownPlan(source, file, options);
}

/** An item that names an unknown agent is refused at the start, and not in the night when its turn comes. */
export function refuseUnknownAgents(tasks: Plan["tasks"], source: string, file: string, known: string[]): void {
  for (const { entry, settings } of tasks) {
    const { agent } = settings;
    if (!agent || known.includes(agent) || isDone(source, entry)) continue;
    const advice = `Write "agent: ${nearest(agent, known) ?? "NAME"}". Known agents: ${known.join(", ")}.`;
    throw refusalAt(file, entry.line, `is a task for the unknown agent "${oneLine(agent, 60)}". ${advice}`);
  }
}

/** What is stored with a task, to find its entry again once the plan has been edited. */
export async function itemOf(source: string, file: string, entry: Entry): Promise<PlanItem> {
  const { kind, text, occurrence, marks } = entry;
  const { entries } = await ticksOf(source);
  const isPrefix = entries.some((other) => other.kind === kind && continues(other.text, text));
  const alreadyTicked = marks.flatMap((mark, at) => (isTicked(source, mark) ? at : []));
  return { file, kind, text, occurrence, isPrefix, digest: digestOf(entry), alreadyTicked };
}

export function digestOf(entry: Entry): string {
  const content = withoutProposals(entry.content());
  const asked = content.startsWith(entry.text) ? content.slice(entry.text.length) : content;
  return shortHash(singleSpaced(asked.replace(/\[[xX~/-]\]/g, "[ ]")), 12);
}

/**
 * Ticks or unticks an item in the file as it is now. Whatever else has been edited meanwhile stays.
 * Returns false if the item is so already, is no longer there, or has been edited.
 */
export function tick(item: PlanItem, checked = true): Promise<boolean> {
  return rewrite(item.file, (source) => editsFor(source, item, checked, source));
}

/**
 * A plan's text with an item ticked or unticked. An item that asks for something else than when its task was made is
 * not ticked. `withoutAgent` is the plan without the agent's own edits, which do not count as such a change.
 */
export async function tickInText(
  source: string,
  item: PlanItem,
  checked = true,
  withoutAgent = source,
): Promise<string> {
  return edited(source, await editsFor(source, item, checked, withoutAgent));
}

/** A plan's text with each item ticked as it is in `other`. Items that `other` lacks stay as they are. */
export async function withTicksOf(source: string, other: string): Promise<string> {
  if (source === other) return source;
  const [ours, theirs] = [await ticksOf(source), await ticksOf(other)];
  const find = matcher(ours.entries, theirs.entries);
  const edits = theirs.entries.flatMap((entry) => {
    const [from, to] = [tickOf(entry), tickOf(find(entry))];
    const mark = from && other.slice(from.start, from.end);
    return to && mark !== undefined && source.slice(to.start, to.end) !== mark ? { ...to, mark } : [];
  });
  return edited(source, edits);
}

/** What has become of an item since its task was made. */
export async function stateOfItem(source: string, item: PlanItem): Promise<"same" | "edited" | "gone"> {
  if (await isUnchanged(item, source)) return "same";
  return findEntry((await ticksOf(source)).entries, item) ? "edited" : "gone";
}

/** A section with checkboxes has no tick of its own. */
function tickOf(entry: Entry | undefined) {
  return entry?.kind ? entry.doneLine : entry?.marks[0];
}

export async function ticksOf(source: string): Promise<Tickable> {
  return isJson(source) ? prdTicks(source) : readChecklist(source);
}

async function editsFor(source: string, item: PlanItem, checked: boolean, withoutAgent: string): Promise<Edit[]> {
  const { entries, ticked, unticked } = await ticksOf(source);
  if (checked && !(await isUnchanged(item, withoutAgent)) && !(await isUnchanged(item, source))) return [];
  const { marks = [], doneLine } = findEntry(entries, item) ?? {};
  if (checked && doneLine && marks.length === 0)
    return [{ ...doneLine, mark: `${/\r\n?|\n/.exec(source)?.[0] ?? "\n"}- [x] Done` }];
  return marks.flatMap((span, at) => {
    const stays = isTicked(source, span) === checked || (!checked && item.alreadyTicked?.includes(at));
    return stays ? [] : { ...span, mark: checked ? ticked : unticked };
  });
}

async function isUnchanged(item: PlanItem, source: string): Promise<boolean> {
  const entry = findEntry((await ticksOf(source)).entries, item);
  if (!entry || item.digest === undefined) return entry !== undefined;
  return DONE_NOTE.test(entry.text.slice(item.text.length)) && digestOf(entry) === item.digest;
}
