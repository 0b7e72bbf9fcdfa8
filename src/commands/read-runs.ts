import { Readable } from "node:stream";
import type { Recorded } from "../contract/recording.ts";
import { Refusal } from "../contract/refusal.ts";
import type { QueryOf } from "../contract/routes-types.ts";
import type { Row } from "../contract/row.ts";
import type { Run } from "../contract/run.ts";
import { explain as explainRun } from "../inspect/explain.ts";
import { tune as proposeBudgets } from "../inspect/tune.ts";
import { RunFiles } from "../os/run-files.ts";
import { readOutput, recordedLines } from "../process/output.ts";
import type { OpenProject } from "../project/project.ts";
import { nextRow } from "../store/next-row.ts";
import { isoTime } from "../text/units.ts";
import type { Command } from "./command.ts";

const FOLLOW_POLL_MS = 50;
const RUNS_TO_TUNE_FROM = 2000;

export const runs: Command<"runs"> = (project, { query }) => ({ runs: recentRuns(project, query) });

export const run: Command<"run"> = ({ views }, { params }) => views.run(views.facts(params.id));

export const output: Command<"output"> = (project, { params: { id }, query, isClosed }) => {
  const { stream, offset, tail, follow } = query;
  const { taskId } = project.views.facts(id);
  const files = new RunFiles(project.stateDir, id);
  const size = files.size(stream);
  const start = offset ?? Math.max(0, size - (tail ?? size));
  const hasMoved = (row: Row) => row.event === "transition" && row.runId === id;
  async function* chunks() {
    for (let at = start; !isClosed() && (follow || at < size); ) {
      const facts = project.views.facts(id);
      const bytes = await readOutput(files, stream, at, project.runs.secretsOf(facts));
      at += bytes.length;
      if (bytes.length > 0) yield bytes;
      else if (facts.end || !follow) return;
      else await nextRow(project.store.journal, hasMoved, FOLLOW_POLL_MS);
    }
  }
  const body = project.store.readers.keeping(taskId, chunks());
  return { body, headers: { "content-type": "text/plain; charset=utf-8", "x-offset": start } };
};

export const explain: Command<"explain"> = ({ views, store, clock }, { params: { id } }) => {
  const facts = views.facts(id);
  const savedRef = store.tasks.get(facts.taskId)?.facts?.savedRefs.find((ref) => ref.endsWith(id)) ?? null;
  return explainRun(facts, clock.instant(), savedRef, views.run(facts));
};

export const recording: Command<"recording"> = ({ views, store, stateDir }, { params: { id } }) => {
  const facts = views.facts(id);
  const { end, kill, agent, dialect, budgets, sessionUsage } = facts;
  if (!end) throw new Refusal(409, `Run ${id} has not ended yet.`, "id");
  const cutOff = kill !== null || end.outcome === "killed" || end.exitCode === null;
  const t = Math.round(kill?.ms ?? end.ms);
  const exit = cutOff ? null : end.exitCode;
  async function* records(): AsyncGenerator<Recorded> {
    // What a process prints as it is killed is our doing, and no part of what it would have done.
    for await (const line of recordedLines(facts, new RunFiles(stateDir, id))) if (!kill || line.t <= t) yield line;
    yield { t, exit, signal: null, cutOff, agent, settings: { dialect, budgets, sessionUsage } };
  }
  const lines = Readable.from(records()).map((record) => `${JSON.stringify(record)}\n`);
  return { body: store.readers.keeping(facts.taskId, lines) };
};

export const timeline: Command<"timeline"> = (project, { query }) => ({
  now: isoTime(Date.now()),
  runs: recentRuns(project, query).map((run) => {
    const rows = project.store.journal.read({ runId: run.id, event: "transition" }) as Row<"transition">[];
    return { run, spans: rows.map(({ to, ts }) => ({ state: to, from: ts })) };
  }),
});

export const tune: Command<"tune"> = ({ store }) => ({
  proposals: proposeBudgets(store.runs.recent(0, RUNS_TO_TUNE_FROM)),
});

function recentRuns({ store, views }: OpenProject, { since, limit, wedged }: QueryOf<"runs">): Run[] {
  const from = since ? Date.parse(since) : 0;
  return (wedged ? store.runs.wedged(from, limit) : store.runs.recent(from, limit)).map(views.run);
}
