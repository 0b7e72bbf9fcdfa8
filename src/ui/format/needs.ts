// What needs a person, and the command that deals with each thing.

import type { LoopSummary, Report } from "../../contract/loop.ts";
import { answerCommand } from "../../contract/requests.ts";
import type { Status } from "../../contract/status.ts";
import type { Task } from "../../contract/task.ts";
import { oneLine, shellLine } from "../../text/text.ts";
import { PLAIN } from "./plain.ts";
import { haltSentence, INTERRUPTED, isInterrupted } from "./status.ts";
import { changedNothing, outcomeOf, shortCommit, withFullStop } from "./task.ts";

export interface Need {
  /** What has happened. It names no task, so that tasks with the same trouble can be listed together. */
  problem: string;
  /** What to do, in words that lead up to the command. */
  advice: string;
  command: string;
}

/** One trouble, with a command for each task that has it. */
export interface SharedNeed extends Omit<Need, "command"> {
  commands: { command: string; title: string }[];
}

const QUESTION_CHARS = 300;

const unwedge = (...words: string[]) => shellLine(["unwedge", ...words]);

/** All that needs a person after a loop: its halt, then unfinished tasks, then warnings. */
export function needsOfReport({ loop, tasks }: Report, intake: Status["intake"]): SharedNeed[] {
  const unfinished = tasks.filter((task) => !(loop && wasGivenAgain(task, tasks)));
  const needs = [
    ...(loop ? haltOf(loop, intake) : []).map((need) => ({ ...need, title: "" })),
    ...unfinished.flatMap((task) => nextStepOf(task).map((need) => ({ ...need, title: task.title }))),
    ...tasks.flatMap((task) => warningNeedsOf(task).map((need) => ({ ...need, title: task.title }))),
  ];
  const shared = new Map<string, SharedNeed>();
  for (const { problem, advice, command, title } of needs) {
    const key = `${problem}\n${advice}`;
    shared.set(key, { problem, advice, commands: [...(shared.get(key)?.commands ?? []), { command, title }] });
  }
  const ofLoop = (loop?.warnings ?? []).map((warning) => ({
    problem: `Warning: ${withFullStop(warning)}`,
    advice: "",
    commands: [],
  }));
  return [...shared.values(), ...ofLoop];
}

/** A resumed loop gives a failed item to a new task. Retrying the old one would do the work twice. */
export function wasGivenAgain({ title, endedAt, workFinished }: Task, tasks: Task[]): boolean {
  return !workFinished && endedAt !== null && tasks.some((later) => later.title === title && later.createdAt > endedAt);
}

function haltOf(loop: LoopSummary, intake: Status["intake"]): Need[] {
  const { stopped } = loop;
  if (isInterrupted({ intake, lastLoop: loop }))
    return [{ problem: INTERRUPTED, advice: "To go on:", command: unwedge("resume") }];
  if (!stopped || stopped === "done") return [];
  // The loop's own count of what waits dates from its end, so it is left out.
  if (stopped === "waiting") {
    const problem = "The loop halted to wait for approvals.";
    return [{ problem, advice: "Once they are given, go on:", command: unwedge("resume") }];
  }
  const first = { auth: "Sign the agent in, or add credit. Then go on:", failures: "Once the cause is mended, go on:" };
  return [
    {
      problem: haltSentence(loop),
      advice: stopped === "auth" || stopped === "failures" ? first[stopped] : "To go on:",
      command: unwedge("resume"),
    },
  ];
}

/** What a person can do to get the task's work done, if it is waiting for one. */
export function nextStepOf(task: Task): Need[] {
  const { id, status, reason, summary, runs } = task;
  const last = runs.at(-1);
  const answer = task.endedAt
    ? { advice: "To answer, in its own session:", command: unwedge("tell", id, "YOUR ANSWER") }
    : { advice: "Answer in its session, and hand it back with `retry`:", command: unwedge("takeover", id) };
  if (task.waitingFor === "approval") {
    const advice = "`unwedge diff ID` shows the change. To land it:";
    return [{ problem: "Its work waits for your approval.", advice, command: unwedge("approve", id) }];
  }
  if (!task.endedAt && last?.requests?.length) {
    return last.requests.map((request) => ({
      problem: `It asks${request.kind === "permission" ? " for permission" : ""}: ${oneLine(request.text, QUESTION_CHARS)}`,
      advice: "`unwedge status` shows the whole of it. To answer:",
      command: answerCommand(last.id, request),
    }));
  }
  if (!task.endedAt) return last?.attention === "blocked" ? [{ problem: "It waits for a person.", ...answer }] : [];
  if (task.workFinished) return [keptWork(task)];

  const question = changedNothing(task) || reason === "no-change" ? questionIn(summary) : null;
  if (question && last?.agent !== PLAIN)
    return [{ problem: `It changed nothing, and asked: "${question}"`, ...answer }];
  if (status === "succeeded") return [];
  const problem = outcomeOf(task);
  if (reason === "blocked" && last?.agent !== PLAIN) return [{ problem, ...answer }];
  return [{ problem, advice: "To run it again:", command: unwedge("retry", id) }];
}

/** The last paragraph of a final message that asks something. */
export function questionIn(summary: string | null): string | null {
  const paragraph = summary?.split(/\n\s*\n/).findLast((text) => /[?？](?![\w=])/.test(text));
  return paragraph ? oneLine(paragraph, QUESTION_CHARS) : null;
}

function keptWork(task: Task): Need {
  const { id, reason, detail, branch, target, runs } = task;
  const why = (detail ?? reason ?? "").replace(`, so the work is kept on ${branch}`, "");
  const lands = "this only checks and lands the work, and runs no agent:";
  const conflict =
    runs.at(-1)?.agent === PLAIN
      ? `Merge ${target} into its branch, in its worktree. Then ${lands}`
      : "This merges again, and gives the agent only the conflict to resolve:";
  const advice: Partial<Record<NonNullable<Task["reason"]>, string>> = {
    conflict,
    protected: `Put those files back in its work. Then ${lands}`,
    secret: `Take the secret out of its work. Then ${lands}`,
    cancelled: `When you are ready, ${lands}`,
  };
  return {
    problem: withFullStop(`The work is kept, but does not count yet (${reason}): ${why}`),
    advice: (reason && advice[reason]) ?? `Once that is mended, ${lands}`,
    command: unwedge("retry", id),
  };
}

/** A task's warnings, each with the command that shows what it is about. */
export function warningNeedsOf({ id, warnings, steps, commit }: Task): Need[] {
  return warnings.map((warning) => {
    const hook = steps.findLast(({ role }) => warning.startsWith(`The ${role} hook `));
    if (hook) return { problem: withFullStop(warning), advice: "For its output:", command: unwedge("logs", hook.id) };
    const aboutChange = commit && /^It (changed|deleted) /.test(warning);
    return {
      problem: `Warning: ${withFullStop(warning)}`,
      advice: "",
      command: aboutChange ? `git show --first-parent ${shortCommit(commit)}` : unwedge("explain", id),
    };
  });
}
