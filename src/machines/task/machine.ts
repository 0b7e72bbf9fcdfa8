import { comeToRest } from "./actions.ts";
import { Stage } from "./record.ts";
import { taskSetup } from "./setup.ts";
import { closing, releasing } from "./states/closing.ts";
import { gating } from "./states/gating.ts";
import { landing } from "./states/landing.ts";
import { lease } from "./states/lease.ts";
import { queuePlace } from "./states/merging.ts";
import { recovering } from "./states/recovering.ts";
import * as rest from "./states/resting.ts";
import { steering } from "./states/steering.ts";
import { working } from "./states/working.ts";

const claim = Stage.options.map((stage) => ({ guard: { type: "wasIn", params: stage } as const, target: `#${stage}` }));

/**
 * The life of a task. It has an actor only while it is `running`. At rest it is its record, to which lifecycle.ts
 * applies a command. The chart saves nothing itself: status/recorder.ts stores a running task after each event.
 *
 *     queued → working → gating → landing → closing → ended
 *                 ↑         ↓        ↓         ↑
 *                 └────── recovering ──────────┘
 */
export const taskMachine = taskSetup.createMachine({
  id: "iteration",
  context: ({ input }) => ({
    ...input,
    setup: null,
    relock: null,
    findings: null,
    place: null,
    postMortem: null,
    closing: null,
  }),
  initial: "queued",
  states: {
    queued: {
      on: {
        claim,
        tell: { guard: "takesMessages", actions: rest.keepMessage },
        cancel: { target: "ended", actions: rest.cancel },
      },
    },
    running: {
      type: "parallel",
      tags: "running",
      exit: comeToRest,
      states: {
        stage: {
          on: steering,
          initial: "working",
          states: { working, gating, landing, recovering, closing, releasing },
        },
        lease,
        queuePlace,
      },
    },
    waiting: {
      on: {
        tell: { guard: "takesMessages", target: "queued", actions: rest.keepMessage },
        cancel: { target: "ended", actions: rest.cancel },
      },
      initial: "approval",
      states: {
        approval: { on: { approve: { target: "#iteration.queued", actions: rest.approve } } },
        answer: {
          description: "Its agent has said that it is blocked. Even a plain command is given the answer.",
          on: {
            tell: { target: "#iteration.queued", actions: rest.keepMessage },
            approve: { target: "#iteration.queued", actions: rest.approve },
          },
        },
        checks: { description: "Its pull request's checks are looked at now and then, each time in a short claim." },
      },
    },
    ended: {
      on: {
        retry: { target: "queued", actions: rest.retry },
        takeUp: { guard: "isWorthTakingUp", target: "queued", actions: rest.retry },
        tell: { guard: "takesMessages", target: "queued", actions: [rest.reopen, rest.keepMessage] },
        approve: { guard: "canBeApproved", target: "queued", actions: [rest.approve, rest.requeue] },
        undo: { guard: "canBeUndone", actions: rest.markUndone },
        takeOver: { actions: rest.takeOver },
        dismiss: { guard: "canBeDismissed", actions: rest.dismiss },
      },
    },
  },
});
