// Reads a prd.json: user stories that are worked by priority, each with `passes` as its tick.

import * as z from "zod";
import { messageOf, Refusal } from "../contract/refusal.ts";
import { oneLine } from "../text/text.ts";
import { linkTasks } from "./graph.ts";
import type { Span } from "./markdown.ts";
import { type Entry, occurrenceCounter, type Plan, type PlanTask, refusalAt, type Tickable } from "./model.ts";
import { cut, origin, paragraphs } from "./prompts.ts";

const MOST_CHARS = { story: 40_000, preamble: 8000 };
const name = z.union([z.string(), z.number().transform(String)]);

const Story = z.looseObject({
  id: name.nullish(),
  title: z.string().trim().min(1),
  description: z.string().nullish(),
  acceptanceCriteria: z.array(z.string()).nullish(),
  priority: z.union([z.number(), z.string().regex(/^\d+$/).transform(Number)], "expected a number").nullish(),
  passes: z.boolean(),
  dependsOn: z.array(name).nullish(),
  notes: z.unknown().optional(),
});
const Prd = z.object({
  project: z.unknown().optional(),
  description: z.unknown().optional(),
  userStories: z.array(Story),
});
type Story = z.infer<typeof Story>;

/** Where a story begins, and where the value of its `passes` is. */
interface Place {
  line: number;
  passes: Span | null;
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
  const { preamble, stories } = parse(source, file);
  if (stories.length === 0 && !mayBeEmpty)
    throw new Refusal(400, `${file} has no task. Add a story to its "userStories".`, "plan");
  const rank = ({ story }: { story: Story }) => story.priority ?? Number.MAX_VALUE;
  const sorted = stories.toSorted((a, b) => rank(a) - rank(b));
  // Stories that name their own dependencies wait for those alone. Otherwise each priority waits for the one before.
  const explicit = stories.some(({ story }) => story.dependsOn?.length);
  let [before, wave]: [PlanTask[], PlanTask[]] = [[], []];
  const named = sorted.map(({ story, entry }, at) => {
    if ((story.priority ?? Number.NaN) !== sorted[at - 1]?.story.priority) [before, wave] = [wave, []];
    const text = () =>
      paragraphs(entry.content(), typeof story.notes === "string" && story.notes ? `Notes: ${story.notes}` : "");
    const task: PlanTask = {
      entry,
      title: titleOf(story),
      after: explicit ? [] : [before],
      stdin: text,
      prompt: (_, path) =>
        paragraphs(
          cut(text(), MOST_CHARS.story, entry.line),
          origin(`${path}, line ${entry.line}`),
          cut(preamble, MOST_CHARS.preamble, 1),
        ),
    };
    wave.push(task);
    return { task, name: story.id ?? undefined, needs: story.dependsOn ?? [] };
  });
  return { tasks: linkTasks(named, file), skipped: [] };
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
  } catch (error) {
    throw new Refusal(400, `${file} is not valid JSON: ${oneLine(messageOf(error))}. Correct it.`, "plan");
  }
  const places = placesOf(source);
  const { data, error } = Prd.safeParse(json);
  if (!data) {
    const { path = [], message } = error.issues[0] ?? {};
    const place = typeof path[1] === "number" ? places[path[1]] : undefined;
    if (place)
      throw refusalAt(file, place.line, `has a story whose "${path.slice(2).join(".")}" is wrong: ${message}.`);
    const expected = '{"userStories": [{"title": "…", "passes": false}]}';
    throw new Refusal(
      400,
      `${file} is not a prd.json. Expected ${expected}. For another tool's tasks, use --source.`,
      "plan",
    );
  }
  const count = occurrenceCounter();
  const stories = data.userStories.map((story, at) => {
    const { line = 1, passes } = places[at] ?? {};
    if (!passes) throw refusalAt(file, line, 'has a story whose "passes" cannot be found. Write that key plainly.');
    const text = story.id || story.title;
    const entry: Entry = { text, occurrence: count(text), line, marks: [passes], content: () => describe(story) };
    return { story, entry };
  });
  const preamble = paragraphs(...[data.project, data.description].filter((text) => typeof text === "string"));
  return { preamble, stories };
}

function titleOf({ id, title }: Story): string {
  return id ? `${id}: ${title}` : title;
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
    ...Object.entries(others).map(([key, value]) => `${key}: ${JSON.stringify(value)}`),
  );
}

/** JSON.parse gives no positions, and a tick must leave the rest of the file as it was written. */
function placesOf(source: string): Place[] {
  const places: Place[] = [];
  /** For each open object or array, the key that it is the value of. */
  const path: string[] = [];
  let [line, key] = [1, ""];
  for (const { 0: token, index } of source.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]]|true|false|\r\n?|\n/g)) {
    const inStories = path[1] === '"userStories"';
    const story = inStories && path.length === 3 ? places.at(-1) : undefined;
    if (token[0] === '"') key = token;
    else if (token === "{" || token === "[") {
      if (inStories && path.length === 2) places.push({ line, passes: null });
      path.push(key);
    } else if (token === "}" || token === "]") path.pop();
    else if (token.trim() === "") line++;
    else if (story && key === '"passes"') story.passes = { start: index, end: index + token.length };
  }
  return places;
}
