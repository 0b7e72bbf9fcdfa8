// What is stored of a task that has been claimed at least once. It is all that the next daemon goes on from.

import * as z from "zod";
import { Notice } from "../../contract/notice.ts";
import { Role, type Run, Usage } from "../../contract/run.ts";
import { AgentReport, Cause, Changes, TaskReason, Verdict } from "../../contract/task.ts";
import { addUsage, NO_USAGE } from "../../contract/usage.ts";
import { PullRequest } from "../../forge/model.ts";
import { Workspace } from "../../workspace/model.ts";
import { Candidate, Exit } from "../merge-queue/model.ts";

/** The right to work on a task. `token` and `lane` identify it to the queue that granted it. */
export const Lease = z.object({
  taskId: z.string(),
  /** The agent under whose name the task was queued. */
  lane: z.string(),
  token: z.string(),
  /** Null for a lease that never expires. */
  durationMs: z.number().nullable(),
  /** When the last acknowledged renewal was sent. */
  renewedAt: z.number(),
  /** The task's attempts under earlier leases, on any host. */
  earlier: z.array(z.custom<Run>()),
  /** How many of those came before an `unwedge retry`, and so count against none of the task's budgets. */
  runsBeforeRetry: z.int().optional(),
  /** Whether the task is one attempt that a shared loop has lent out. */
  isLoan: z.boolean().optional(),
});

/** The states of a running task, in which a restarted daemon takes it up. */
export const Stage = z.enum(["working", "gating", "landing", "recovering", "closing"]);

/** Work that has been handed in as finished. */
export const Work = z.object({
  /** Names the change, and so outlives a clean merge of the target. */
  id: z.string(),
  /** The commit that holds it or, in place, the git tree. Null outside git. */
  tip: z.string().nullable(),
  /** What has become of its item in the plan. */
  item: z.enum(["same", "edited", "gone"]),
  /** Set if it is to land with no verify command, and changes what the setup depends on. */
  changesSetup: z.literal(true).optional(),
  /** Set if it was red in the merge queue. Its check is repeated on those same files. */
  candidate: Candidate.optional(),
});

/** A failure that waiting can mend. */
export const Interruption = z.object({
  cause: z.enum(["limit", "outage", "login"]),
  /** The reset time, if the agent gave one. */
  until: z.number().nullable(),
  /** Replaces the cause's usual wait before the first trial. */
  firstWaitMs: z.number().optional(),
});

/** What came of a process that a gate asked for. */
export const TrialResult = z.object({
  role: Role,
  /** As a verdict's. */
  on: z.string(),
  runId: z.string().optional(),
  endedAt: z.number(),
  exitCode: z.int().nullable(),
  /** Null if it succeeded. */
  failure: z.string().nullable(),
  /** A reviewer's final message, or the end of a command's output. */
  output: z.string(),
  /** Whether another task's check ran at the same time. */
  overlapped: z.boolean(),
  /** Set if it did, and two such checks have passed side by side before. */
  canShare: z.literal(true).optional(),
  /** Set if its gate had it run with no other beside it. */
  wasAlone: z.literal(true).optional(),
  /** Set if it never ran, and `failure` and `output` are those of its workspace's setup. */
  setupFailed: z.literal(true).optional(),
  /** Set if its workspace still held what an earlier setup or check had left. */
  wasWarm: z.literal(true).optional(),
  /** The ignored files that the agent wrote, which it lacked. */
  lacked: z.array(z.string()).optional(),
  interruption: Interruption.nullable(),
});

/** A task's place in the merge queue. */
const QueueEntry = z.object({
  joinedAt: z.number(),
  /** The title of the check that it has to pass, if it has one. */
  check: z.string().optional(),
  /** What the queue wants checked now. */
  checking: Candidate.nullable(),
  /** The latest few. */
  checked: z.array(z.object({ candidate: Candidate, result: TrialResult })),
  /** The queue's last word, until the task has ended its check and can act on that. */
  exit: Exit.nullable(),
});

export const Ending = z.object({
  status: z.enum(["succeeded", "failed", "cancelled"]),
  reason: TaskReason.nullable(),
  cause: Cause.optional(),
  detail: z.string().nullable(),
  /** A person has seen how it ended, and wants nothing done about it. */
  dismissed: z.literal(true).optional(),
});

