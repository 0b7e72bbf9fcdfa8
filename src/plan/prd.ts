// Reads a prd.json: user stories that are worked by priority, each with `passes` as its tick.

import { type JSONPath, type ParseError, parseTree, visit } from "jsonc-parser";
import * as z from "zod";
import { Refusal } from "../contract/refusal.ts";
import { oneLine, someOf } from "../text/text.ts";
import { sortTasks } from "./graph.ts";
import { PROPOSED, PROPOSED_REASON, settingsOf } from "./item-settings.ts";
import type { Span } from "./markdown.ts";
import {
  type Entry,
  occurrenceCounter,
  type Plan,
  type PlanTask,
  refusalAt,
  type SettingLine,
  singleSpaced,
  type Tickable,
} from "./model.ts";
import { cut, origin, paragraphs } from "./prompts.ts";

const MOST_CHARS = { story: 40_000, preamble: 8000 };
const A_STORY = '{"title": "…", "passes": false}';
const name = z.union([z.string(), z.number().transform(String)]);
/** The fields that can be a story's tick. The first that it has counts. */
const TICKS = ["passes", "done", "completed", "complete"];
const PASTED: Record<string, string> = { "`": "Remove this Markdown fence, and its pair", "/": "Remove this comment" };
const LEVELS = ["critical", "high", "medium", "low"];
const priority = z.union(
  [
    z.number(),
    z
      .string()
      .regex(/^P?\d+$/i)
      .transform((text) => Number(text.replace(/^P/i, ""))),
    z
      .string()
      .toLowerCase()
      .pipe(z.enum(LEVELS))
      .transform((level) => LEVELS.indexOf(level)),
  ],
  "expected a number, or high, medium or low",
);

const Story = z
  .looseObject({
    id: name.nullish(),
    title: z.string().trim().nullish(),
    description: z.string().nullish(),
    acceptanceCriteria: z.array(z.string()).nullish(),
    priority: priority.nullish(),
    passes: z.boolean('expected "passes": false, or true once it is done'),
    dependsOn: z.array(name).nullish(),
    notes: z.unknown().optional(),
  })
  .refine((story) => headline(story), { path: ["title"], error: 'expected "title": "…", or a "description"' });
type Story = z.infer<typeof Story>;
const Preamble = z.object({ project: z.unknown().optional(), description: z.unknown().optional() }).catch({});

/** Where a story's fields begin, and where each of them is. */
interface Place {
  line: number;
  start: number;
  fields: { key: string; line: number; start: number; value?: Span }[];
}

