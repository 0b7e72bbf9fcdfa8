import type { Client } from "../../client/client.ts";
import { untilAnswered } from "../../client/retry.ts";
import { Refusal } from "../../contract/refusal.ts";
import type { Run } from "../../contract/run.ts";
import type { Task } from "../../contract/task.ts";
import { requestLines, rescueSentence } from "../format/live.ts";
import { liveLine, sentenceOf } from "../format/run.ts";
import { waitsForPerson } from "../format/task.ts";
import { runsInOrder } from "./invocation.ts";
import { LiveLine, RECONNECTING } from "./live-line.ts";
import { showOutput } from "./show-output.ts";

const TIMEOUT_MS = 2500;

interface Following {
  /** How to show output. Null shows none, and says nothing. */
  as: "text" | "bytes" | "raw" | null;
  /** Leave out the workers that came before this one. */
  from?: string;
  /** Stop once the worker `from` has ended, whatever becomes of its task. */
  only?: boolean;
  /** Whether to say how each worker ended. */
  narrate: boolean;
  /** Is given the live worker at each look. */
  onLive?(run: Run): void;
}

/** Shows each of a task's workers in turn, under a live line, until the task has ended. */
export async function followTask(
  client: Client,
  taskId: string,
  { as, from, only, narrate, onLive }: Following,
  line = new LiveLine(),
): Promise<Task> {
  /** Each worker that has been shown or waits its turn, as it last stood. */
  const begun = new Map<string, Run>();
  const warned = new Set<string>();
  /** An attempt that went well. That is said only at the end, since its work may yet be refused. */
  let success = null as Run | null;
  let shown: Promise<void> = Promise.resolve();
  const show = async (run: Run) => {
    if (narrate && (run.role !== "task" || run.attempt > 1))
      line.say(run.role === "task" ? `Attempt ${run.attempt}` : `${run.role}: ${run.title}`);
    try {
      if (as) await showOutput(client, run, line, { as, follow: true });
    } catch (error) {
      ignoreRemoval(error);
      line.say("Retention has removed this run's output before its turn came.", "yellow");
    }
    if (narrate) tell((await untilAnswered(() => client.run(run.id)).catch(ignoreRemoval)) ?? begun.get(run.id) ?? run);
  };
  const warn = (run: Run) => {
    const once = (topic: string, note: string) => {
      if (!warned.has(run.id + topic)) line.say(note, "yellow");
      warned.add(run.id + topic);
    };
    for (const warning of run.warnings) once(warning, warning);
    for (const request of run.requests ?? []) once(`request ${request.id}`, requestLines(run, request).join("\n"));
    const rescues = run.activity === "rescuing" ? [] : (run.rescues ?? []);
    for (const rescue of rescues) once(`rescue ${rescue.at}`, rescueSentence(rescue));
    if (run.visibilityCause) once("pane", `No pane: ${run.visibilityCause}`);
  };
  const tell = (run: Run) => {
    warn(run);
    const ok = run.outcome === "succeeded";
    if (ok && run.role === "task") success = run;
    else if (!ok && run.reason !== "verify") line.say(sentenceOf(run, Date.now()), "red");
  };

  for (let seq = 0; ; ) {
    // If the daemon is silent, say so, in place of a state that may no longer be true.
    const late = setTimeout(() => narrate && line.set(RECONNECTING), TIMEOUT_MS);
    const answer = untilAnswered(() => client.task(taskId, { after: seq }));
    const { seq: latest = 0, ...task } = await answer.finally(() => clearTimeout(late));
    seq = latest;
    const all = runsInOrder(task);
    const first = Math.max(
      0,
      all.findIndex(({ id }) => id === from),
    );
    const workers = all.slice(first, only ? first + 1 : undefined);
    for (const run of workers) {
      if (!begun.has(run.id)) shown = shown.then(() => show(run));
      begun.set(run.id, run);
    }
    // Prevents an unhandled rejection. The error is thrown below, where `shown` is awaited.
    shown.catch(() => {});
    const live = workers.find((run) => !run.outcome);
    if (live) onLive?.(live);
    if (live && narrate) warn(live);
    if (task.endedAt || waitsForPerson(task) || (only && !live)) {
      line.set("");
      await shown;
      const stands = only || task.status === "succeeded" || waitsForPerson(task);
      if (success && stands) line.say(sentenceOf(success, Date.now()), "green");
      return task;
    }
    if (narrate) line.set(live ? liveLine(live, Date.now()) : betweenRuns(task));
  }
}

/** Whoever reads our output may take so long over it that retention removes the task meanwhile. */
function ignoreRemoval(error: unknown): undefined {
  if (!(error instanceof Refusal && error.status === 404)) throw error;
}

function betweenRuns({ status, waitingFor, pullRequest }: Task): string {
  if (waitingFor === "checks")
    return pullRequest
      ? (pullRequest.needs ?? `waiting for the checks of ${pullRequest.url}`)
      : "waiting for the forge";
  return status === "queued" ? "waiting in the queue" : "between steps";
}
