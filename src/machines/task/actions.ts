// The actions and building blocks that several of the task's states use.

import type { AnyActorRef, DoneActorEvent, ErrorActorEvent } from "xstate";
import { assertEvent } from "xstate";
import { PLAIN } from "../../contract/plain-command.ts";
import { messageOf } from "../../contract/refusal.ts";
import type { Cause, TaskReason } from "../../contract/task.ts";
import { isUnpriced } from "../../contract/usage.ts";
import type { Launch, Stop } from "../worker/effects.ts";
import type { RunFacts } from "../worker/facts.ts";
import { usageOf } from "../worker/meter.ts";
import { runEndedRow } from "../worker/present.ts";
import type { WorkerInput } from "../worker/setup.ts";
import { type Assignment, usesModel } from "./assignments.ts";
import { afterRun } from "./endings.ts";
import { withReceipts } from "./messages.ts";
import type { TaskInput } from "./model.ts";
import { failedAs, SUCCEEDED, type TaskFacts } from "./record.ts";
import type { TaskContext, TaskReport } from "./setup.ts";
import { taskSetup } from "./setup.ts";

const { assign, enqueueActions } = taskSetup;

type Args = { context: TaskContext };
type Step = NonNullable<TaskFacts["run"]>["step"];

/** The input of every effect. */
export const taskInput = ({ context }: Args): TaskInput => context;

/** The context with some facts changed. */
export function withFacts({ facts }: TaskContext, change: Partial<TaskFacts>): Pick<TaskContext, "facts"> {
  return { facts: { ...facts, ...change } };
}

export const setFacts = (change: Partial<TaskFacts>) => assign(({ context }) => withFacts(context, change));

export const succeed = setFacts({ ending: SUCCEEDED });

/** Holds if an earlier daemon left a live run of that step. */
export const adopts = (step: Step) => ({ type: "adopts", params: step }) as const;

/** An `onError` that fails the attempt with the effect's error. */
export const failAs = (reason: TaskReason, cause?: Cause) =>
  ({
    target: "#recovering",
    actions: {
      type: "fail",
      params: ({ event }: { event: ErrorActorEvent }) => failedAs(reason, messageOf(event.error), cause),
    },
  }) as const;

export const tellDriver = (report: (context: TaskContext) => TaskReport | null) =>
  enqueueActions(({ context, enqueue }) => {
    const message = report(context);
    if (message) enqueue.sendTo(context.driver, { ...message, taskId: context.job.id });
  });

export const comeToRest = tellDriver(() => ({ type: "rested" }));

/** Of two orders to stop, the one with the higher rank stands. */
const STOP_RANK: Record<Stop["reason"], number> = { cost: 0, cancelled: 1, "lease-lost": 2, internal: 3 };

export const noteStop = assign(({ context, event }) => {
  assertEvent(event, "stop");
  const earlier = context.facts.stop;
  if (earlier && STOP_RANK[earlier.reason] >= STOP_RANK[event.stop.reason]) return {};
  return withFacts(context, { stop: event.stop });
});

/** Writes the `run-ended` row of an attempt that was waiting for its check. */
export const announceAttempt = enqueueActions(({ context, enqueue }) => {
  const { unannouncedRunId: runId, ending } = context.facts;
  if (!runId) return;
  const failedCheck = ending?.reason === "verify" ? ending.detail : null;
  enqueue({ type: "announceAttempt", params: { runId, failedCheck } });
  enqueue.assign(withFacts(context, { unannouncedRunId: null }));
});

/** Gives the next run its id, unless an earlier daemon's run is there to be adopted. */
const nameRun = (step: Step) =>
  assign(({ context }) =>
    context.adopted ? {} : withFacts(context, { run: { step, id: context.environment.newId() } }),
  );

const stopWorker = enqueueActions(({ event, enqueue, self }) => {
  assertEvent(event, "stop");
  enqueue(noteStop);
  const launch: Launch | undefined = liveWorker(self)?.getSnapshot().context.launch;
  // A stop for the loop's spend leaves a check or a hook alone, since those cost no money.
  if (event.stop.reason !== "cost" || (launch && "profile" in launch.program)) enqueue.sendTo("worker", event);
});

export const takeRun = (run: RunFacts) =>
  enqueueActions(({ context, enqueue }) => {
    const facts = afterRun(context, run);
    enqueue.assign({ facts, messages: withReceipts(context.messages, run), adopted: null });
    // The owner of a borrowed attempt announces it, once its check has had its say.
    if (facts.unannouncedRunId !== run.id && !(context.job.borrowed && run.role === "task"))
      enqueue({ type: "record", params: runEndedRow(run) });
    if (!usesModel(run.role)) return;
    const usage = usageOf(run);
    const succeeded = run.end?.outcome === "succeeded";
    const unpriced = isUnpriced(usage) || (succeeded && run.agent !== PLAIN && usage.costUsd === null);
    enqueue(tellDriver(() => ({ type: "attempted", usage, unpriced })));
    if (run.role === "task" && succeeded) enqueue(tellDriver(() => ({ type: "trial.passed" })));
  });

const takeWorkersRun = enqueueActions(({ event, enqueue }) =>
  enqueue(takeRun((event as DoneActorEvent<RunFacts>).output)),
);

const passOnWindows = enqueueActions(({ event, enqueue }) => {
  assertEvent(event, "windows");
  enqueue(tellDriver(() => event));
});

/** The parts of a state that runs one process under a worker, and goes to `next` once its run has ended. */
export const runsWorker = (step: Step, assignment: (context: TaskContext) => Assignment, next: string) =>
  ({
    entry: nameRun(step),
    on: {
      stop: { actions: stopWorker },
      spent: { actions: tellDriver(() => ({ type: "spent" })) },
      windows: { actions: passOnWindows },
    },
    invoke: {
      id: "worker",
      src: "worker",
      input: ({ context, self }: Args & { self: AnyActorRef }): WorkerInput => ({
        ...assignment(context),
        time: context.environment.time,
        saved: context.adopted,
        parent: self,
      }),
      onDone: { target: next, actions: takeWorkersRun },
    },
  }) as const;

export function liveWorker(task: AnyActorRef): AnyActorRef | undefined {
  const worker: AnyActorRef | undefined = task.getSnapshot().children.worker;
  return worker?.getSnapshot().status === "active" ? worker : undefined;
}

/**
 * For a state in which it is too late to cancel or to tell, or in which a person has the task. An `undefined` transition
 * hides the parent's, so the event is not taken, and the command that sent it is refused.
 */
export const CANNOT_STEER = { cancel: undefined, tell: undefined };
