import * as z from "zod";
import { schemaOf } from "../settings/setting.ts";
import { LAYERED, SETTINGS } from "../settings/table/index.ts";
import { TaskId, word } from "../settings/values.ts";
import { LIMITS } from "./limits.ts";
import { Notice } from "./notice.ts";
import { Reason, Run, time, Usage } from "./run.ts";

export { TaskId } from "../settings/values.ts";

const Environment = z.record(z.string().regex(/^[^=\0]+$/, "expected a variable's name"), word);

/** The directory and whole environment of a command line, which its work gets in place of the daemon's. */
export const Caller = z.strictObject({ cwd: word.startsWith("/"), env: Environment });

/** What to run, and how. */
export const Work = schemaOf({ ...LAYERED, ...SETTINGS.request });

export const TaskRequest = Work.extend({
  ...schemaOf(SETTINGS.queueEntry).shape,
  env: Environment.optional(),
  now: z.boolean().optional().describe("start at once on this host, whatever the concurrency"),
  caller: Caller.optional(),
  attached: z
    .strictObject({ pid: z.int().min(1), givesStdin: z.boolean(), mergesOutput: z.boolean() })
    .optional()
    .describe("with `now`: the process that will start each attempt itself, through `POST /runs/:id/spawn`"),
});

export const RetryRequest = TaskRequest.pick({ env: true, caller: true }).extend({
  force: z
    .boolean()
    .optional()
    .describe("if false, answer 409 where the work would lack a secret that it was first given"),
});

/** What `retry` may change. */
export const RetryChanges = RetryRequest.extend(
  Work.pick({ agent: true, model: true, permissions: true, target: true, budgets: true }).shape,
);

export const ApproveRequest = RetryRequest.extend({
  commit: z
    .string()
    .regex(/^[0-9a-f]{7,64}$/, "expected a commit's id")
    .optional()
    .describe("refuse unless this, as `diff` gave it, is still the work"),
});

export const UndoRequest = RetryRequest.extend({
  withDependants: z.boolean().optional().describe("also revert the landed tasks that came after it"),
});

/** What `set` may change. */
export const TaskChanges = TaskRequest.pick({ budgets: true, priority: true }).extend({
  force: z.boolean().optional().describe("if false, answer 409 where the live run is already past a new budget"),
});

export const ResumeRequest = RetryRequest.extend({
  loop: z
    .boolean()
    .optional()
    .describe("go on with a halted loop even while there is a pause, and undo both or neither"),
});

/** `env` and `caller` are for a task that the message reopens, whose own environment is gone. */
export const MessageRequest = RetryRequest.extend({
  id: TaskId.optional().describe("the same id twice is one message"),
  text: z
    .string()
    .max(LIMITS.messageBytes, "expected 256 KiB at the most. Put the bulk in a file, and name that")
    .regex(/\S/, "expected some text"),
  interrupt: z.boolean().optional().describe("end what the agent is doing, so that it gets the message at once"),
});

export const TaskMessage = z.object({
  id: z.string(),
  text: z.string(),
  state: z.enum(["queued", "seen", "unknown", "not-sent"]).describe("`unknown` if the run ended with no receipt"),
});

export const TaskReason = z.enum([
  ...Reason.options,
  "setup",
  "conflict",
  "dirty",
  "land",
  "checks",
  "unfinished",
  "unproved",
]);

/** The cases of a reason that mean something other than the reason does. */
export const Cause = z.enum([
  "red-target",
  "check-cannot-run",
  "broke-setup",
  "git-hook",
  "weakened",
  "items-removed",
  "unresolved",
  "denied",
  "no-verdict",
  "review-ignored",
  "loop-stopped",
  "dependencies",
  "taken-over",
  "cut-short",
]);

export const TaskStatus = z.enum(["queued", "running", "succeeded", "failed", "cancelled"]);
export const TaskAction = z.enum(["approve", "retry", "tell", "answer", "kill", "undo", "dismiss"]);

