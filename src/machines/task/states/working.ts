import type { DoneActorEvent } from "xstate";
import { and, assertEvent, assign, not, or } from "xstate";
import { formatDuration } from "../../../text/units.ts";
import { deliveriesOf } from "../../worker/deliveries.ts";
import { adopts, failAs, liveWorker, runsWorker, setFacts, taskInput, tellDriver, withFacts } from "../actions.ts";
import { attemptOf, setupOf } from "../assignments.ts";
import type { Collected, Prepared } from "../effects.ts";
import { hasFreedSlot } from "../merging.ts";
import { addToPrompt } from "../messages.ts";
import type { TaskFacts } from "../record.ts";
import { reportOn } from "../report.ts";
import { ignoresParking } from "../retries.ts";
import { taskSetup } from "../setup.ts";
import { freeSlot, lending } from "./lending.ts";

const askForAgent = tellDriver((task) => ({
  type: "admit",
  agents: task.job.agents.map((profile) => profile.name),
  ignoreParking: ignoresParking(task),
}));

const parkAsElsewhere = taskSetup.enqueueActions(({ context, event, enqueue }) => {
  const until = (event as DoneActorEvent<Prepared>).output.limitedUntil;
  const detail = "another project has met this login's usage limit";
  enqueue(tellDriver(() => ({ type: "interrupted", cause: "limit", until, agent: context.facts.agent, detail })));
});

/** An attempt starts new work, of which no gate has a verdict yet. */
const beginAttempt = taskSetup.assign(({ context }) => {
  if (context.adopted) return {};
  const { attempt, run } = context.facts;
  const attemptRunId = run?.id ?? null;
  return {
    ...withFacts(context, { attempt: attempt + 1, attemptRunId, work: null, verdicts: [], trials: [] }),
    messages: addToPrompt(context.messages, attemptRunId),
  };
});

/** A live run is given the message. Any other gets it with the next attempt's prompt, which an interrupt brings forward. */
const passMessage = taskSetup.enqueueActions(({ context, event, enqueue, self }) => {
  assertEvent(event, "tell");
  const { message, interrupt } = event;
  const said = { type: "tell", id: message.id, text: message.text, interrupt };
  const heard = liveWorker(self)?.getSnapshot().can(said);
  const runId = heard ? context.facts.attemptRunId : null;
  enqueue.assign({ messages: [...context.messages, { ...message, runId }] });
  if (heard) enqueue.sendTo("worker", said);
  else if (interrupt && !context.facts.live)
    enqueue.sendTo("worker", {
      type: "stop",
      stop: { reason: "cancelled", detail: "it was interrupted for a message" },
    });
});

const WRAP_UP_ID = "wrap-up";

/** Only a live agent can hear this. It is not one of the task's messages, since no attempt is to be made for its sake. */
const askToWrapUp = taskSetup.enqueueActions(({ event, enqueue, self }) => {
  assertEvent(event, "wrapUp");
  const text = `Time is nearly up: you will be stopped in ${formatDuration(event.leftMs)}. Start nothing new, and leave the files in a state that work can go on from. Then give your final message. If the task is not finished, say "STATUS: partial" and what remains.`;
  const said = { type: "tell", id: WRAP_UP_ID, text, interrupt: false };
  const worker = liveWorker(self)?.getSnapshot();
  if (worker?.can(said) && !deliveriesOf(worker.context.run)[WRAP_UP_ID]) enqueue.sendTo("worker", said);
});

const takeWork = taskSetup.assign(({ context, event }) => {
  const {
    work,
    change,
    findings,
    ending,
    relock = null,
    pushed = context.facts.pushed,
  } = (event as DoneActorEvent<Collected>).output;
  return {
    findings,
    relock,
    ...withFacts(context, { work, change, ending, pushed, report: reportOn(work, context.facts.report) }),
  };
});

const takeBefore = taskSetup.assign(({ context, event }) =>
  withFacts(context, { before: (event as DoneActorEvent<TaskFacts["before"]>).output }),
);

const attemptWorker = runsWorker("attempt", attemptOf, "attempted");