export const TaskFacts = z.object({
  /** The number that the task has in the heartbeat and in `UNWEDGE_ITERATION`. */
  iteration: z.int(),
  /** How many times it has been queued again after it had ended. */
  round: z.int(),
  /** The latest loop that it ran in, and what it has spent since it first did. */
  loop: z.object({ id: z.string(), usage: Usage }).nullable(),

  agent: z.string(),
  /** Whether the latest attempt runs as a live session. */
  live: z.boolean(),
  session: z.object({ agent: z.string(), id: z.string(), usage: Usage }).nullable(),
  attempt: z.int(),
  attemptRunId: z.string().nullable(),
  /** The latest attempt's final message, after what the earlier ones said. Null if that attempt gave none. */
  summary: z.string().nullable(),
  report: AgentReport.extend({
    /** What remains, or what is needed. */
    detail: z.string(),
    /** For the commit. */
    subject: z.string().nullable(),
    /** What all attempts have said of the work, without their reports' lines. */
    account: z.string(),
    /** The latest work of which the agent said that it is not finished, until a person approves it. */
    unfinished: z.object({ workId: z.string(), status: z.enum(["partial", "blocked"]), detail: z.string() }).optional(),
    isOverruled: z.literal(true).optional(),
  }),
  /** For the next attempt's prompt: what was wrong with the work, and why the last attempt was stopped. */
  feedback: z.object({ toMend: z.string().nullable(), stopped: z.string().nullable() }),
  /** How each attempt of this round failed. It is kept only for a task that may be escalated. */
  history: z.array(z.string()).optional(),
  /** What this round has used. `attempts` counts those, made or due, that are charged to the task's retries. */
  spent: z.object({
    ms: z.number(),
    usage: Usage,
    attempts: z.int(),
    freeRetries: z.partialRecord(z.enum(["limit", "outage", "login", "no-change", "weakened", "conflict"]), z.int()),
  }),
  /** The time before which its next attempt does not start. */
  retryAt: z.number(),

  workspace: Workspace.nullable(),
  /** Whether its latest setup has passed. */
  setUp: z.boolean(),
  /** The workspace before the first attempt: a fingerprint, and for work in place in a repository, a git tree. */
  before: z.object({ fingerprint: z.string().nullable(), tree: z.string().nullable() }).nullable(),
  /** The latest process, and the step that started it. A restarted daemon adopts it if it still runs. */
  run: z.object({ step: z.enum(["setup", "attempt", "relock", "trial", "hook"]), id: z.string() }).nullable(),
  /** An attempt whose `run-ended` row is still to be written, since its check may overrule it. */
  unannouncedRunId: z.string().nullable(),

  /** Null while the agent has more to do. */
  work: Work.nullable(),
  /** `on` is what was judged. A verdict on anything but the current work is stale, and counts for nothing. */
  verdicts: z.array(Verdict.extend({ on: z.string(), byPerson: z.literal(true).optional() })),
  /** Those of the gate that has yet to give its verdict. */
  trials: z.array(TrialResult),
  /** What the task had changed when that was last looked at, finished or not, between two git trees or commits. */
  change: z
    .object({
      from: z.string(),
      to: z.string(),
      size: Changes,
      notices: z.array(Notice),
      hasTests: z.boolean().optional(),
    })
    .nullable(),
  /** In a shared loop: its latest files on the project's remote, and the attempt that left them. */
  pushed: z.object({ commit: z.string(), attempt: z.int() }).optional(),
  /** An attempt that is on offer to other hosts, or under way on one. Its prompt has the first so many `messages`. */
  loan: z.object({ id: z.string(), messages: z.int(), runs: z.array(z.custom<Run>()) }).optional(),
  /** The runs of its loans that came to nothing, as when their host died. */
  lostRuns: z.array(z.custom<Run>()).optional(),
  entry: QueueEntry.optional(),
  /** Why it last left the merge queue, until it joins again or takes a slot for its agent. */
  leftQueue: Exit.optional(),
  /** The latest work to fail its check, until some lands. `wasErratic` if the same files both failed and passed. */
  red: z.object({ workId: z.string(), wasErratic: z.boolean() }).optional(),
  /** `commit` is null if there was nothing to land. */
  landings: z.array(z.object({ attempt: z.int(), commit: z.string().nullable(), undoneBy: z.string().optional() })),
  pullRequest: PullRequest.nullable(),
  /** When the forge stopped answering, for as long as that lasts. */
  forgeDownSince: z.number().nullable(),

  /** A task that waits holds no slot, process or actor. It is claimed at `until` or, if null, once a person has acted. */
  waiting: z.object({ for: z.enum(["approval", "answer", "checks"]), until: z.number().nullable() }).nullable(),
  /** An order to stop that has yet to be carried out. */
  stop: z
    .object({
      reason: z.enum(["cancelled", "lease-lost", "cost", "internal"]),
      detail: z.string(),
      cause: z.literal("cut-short").optional(),
    })
    .nullable(),
  /** How the task ends, unless it is tried again. */
  ending: Ending.nullable(),
  notices: z.array(Notice),
  /** Apart from the other notices, since the status asks for it. */
  failedHook: Notice.nullable(),
  savedRefs: z.array(z.string()),
});

