// What needs a person, and what deals with each thing. A task's own `actions` say what it can take.

import { type Failure, failureOf } from "../../contract/failures.ts";
import type { LoopSummary } from "../../contract/loop.ts";
import type { Notice } from "../../contract/notice.ts";
import { answerCommand } from "../../contract/requests.ts";
import type { Run, RunRequest } from "../../contract/run.ts";
import type { Status } from "../../contract/status.ts";
import type { Task, TaskAction } from "../../contract/task.ts";
import { plainText, shellLine } from "../../text/text.ts";
import { describeNotice } from "./notices.ts";
import { haltOf, type LoopStatus, undeliveredOf } from "./status.ts";
import { changedNothing, outcomeOf, shortCommit, withFullStop } from "./task.ts";

/** In the order in which they are shown. */
const KINDS = ["request", "approval", "question", "failure", "kept", "warning", "halt"] as const;

export interface Need {
  kind: (typeof KINDS)[number];
  /** What has happened. It names no task, so that tasks with the same trouble can be listed together. */
  problem: string;
  /** What to do, in words that lead up to the commands. */
  advice: string;
  commands: string[];
  task?: Task;
  /** Those of the task's actions that deal with it. */
  offers?: TaskAction[];
  asked?: { run: Run; request: RunRequest };
}

const unwedge = (...words: string[]) => shellLine(["unwedge", ...words]);

/** Tells a need from the others, from one draw to the next. */
export function keyOf({ task, kind, asked, problem }: Need): string {
  return `${task?.id} ${kind} ${asked?.request.id ?? problem}`;
}

function commandFor(action: TaskAction, { id }: Task): string {
  return action === "tell" ? unwedge(action, id, "YOUR ANSWER") : unwedge(action, id);
}

/** All that these tasks and the loop need, the most urgent first. `workers` are fresher than the tasks' own runs. */
export function needsOf(tasks: Task[], status: LoopStatus & Pick<Status, "workers" | "undelivered">): Need[] {
  // Whoever cancelled a task, or turned its work down, knows of it already.
  const isOpen = (task: Task) => (task.workFinished ? !isTurnedDown(task) : task.status !== "cancelled");
  const workers = new Map(status.workers.map((run) => [run.taskId, run]));
  const needs = [
    ...tasks.filter(isOpen).flatMap((task) => nextStepOf(task, workers.get(task.id))),
    ...tasks.flatMap(noticeNeedsOf),
    ...undeliveredOf(status).map((problem): Need => ({ kind: "warning", problem, advice: "", commands: [] })),
    ...needsOfLoop(status),
  ];
  return needs.sort((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind));
}

function isTurnedDown({ verdicts, cause }: Task): boolean {
  return cause !== "taken-over" && verdicts.some(({ gate, passed }) => gate === "approval" && !passed);
}

const BEFORE_RESUMING: Partial<Record<NonNullable<LoopSummary["stopped"]>, string>> = {
  auth: "Sign the agent in, or add credit. Then go on:",
  reserve: "Once the window has reset, go on:",
  failures: "Once the cause is mended, go on:",
  waiting: "Once they are given, go on:",
};

function needsOfLoop(status: LoopStatus): Need[] {
  const { stopped, warnings = [] } = status.lastLoop ?? {};
  const problem = haltOf(status);
  const advice = (stopped && BEFORE_RESUMING[stopped]) || "To go on:";
  return [
    ...warnings.map((text): Need => ({ kind: "warning", problem: warningOf(text), advice: "", commands: [] })),
    ...(problem ? [{ kind: "halt" as const, problem, advice, commands: [unwedge("resume")] }] : []),
  ];
}

/** What a person can do to get the task's work done, if it is waiting for one. */
export function nextStepOf(task: Task, last = task.runs.at(-1)): Need[] {
  const need = (kind: Need["kind"], problem: string, advice: string, wanted: TaskAction[]): Need[] => {
    const offers = wanted.filter((action) => task.actions.includes(action));
    return [{ kind, problem, advice, commands: offers.map((action) => commandFor(action, task)), task, offers }];
  };
  if (task.settled) return [];
  if (task.waitingFor === "approval")
    return need("approval", outcomeOf(task), "`unwedge diff ID` shows the change. To land it:", ["approve"]);
  if (task.waitingFor === "answer")
    return need("question", outcomeOf(task), "Answer it, or take its work as it is:", ["tell", "approve"]);
  if (task.pullRequest?.needs) return need("request", outcomeOf(task), "It then goes on by itself.", []);
  if (!task.endedAt) return last ? requestNeedsOf(task, last) : [];

  const answer = task.actions.includes("tell") && !task.workFinished && "To answer, in its own session:";
  const question = (changedNothing(task) || task.reason === "no-change") && questionIn(task.summary);
  if (answer && question) return need("question", `It changed nothing, and asked: "${question}"`, answer, ["tell"]);
  if (answer && task.reason === "blocked") return need("question", outcomeOf(task), answer, ["tell"]);
  const failure = failureOf(task);
  if (!failure) return [];
  const kind = task.status === "cancelled" ? "kept" : "failure";
  // Where no gate objects, an approval would do no more than a retry.
  const wanted: TaskAction[] = task.verdicts.some(({ passed }) => !passed) ? ["retry", "approve"] : ["retry"];
  return need(kind, outcomeOf(task), `${failure.advice} ${aboutRetry(task, failure)}`, wanted);
}

function aboutRetry({ workFinished }: Task, { retry }: Failure): string {
  if (!workFinished) return "To run it again:";
  const mayRunAgent = retry === "by an agent" || retry === "with feedback";
  return `Its work is kept. A retry ${mayRunAgent ? "goes on from there" : "checks and lands it, and runs no agent"}:`;
}

function requestNeedsOf(task: Task, run: Run): Need[] {
  const needs = (run.requests ?? []).map(
    (request): Need => ({
      kind: "request",
      problem: `It asks${request.kind === "permission" ? " for permission" : ""}: ${plainText(request.text)}`,
      advice: "`unwedge status` shows the whole of it. To answer:",
      commands: [answerCommand(run.id, request)],
      task,
      asked: { run, request },
    }),
  );
  if (needs.length > 0 || run.attention !== "blocked") return needs;
  const advice = "Answer in its session, and hand it back with `retry`:";
  const commands = [unwedge("takeover", task.id)];
  return [{ kind: "request", problem: "It waits for a person.", advice, commands, task, offers: ["tell"] }];
}

/** The whole of a final message that asks something, since its options often come before the question. */
function questionIn(summary: string | null): string | null {
  return summary && /[?？](?![\w=])/.test(summary) ? plainText(summary).trim() : null;
}

export function noticeNeedsOf(task: Task): Need[] {
  return (task.settled ? [] : task.notices).map((notice) => {
    const problem = warningOf(describeNotice(notice));
    return { kind: "warning", problem, advice: "", commands: [commandToSee(notice, task)], task };
  });
}

function commandToSee(notice: Notice, { id, commit }: Task): string {
  if (notice.kind === "hook-failed" && notice.runId) return unwedge("logs", notice.runId);
  const isOfChange = ["tests-weakened", "tests-changed", "check-changed", "items-removed"].includes(notice.kind);
  return isOfChange && commit ? `git show --first-parent ${shortCommit(commit)}` : unwedge("explain", id);
}

function warningOf(text: string): string {
  return `Warning: ${withFullStop(text)}`;
}