export function isJson(source: string): boolean {
  return /^\s*(?:\{\s*["}]|\[\s*\{)/.test(source);
}

/** A file that cannot be read as a prd.json has nothing to tick. */
export function prdTicks(source: string): Tickable {
  const marks = { ticked: "true", unticked: "false" };
  try {
    return { ...marks, entries: parse(source, "").stories.map(({ entry }) => entry) };
  } catch {
    return { ...marks, entries: [] };
  }
}

export function readPrd(source: string, file: string, { mayBeEmpty }: { mayBeEmpty?: boolean }): Plan {
  const { preamble, stories, skipped } = parse(source, file);
  if (stories.length === 0 && !mayBeEmpty)
    throw new Refusal(400, `${file} has no task. Add a story, such as ${A_STORY}.`, "plan");
  const rank = ({ story }: { story: Story }) => story.priority ?? Number.MAX_VALUE;
  const sorted = stories.toSorted((a, b) => rank(a) - rank(b));
  // Stories that name their own dependencies wait for those alone. Otherwise each priority waits for the one before.
  const ids = new Set(stories.map(({ story }) => story.id));
  const explicit = stories.some(({ story }) => dependenciesOf(story, ids).length > 0);
  let [before, wave]: [PlanTask[], PlanTask[]] = [[], []];
  const named = sorted.map(({ story, entry }, at) => {
    if ((story.priority ?? Number.NaN) !== sorted[at - 1]?.story.priority) [before, wave] = [wave, []];
    const text = () =>
      paragraphs(entry.content(), typeof story.notes === "string" && story.notes ? `Notes: ${story.notes}` : "");
    const task: PlanTask = {
      entry,
      title: titleOf(story),
      after: explicit ? [] : [before],
      settings: settingsOf(entry.settings, file),
      stdin: text,
      prompt: (_, path) =>
        paragraphs(
          cut(text(), MOST_CHARS.story, entry.line),
          origin(`${path}, line ${entry.line}`),
          cut(preamble, MOST_CHARS.preamble, 1),
        ),
    };
    wave.push(task);
    return { task, story };
  });
  const byId = new Map(named.map(({ task, story }) => [story.id, task]));
  for (const { task, story } of named)
    for (const id of dependenciesOf(story, ids)) {
      const needed = byId.get(id);
      const problem = `depends on ${oneLine(id, 60)}, but no task has that id. Correct it, or remove it.`;
      if (!needed) throw refusalAt(file, task.entry.line, problem);
      task.after.push([needed]);
    }
  return {
    tasks: sortTasks(
      named.map(({ task }) => task),
      file,
    ),
    skipped,
  };
}

/** Under its other names, a list may also hold packages or prose, so only the ids of stories count. */
function dependenciesOf(story: Story, ids: Set<unknown>): string[] {
  const others = [story.dependencies, story.depends_on, story.blockedBy].flat();
  return [...(story.dependsOn ?? []), ...others.map(String).filter((id) => ids.has(id))];
}

/** One task's tick needs the same few texts again and again. */
const recent = new Map<string, ReturnType<typeof parseAfresh>>();
const CACHED = 3;

function parse(source: string, file: string) {
  const parsed = recent.get(source) ?? parseAfresh(source, file);
  recent.delete(source);
  recent.set(source, parsed);
  for (const old of [...recent.keys()].slice(0, -CACHED)) recent.delete(old);
  return parsed;
}

function parseAfresh(source: string, file: string) {
  let json: unknown;
  try {
    json = JSON.parse(source.replace(/^\ufeff/, ""));
  } catch {
    throw syntaxRefusal(source, file);
  }
  const { key, list } = storiesIn(json, file);
  const places = placesOf(source, key);
  const count = occurrenceCounter();
  const stories = list.map((given, at) => {
    const { line = 1, start = 0, fields = [] } = places[at] ?? {};
    const tick = TICKS.map((key) => fields.findLast((field) => field.key === key)).find(Boolean);
    const { data: story, error } = Story.safeParse(tick ? withTickAsPasses(given as object, tick.key) : given);
    const passes = tick?.value;
    if (!story || !passes) {
      const { path = [], message } = error?.issues[0] ?? {};
      if (path.length === 0) throw refusalAt(file, line, `has a story that is no object. Write it as ${A_STORY}.`);
      throw refusalAt(file, line, `has a story whose "${path.join(".")}" is missing or wrong: ${message}.`);
    }
    const text = story.id || story.title || singleSpaced(headline(story));
    const settings = fields.flatMap((field) => settingIn(source, field) ?? []);
    const content = () => describe(story);
    const entry: Entry = { text, occurrence: count(text), line, marks: [passes], content, settings, settingsAt: start };
    return { story, entry };
  });
  const skipped = places
    .flatMap(({ fields }) => fields)
    .flatMap(({ key, line, value }) => {
      if (key === "verify" && !value)
        return { line, text: key, reason: "it sets no check; write the command as one string" };
      return key.startsWith(PROPOSED) ? { line, text: key, reason: PROPOSED_REASON } : [];
    });
  const { project, description } = Preamble.parse(json);
  const preamble = paragraphs(...[project, description].filter((text) => typeof text === "string"));
  return { preamble, stories, skipped };
}

/** JSON.parse does not say on which line it stopped. */
function syntaxRefusal(source: string, file: string): Refusal {
  const errors: ParseError[] = [];
  parseTree(source.replace(/^\ufeff/, " "), errors, { disallowComments: true });
  const at = errors[0]?.offset ?? source.length;
  const [before, rest] = [source.slice(0, at), source.slice(at)];
  const line = before.split(/\r\n?|\n/).length;
  const hasTrailingComma = /^[\]}]/.test(rest) && before.trimEnd().endsWith(",");
  const advice = hasTrailingComma ? "Remove the comma before it" : (PASTED[rest.charAt(0)] ?? "Correct it");
  const found = rest.trim() ? `at "${oneLine(rest, 30)}"` : "at its end";
  return refusalAt(file, line, `is not valid JSON ${found}. ${advice}.`);
}

/** The file itself, or the list in it that has the usual name, or else whose entries have `passes`. */
function storiesIn(json: unknown, file: string): { key?: string; list: unknown[] } {
  if (Array.isArray(json)) return { list: json };
  const lists = Object.entries(json ?? {}).flatMap(([key, list]) => (Array.isArray(list) ? { key, list } : []));
  const withPasses = lists.filter(({ list }) => list[0]?.passes !== undefined);
  const found =
    lists.find(({ key }) => key === "userStories" || key === "stories") ?? (withPasses.length === 1 && withPasses[0]);
  if (found) return found;
  const keys = lists.map(({ key }) => `"${oneLine(key, 40)}"`);
  const has = keys.length > 0 ? `It has no list of stories, only ${someOf(keys, 4)}` : "It has no list of stories";
  const advice = `Write them as {"stories": [${A_STORY}]}. For another tool's tasks, use --source.`;
  throw new Refusal(400, `${file} is not a prd.json. ${has}. ${advice}`, "plan");
}

function withTickAsPasses(story: object, tick: string): object {
  return Object.fromEntries(Object.entries(story).map(([key, value]) => [key === tick ? "passes" : key, value]));
}

function settingIn(source: string, { key, line, start, value }: Place["fields"][number]): SettingLine | undefined {
  if ((key !== "verify" && key !== "agent" && key !== "model") || !value) return undefined;
  const text: unknown = JSON.parse(source.slice(value.start, value.end));
  if (typeof text !== "string" || !text.trim()) return undefined;
  return { key, value: text, line, keyAt: start + 1, start, written: `${source.slice(start, value.end)}, ` };
}

function headline(story: Record<string, unknown>): string {
  return (
    [story.title, story.name, story.description].find(
      (text): text is string => Boolean(text) && typeof text === "string",
    ) ?? ""
  );
}

function titleOf(story: Story): string {
  const title = story.title || oneLine(headline(story), 120);
  return story.id ? `${story.id}: ${title}` : title;
}

/** All but its `notes`, which agents write to. Fields that we do not know may hold instructions, so they are kept. */
function describe(story: Story): string {
  const { id, title, description, acceptanceCriteria, priority, passes, dependsOn, notes, ...others } = story;
  return paragraphs(
    titleOf(story),
    description ?? "",
    acceptanceCriteria?.length
      ? `Acceptance criteria:\n${acceptanceCriteria.map((line) => `- ${line}`).join("\n")}`
      : "",
    ...Object.entries(others)
      .filter(([key]) => !key.startsWith(PROPOSED))
      .map(([key, value]) => `${key}: ${JSON.stringify(value)}`),
  );
}

/** JSON.parse gives no positions, and a tick must leave the rest of the file as it was written. */
function placesOf(source: string, listKey: string | undefined): Place[] {
  const places: Place[] = [];
  const depth = listKey === undefined ? 1 : 2;
  const storyAt = (path: JSONPath) =>
    listKey === undefined || path[0] === listKey ? Number(path[depth - 1]) : Number.NaN;
  visit(source.replace(/^\ufeff/, " "), {
    onObjectBegin(offset, _length, line, _column, pathOf) {
      const path = pathOf();
      if (path.length === depth) places[storyAt(path)] = { line: line + 1, start: offset + 1, fields: [] };
    },
    onObjectProperty(key, start, _length, line, _column, pathOf) {
      const path = pathOf();
      if (path.length === depth) places[storyAt(path)]?.fields.push({ key, line: line + 1, start });
    },
    onLiteralValue(_value, start, length, _line, _column, pathOf) {
      const path = pathOf();
      const field = path.length === depth + 1 && places[storyAt(path)]?.fields.at(-1);
      if (field) field.value = { start, end: start + length };
    },
  });
  return places;
}