export const SavedTask = TaskFacts.extend({ stage: Stage });

export type Lease = z.infer<typeof Lease>;
export type Stage = z.infer<typeof Stage>;
export type Work = z.infer<typeof Work>;
export type Interruption = z.infer<typeof Interruption>;
export type TrialResult = z.infer<typeof TrialResult>;
export type Ending = z.infer<typeof Ending>;
export type TaskFacts = z.infer<typeof TaskFacts>;
export type SavedTask = z.infer<typeof SavedTask>;

/** Work that is finished, and has yet to be looked at. */
export const HANDED_IN: Work = { id: "", tip: null, item: "same" };
export const NO_FEEDBACK: TaskFacts["feedback"] = { toMend: null, stopped: null };
export const SUCCEEDED: Ending = { status: "succeeded", reason: null, detail: null };

export function failedAs(reason: TaskReason | null, detail: string | null, cause?: Cause): Ending {
  return { status: reason === "cancelled" ? "cancelled" : "failed", reason, detail, ...(cause && { cause }) };
}

/** What starts afresh each time that a task is queued. */
export const NEW_ROUND = {
  spent: { ms: 0, usage: NO_USAGE, attempts: 1, freeRetries: {} },
  history: undefined,
  retryAt: 0,
  setUp: false,
  run: null,
  trials: [],
  entry: undefined,
  leftQueue: undefined,
  forgeDownSince: null,
  waiting: null,
  stop: null,
  ending: null,
  notices: [],
  failedHook: null,
} satisfies Partial<TaskFacts>;

/** A task at its first claim on this host. It is charged for what it spent on others. */
export function newTask(agent: string, lease?: Lease): TaskFacts {
  const charged = lease?.earlier.slice(lease.runsBeforeRetry) ?? [];
  const durations = charged.map(({ startedAt, endedAt }) => Date.parse(endedAt ?? startedAt) - Date.parse(startedAt));
  return {
    ...NEW_ROUND,
    iteration: 0,
    round: 0,
    loop: null,
    agent,
    live: false,
    session: null,
    attempt: lease?.earlier.at(-1)?.attempt ?? 0,
    attemptRunId: null,
    summary: null,
    report: { status: null, detail: "", subject: null, notes: [], next: [], account: "" },
    feedback: NO_FEEDBACK,
    spent: {
      ...NEW_ROUND.spent,
      attempts: 1 + charged.filter(usesRetry).length,
      ms: durations.reduce((sum, ms) => sum + ms, 0),
      usage: charged.map((run) => run.usage).reduce(addUsage, NO_USAGE),
    },
    workspace: null,
    before: null,
    unannouncedRunId: null,
    work: null,
    verdicts: [],
    change: null,
    landings: [],
    pullRequest: null,
    savedRefs: [],
  };
}

/** A lost lease, a usage limit or an outage is not the task's failure. */
function usesRetry({ reason }: Run): boolean {
  return !["lease-lost", "rate-limit", "quota", "provider", "cancelled"].includes(reason ?? "");
}

/** Whether the work of the task's latest attempt has landed. */
export function hasLanded({ landings, attempt, work }: TaskFacts): boolean {
  return work !== null && landings.at(-1)?.attempt === attempt;
}

/** The commits that it has landed, and that no `undo` has reverted. Oldest first. */
export function standingCommits({ landings }: TaskFacts): string[] {
  return landings.flatMap(({ commit, undoneBy }) => (commit && !undoneBy ? commit : []));
}

/** Whether the lease is from a queue that several hosts share. */
export function isShared(lease: Lease | null): boolean {
  return lease !== null && lease.durationMs !== null;
}