export const Verdict = z.object({
  gate: z.string().describe("such as `secrets`, `protected`, `check`, `review` or `approval`"),
  passed: z.boolean(),
  detail: z.string(),
});

export const AgentReport = z.object({
  status: z.enum(["done", "partial", "blocked"]).nullable().describe("null if the agent did not say"),
  notes: z.array(z.string()).describe("what later items should know"),
  next: z.array(z.string()).describe("work that it saw and left. Nothing runs it unless a person adds it"),
});

export const Changes = z.object({ files: z.int(), insertions: z.int(), deletions: z.int() });

export const Task = z.object({
  id: z.string(),
  status: TaskStatus,
  title: z.string(),
  agent: z.string(),
  priority: z.int(),
  createdAt: time,
  endedAt: time.nullable(),
  reason: TaskReason.nullable(),
  cause: Cause.nullable().describe("a special case of `reason`"),
  detail: z.string().nullable().describe("why it failed or waits. If it waits for an answer, the whole question"),
  settled: z
    .object({ how: z.enum(["dismissed", "taken-again", "item-gone"]), by: z.string().nullable() })
    .nullable()
    .describe("why a task that has ended needs nobody any more; `by` is the later task that has taken its work"),
  actions: z.array(TaskAction).describe("what it accepts now"),
  verdicts: z.array(Verdict).describe("of the gates that have judged its current work"),
  item: z.string().nullable().describe("the same for all tasks of one item of a plan"),
  summary: z.string().nullable().describe("the agent's final message, after what its earlier attempts said, masked"),
  report: AgentReport,
  notices: z.array(Notice).describe("whatever a person should know, though the task may have succeeded"),
  warnings: z.array(z.string()).describe("its notices, as sentences"),
  waitingFor: z
    .enum(["dependency", "approval", "answer", "checks"])
    .nullable()
    .describe("a task that waits is `queued`, and holds no slot"),
  messages: z.array(TaskMessage).describe("what people have said to it, oldest first"),
  branch: z.string().nullable(),
  target: z.string().nullable().describe("the branch that its worktree started from, and that it lands on"),
  worktree: z.string().nullable().describe("the path of its worktree, while that exists"),
  landed: z.boolean().describe("whether it has ever landed"),
  commit: z.string().nullable().describe("the last of `commits`"),
  commits: z.array(z.string()).describe("every commit that it has landed, oldest first"),
  undoneBy: z.string().nullable().describe("the task that has reverted its last commit"),
  pullRequest: z
    .object({
      url: z.string(),
      state: z.enum(["open", "merged", "closed"]),
      needs: z.string().optional().describe("what a person has to do on the forge before its checks can end"),
    })
    .nullable()
    .describe("`state` is as it was last seen, and is not followed once the task has ended"),
  changes: Changes.nullable().describe("null if unknown"),
  workFinished: z.boolean().describe("it did not succeed, but a retry only has to check and land its work"),
  savedRefs: z.array(z.string()),
  usage: Usage,
  runs: z.array(Run).describe("the attempts, oldest first"),
  steps: z.array(Run).describe("its verify commands and hooks, oldest first"),
});

/** What `takeover` needs to open the agent's own interface on a task. */
export const Takeover = z.object({ taskId: z.string(), cwd: z.string(), command: z.array(z.string()) });

export type Caller = z.infer<typeof Caller>;
export type Work = z.infer<typeof Work>;
export type TaskRequest = z.infer<typeof TaskRequest>;
export type RetryRequest = z.infer<typeof RetryRequest>;
export type TaskReason = z.infer<typeof TaskReason>;
export type Cause = z.infer<typeof Cause>;
export type TaskStatus = z.infer<typeof TaskStatus>;
export type TaskAction = z.infer<typeof TaskAction>;
export type Verdict = z.infer<typeof Verdict>;
export type Changes = z.infer<typeof Changes>;
export type TaskChanges = z.infer<typeof TaskChanges>;
export type TaskMessage = z.infer<typeof TaskMessage>;
export type Task = z.infer<typeof Task>;
export type Takeover = z.infer<typeof Takeover>;