/** Gets an agent and a workspace ready, runs an attempt unless there is finished work already, and collects the work. */
export const working = taskSetup.createStateConfig({
  id: "working",
  meta: { stage: "working" },
  initial: "starting",
  states: {
    starting: {
      always: [
        { guard: adopts("setup"), target: "setup" },
        { guard: adopts("attempt"), target: "attempt" },
        { guard: adopts("relock"), target: "relocking" },
        { guard: "retryIsDue", target: "regainingSlot" },
        { target: "backoff" },
      ],
    },
    backoff: {
      meta: { phase: "backoff" },
      always: [
        { guard: "stopped", target: "#recovering" },
        { guard: "draining", target: "#releasing" },
      ],
      after: { backoff: "regainingSlot" },
    },
    regainingSlot: {
      description: "A task that is back from the merge queue has the next free slot, ahead of any that has not begun.",
      meta: { phase: "backoff" },
      tags: "wantsSlot",
      entry: tellDriver((task) => (hasFreedSlot(task) ? { type: "slot.wanted" } : null)),
      always: [
        { guard: not("hasFreedSlot"), target: "admitting" },
        { guard: "mustStop", target: "#recovering" },
        { guard: "draining", target: "#releasing" },
      ],
      on: { "slot.regained": "admitting" },
    },
    admitting: {
      description: "The driver picks an agent that is not parked. With none, the task goes back to its queue.",
      meta: { phase: "preflight" },
      entry: [setFacts({ ending: null, run: null, leftQueue: undefined }), askForAgent],
      always: [
        { guard: "mustStop", target: "#recovering" },
        { guard: "draining", target: "#releasing" },
      ],
      on: {
        admitted: {
          target: "preparing",
          actions: assign(({ context, event }) => withFacts(context, { agent: event.agent })),
        },
        refused: "#releasing",
      },
    },
    preparing: {
      description: "A worktree is always made to the end. In place, this only waits for a person to leave the folder.",
      meta: { phase: "preflight" },
      always: { guard: and(["mustStop", "inPlace"]), target: "#recovering" },
      invoke: {
        id: "prepare",
        src: "prepare",
        input: taskInput,
        onDone: [
          {
            guard: { type: "limitedElsewhere", params: ({ event }) => event.output },
            target: "admitting",
            actions: parkAsElsewhere,
          },
          {
            target: "prepared",
            actions: assign(({ context, event: { output } }) => ({
              setup: output.setup,
              ...withFacts(context, { workspace: output.workspace, live: output.live, session: output.session }),
            })),
          },
        ],
        onError: [{ guard: "lacksDependencies", ...failAs("spawn", "dependencies") }, failAs("spawn")],
      },
    },
    prepared: {
      always: [
        { guard: or(["mustStop", "failed"]), target: "#recovering" },
        { guard: "needsSetup", target: "setup" },
        { target: "notingBefore" },
      ],
    },
    setup: {
      meta: { phase: "preflight" },
      ...runsWorker("setup", (task) => setupOf(task, task.setup ?? ""), "prepared"),
      exit: assign({ setup: null }),
    },
    notingBefore: {
      description: "Whatever is in the workspace now is not the task's change.",
      invoke: {
        id: "noteBefore",
        src: "noteBefore",
        input: taskInput,
        onDone: [
          { guard: "mustStop", target: "#recovering" },
          { guard: and(["hasWork", not("messageWaits")]), target: "collecting", actions: takeBefore },
          { guard: "lends", target: "lending", actions: takeBefore },
          { target: "attempt", actions: takeBefore },
        ],
        onError: failAs("spawn"),
      },
    },
    lending,
    attempt: {
      id: "attempt",
      description: "The agent, or the plain command, at work.",
      meta: { phase: "task" },
      entry: [
        attemptWorker.entry,
        beginAttempt,
        tellDriver(({ job }) => (job.loop && !job.lends ? { type: "attempt.begun" } : null)),
      ],
      exit: freeSlot,
      invoke: attemptWorker.invoke,
      on: {
        ...attemptWorker.on,
        tell: { guard: "takesMessages", actions: passMessage },
        wrapUp: { actions: askToWrapUp },
        answered: { actions: tellDriver(() => ({ type: "trial.passed" })) },
      },
    },
    attempted: {
      id: "attempted",
      always: [{ guard: or(["failed", "mustStop", "messageWaits"]), target: "#recovering" }, { target: "collecting" }],
    },
    collecting: {
      id: "collecting",
      description: "Work in a worktree is committed. It takes in the target, if its check or its agent is to see that.",
      invoke: {
        id: "collect",
        src: "collect",
        input: taskInput,
        onDone: { target: "collected", actions: takeWork },
        onError: failAs("land"),
      },
    },
    collected: {
      always: [{ guard: and(["mayRelock", not("mustStop")]), target: "relocking" }, { target: "#gating" }],
    },
    relocking: {
      description: "Only lock files conflict, so their package manager writes them again.",
      meta: { phase: "land" },
      ...runsWorker("relock", (task) => setupOf(task, task.relock ?? ""), "attempted"),
    },
  },
});
