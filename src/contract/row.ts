// The journal's rows, and the socket's messages that carry them.

import * as z from "zod";
import { MachineName } from "./chart.ts";
import { LoopSummary } from "./loop.ts";
import { Activity, Attention, Rescue, Run, RunRequest, RunState, time, Visibility } from "./run.ts";
import { Phase, Status } from "./status.ts";
import { TaskReason, TaskStatus } from "./task.ts";

function row<Event extends string, Fields extends z.ZodRawShape>(event: Event, when: string, fields: Fields) {
  return z.object({ seq: z.int(), ts: time, event: z.literal(event), ...fields }).describe(when);
}

const ofRun = { runId: z.string(), taskId: z.string() };
const maybeOfRun = z.object(ofRun).partial().shape;

export const Row = z.discriminatedUnion("event", [
  row("transition", "A run has changed state.", {
    ...ofRun,
    from: RunState.nullable().describe("null for a run's first state"),
    to: RunState,
    budget: z.string().optional().describe("into `wedged`: the budget that has run out"),
    detail: z.string().optional(),
  }),
  row("watchdog-health", "Written at every tick for every live worker, and once more when it ends.", {
    ...ofRun,
    attempt: z.int(),
    agent: z.string(),
    state: RunState,
    activity: Activity.nullable(),
    attention: Attention.nullable(),
    visibility: Visibility,
    wallClockMs: z.number(),
    idleMs: z.number(),
    clockResets: z.int(),
    meaningfulBytes: z.number(),
    noProgressTimeoutMs: z.number().nullable(),
    watchdogFired: z.boolean(),
  }),
  row("loop-phase", "The loop has entered a phase.", { iteration: z.int(), phase: Phase }),
  row("step", "An actor has moved in its statechart.", {
    ...maybeOfRun,
    machine: MachineName,
    states: z.array(z.string()),
    edges: z.array(z.string()),
    offsets: z
      .object({ stdout: z.int(), stderr: z.int(), transcript: z.int() })
      .optional()
      .describe("how many bytes of each stream a worker had written by then"),
  }),
  row("tool", "A tool call has ended.", {
    ...ofRun,
    callId: z.string(),
    name: z.string(),
    call: z.string(),
    failed: z.boolean(),
    durationMs: z.number(),
    endedAt: time,
  }),
  row("blocked", "A run waits for a person.", {
    ...ofRun,
    detail: z.string(),
    request: RunRequest.optional().describe("set if it can be answered"),
    toAnswer: z.string().optional().describe("the command that answers it"),
  }),
  row("answered", "A request has been answered, by a person or for lack of one.", {
    ...ofRun,
    requestId: z.string(),
    answer: z.enum(["allow", "deny", "text", "expired"]),
  }),
  row("rescue", "A try at freeing a run is over. It is written again if the run proves to be freed after all.", {
    ...ofRun,
    ...Rescue.shape,
  }),
  row("warning", "Something that a person should know.", { ...maybeOfRun, detail: z.string() }),
  row("adopted", "This daemon has taken over a run that an earlier one started.", ofRun),
  row("run-ended", "A run has its final outcome. For an attempt with a verify command, that is after the check.", {
    ...ofRun,
    run: Run,
    model: z.string().nullable(),
    provider: z.string().nullable(),
  }),
  row("task", "A task has been queued or claimed, or has ended.", {
    taskId: z.string(),
    status: TaskStatus,
    title: z.string(),
    reason: TaskReason.nullish(),
    detail: z.string().nullish(),
  }),
  row("approval", "A task waits for a person's approval.", { taskId: z.string(), title: z.string() }),
  row("question", "A task waits for a person's answer.", {
    taskId: z.string(),
    title: z.string(),
    question: z.string(),
  }),
  row("pull-request", "A task has pushed its work to its pull request, or what that needs of a person has changed.", {
    taskId: z.string(),
    url: z.string(),
    needs: z.string().optional(),
  }),
  row("message", "A person has said something to a task.", { taskId: z.string(), messageId: z.string() }),
  row("dismissed", "A person has dismissed a task's failure.", { taskId: z.string() }),
  row("task-set", "A task's budgets or priority were changed.", { taskId: z.string() }),
  row(
    "parked",
    "An agent is at a usage limit or a loop's reserve, or cannot reach its provider, and gets no tasks until then.",
    {
      agent: z.string(),
      until: time,
      detail: z.string(),
    },
  ),
  row("loop-ended", "A loop is done, or has halted.", { loop: LoopSummary }),
]);

export const SocketMessage = z.discriminatedUnion("type", [
  z.object({ type: z.literal("snapshot"), seq: z.int(), status: Status }).describe("The first message."),
  z.object({ type: z.literal("event"), event: Row }),
  z.object({ type: z.literal("status"), seq: z.int(), status: Status }).describe("Sent only with `?status=1`."),
  z.object({ type: z.literal("pong") }).describe("The answer to the text `ping`."),
]);

type AnyRow = z.infer<typeof Row>;
export type RowEvent = AnyRow["event"];

/** @example Row<"task"> */
export type Row<Event extends RowEvent = RowEvent> = Extract<AnyRow, { event: Event }>;

/** A row that is still to be appended. The journal gives it its `seq` and `ts`. */
export type Entry<Event extends RowEvent = RowEvent> = { [E in Event]: Omit<Row<E>, "seq" | "ts"> }[Event];

export type SocketMessage = z.infer<typeof SocketMessage>;
