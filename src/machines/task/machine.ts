import { assertEvent, or } from "xstate";
import { CANNOT_STEER, changeBudgets, keepMessage, noteStop, taskInput } from "./actions.ts";
import type { IterationMeta } from "./setup.ts";
import { iterationSetup } from "./setup.ts";
import { attempt } from "./states/attempt.ts";
import { closing } from "./states/closing.ts";
import { gates } from "./states/gates.ts";
import { lease } from "./states/lease.ts";
import { preflight } from "./states/preflight.ts";
import { recovery } from "./states/recovery.ts";

const steps = {
  preflight,
  task: attempt,
  attempted: iterationSetup.createStateConfig({
    always: [
      { guard: or(["failed", "stoppedNotForCost", "messageWaits"]), target: "#postMortem" },
      { target: "#gates" },
    ],
  }),
  gates,
  recovery,
  closing,
  releasing: iterationSetup.createStateConfig({
    id: "releasing",
    description:
      "The task goes back to its queue, to wait for an agent, a person or the next daemon. No retry is used up.",
    meta: { resume: "backoff" },
    on: CANNOT_STEER,
    invoke: { id: "release", src: "release", input: taskInput, onDone: "#done" },
  }),
};

/** The ids of the states from which a task can go on, as the states themselves name them in `meta.resume`. */
export const RESUME_POINTS = [...new Set(resumePointsIn(steps))];

const cancel = iterationSetup.raise(({ event }) => {
  assertEvent(event, "cancel");
  return { type: "stop", stop: { reason: "cancelled", detail: event.detail } };
});

/**
 * Takes one claimed task to its end:
 *
 *     preflight → task → gates (inspect, verify, review, approval, land) → closing
 *         ↑         ↓      ↓                                                 ↑
 *         └──────── recovery ────────────────────────────────────────────────┘
 *
 * It ends in `closing`, which gives the queue the task's result, or in `releasing`, which hands the task back to wait.
 * Beside all this, the `lease` region keeps a shared queue's lease alive. It saves nothing itself: after each event,
 * project/recorder.ts stores its facts, with the resume point of the state that it is in.
 */
export const iterationMachine = iterationSetup.createMachine({
  id: "iteration",
  context: ({ input }) => ({ ...input, reviewPrompt: "", postMortem: null, closing: null }),
  output: ({ context: { job, facts, closing } }) => ({ taskId: job.id, facts, closing }),
  initial: "claimed",
  states: {
    claimed: {
      type: "parallel",
      states: {
        work: {
          // A stop is only noted here. Each state obeys it at the first point at which that is safe.
          on: {
            stop: { actions: noteStop },
            cancel: { actions: cancel },
            tell: { actions: keepMessage },
            budgets: { actions: changeBudgets },
            drain: { actions: iterationSetup.assign({ draining: true }) },
          },
          initial: "resuming",
          states: {
            resuming: {
              description: "A new task starts at preflight, and any other where it was when it was last saved.",
              always: RESUME_POINTS.map((id) => ({
                guard: { type: "startsAt", params: id } as const,
                target: `#${id}`,
              })),
            },
            ...steps,
          },
        },
        lease,
      },
    },
    done: { id: "done", type: "final" },
  },
});

interface StateConfig {
  meta?: Partial<IterationMeta>;
  states?: object;
}

function resumePointsIn(states: object = {}): string[] {
  return Object.values(states).flatMap(({ meta, states }: StateConfig) => [
    ...(meta?.resume ? [meta.resume] : []),
    ...resumePointsIn(states),
  ]);
}
