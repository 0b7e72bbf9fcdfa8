import { assign, enqueueActions } from "xstate";
import * as act from "./actions.ts";
import type { Step } from "./facts.ts";
import { stoppable, task, verifier, worker } from "./invoke.ts";
import { land } from "./land.ts";
import { hookOf, iterationSetup } from "./setup.ts";
import { attemptOf, shellOf } from "./steps.ts";

const resumeAt = (step: Step, target: string) => ({ guard: { type: "savedAt", params: step } as const, target });

const LEASE_LOST = act.stopWith({ reason: "lease-lost", detail: "its lease was not renewed in time" });

/**
 * Takes one claimed task through preflight, task, verify and land, with retries. It ends by settling the task with its
 * queue, or by handing it back.
 */
export const iterationMachine = iterationSetup.createMachine({
  id: "iteration",
  context: ({ input }) => ({
    ...input,
    unverified: input.facts.step === "land" || input.facts.step === "reverify",
    review: null,
    closing: null,
  }),
  output: ({ context: { job, facts, closing } }) => ({ taskId: job.id, facts, closing }),
  initial: "claimed",
  states: {
    claimed: {
      type: "parallel",
      on: { stop: { actions: act.takeStop } },
      states: {
        work: {
          initial: "resuming",
          states: {
            resuming: {
              description: "After a restart, a task goes on from the step that it had saved.",
              always: [
                resumeAt("setup", "preflight.setup"),
                resumeAt("task", "task"),
                resumeAt("verify", "verify"),
                resumeAt("land", "land"),
                resumeAt("reverify", "land.queued"),
                resumeAt("review", "review"),
                resumeAt("backoff", "backoff"),
                resumeAt("held", "held"),
                resumeAt("hook", "closing.hook"),
                resumeAt("closing", "closing.tidying"),
                { target: "preflight" },
              ],
            },
            preflight: {
              initial: "admitting",
              states: {
                admitting: {
                  description: "The loop driver picks an agent that is not parked.",
                  entry: [act.startAfresh, ...act.mark("preflight"), act.askToStart],
                  always: { guard: "stopped", target: "#review" },
                  on: {
                    admitted: {
                      target: "preparing",
                      actions: assign(({ context, event }) => act.amend(context, { agent: event.agent })),
                    },
                    refused: "#releasing",
                  },
                },
                preparing: {
                  always: { guard: "stoppedInPlace", target: "#review" },
                  invoke: {
                    id: "prepare",
                    src: "prepare",
                    input: task,
                    onDone: {
                      target: "prepared",
                      actions: assign(({ context, event }) => act.amend(context, event.output)),
                    },
                    onError: {
                      target: "#review",
                      actions: assign(({ context, event }) => act.fail(context, "spawn", event.error)),
                    },
                  },
                },
                prepared: {
                  always: [
                    { guard: "stopped", target: "#review" },
                    { guard: "hasEnding", target: "#review" },
                    { guard: "needsSetup", target: "setup" },
                    { target: "#task" },
                  ],
                },
                setup: {
                  entry: act.begin("setup"),
                  on: stoppable,
                  invoke: worker(({ job, facts }) => shellOf(job, facts, "setup", job.hooks.setup ?? ""), "prepared"),
                },
              },
            },
            task: {
              id: "task",
              entry: [act.phase("task"), ...act.begin("task")],
              invoke: worker(({ job, facts }) => attemptOf(job, facts), "attempted"),
              on: { ...stoppable, answered: { actions: act.relayReport }, spent: { actions: act.relayReport } },
            },
            attempted: {
              always: [
                { guard: "unsuccessful", target: "review" },
                { guard: "hasVerify", target: "verify" },
                { target: "verified" },
              ],
            },
            verify: {
              entry: [act.phase("verify"), ...act.begin("verify")],
              on: stoppable,
              invoke: worker(verifier, "verified"),
            },
            verified: {
              always: [
                { guard: "unsuccessful", target: "review" },
                { guard: "hasWorktree", target: "land" },
                { target: "closing" },
              ],
            },
            land,
            review: {
              id: "review",
              description: "Uncommitted work is saved to a ref, and the failure is read for the next attempt.",
              entry: [act.endIfStopped, ...act.mark("review")],
              invoke: {
                id: "review",
                src: "review",
                input: task,
                onDone: {
                  target: "reviewed",
                  actions: [assign(({ context, event }) => act.takeReview(context, event.output)), act.reportLimit],
                },
              },
            },
            reviewed: {
              entry: act.endIfStopped,
              always: [
                { guard: "leaseLost", target: "releasing" },
                { guard: "takenOver", target: "held" },
                { guard: "waitsOutLimit", target: "preflight" },
                { guard: "mayRetry", target: "backoff", actions: act.chargeRetry },
                { target: "closing" },
              ],
            },
            backoff: {
              entry: [act.phase("backoff"), ...act.mark("backoff")],
              always: { guard: "stopped", target: "review" },
              after: { backoff: "preflight" },
              on: { drain: "releasing" },
            },
            held: {
              description: "A person has taken over. The task keeps its slot, so that nothing else writes there.",
              entry: [act.phase("paused"), ...act.mark("held")],
              invoke: { id: "holder", src: "holder", input: task, onDone: "closing" },
            },
            closing: {
              id: "closing",
              initial: "starting",
              states: {
                starting: { always: [{ guard: "hasHook", target: "hook" }, { target: "tidying" }] },
                hook: {
                  entry: act.begin("hook"),
                  on: stoppable,
                  invoke: worker((context) => {
                    const { role = "afterFailure", shell = "true" } = hookOf(context) ?? {};
                    return shellOf(context.job, context.facts, role, shell);
                  }, "tidying"),
                },
                tidying: {
                  description: "The plan is ticked, and a worktree whose work has landed is removed.",
                  entry: act.mark("closing"),
                  invoke: {
                    id: "close",
                    src: "close",
                    input: task,
                    onDone: { target: "settling", actions: assign({ closing: ({ event }) => event.output }) },
                  },
                },
                settling: { invoke: { id: "settle", src: "settle", input: task, onDone: "#done", onError: "unsaved" } },
                unsaved: { description: "The disk is full or the queue is down.", after: { saveAgain: "settling" } },
              },
            },
            releasing: {
              id: "releasing",
              description: "The task goes back to its queue, with nothing charged.",
              invoke: { id: "release", src: "release", input: task, onDone: "#done" },
            },
          },
        },
        lease: {
          initial: "local",
          states: {
            local: { always: { guard: "shared", target: "held" } },
            held: {
              after: { leaseSafety: "lost" },
              initial: "waiting",
              states: {
                waiting: { after: { renewal: "renewing" } },
                renewing: {
                  invoke: {
                    id: "renew",
                    src: "renew",
                    input: task,
                    onDone: [
                      { guard: { type: "refused", params: ({ event }) => event.output }, target: "#lost" },
                      {
                        target: "#iteration.claimed.lease.local",
                        actions: enqueueActions(({ context, event: { output }, enqueue }) => {
                          if (output.result === "refused") return;
                          enqueue.assign({ lease: { ...context.lease, renewedAt: output.renewedAt } });
                          enqueue(act.save);
                          if (output.result !== "cancelled" || context.facts.stop) return;
                          enqueue(act.stopWith({ reason: "cancelled", detail: "cancelled from another host" }));
                        }),
                      },
                    ],
                    onError: "waiting",
                  },
                },
              },
            },
            lost: { id: "lost", entry: LEASE_LOST },
          },
        },
      },
    },
    done: { id: "done", type: "final" },
  },
});
