import { enqueueActions } from "xstate";
import type { Stop } from "../../worker/effects.ts";
import { taskInput } from "../actions.ts";
import { taskSetup } from "../setup.ts";

const stopFor = (stop: Stop) => taskSetup.raise({ type: "stop", stop });

/** Keeps the right to a task of a shared queue, and stops the task before another host could claim it. */
export const lease = taskSetup.createStateConfig({
  initial: "local",
  states: {
    local: { always: { guard: "sharedQueue", target: "valid" } },
    valid: {
      id: "valid",
      after: { leaseSafety: "lost" },
      initial: "waiting",
      states: {
        waiting: { after: { renewal: "renewing" } },
        renewing: {
          invoke: {
            id: "renew",
            src: "renew",
            input: taskInput,
            onDone: [
              { guard: { type: "renewalRefused", params: ({ event }) => event.output }, target: "#lost" },
              {
                target: "#valid",
                // Entering it again sets its timer from the new time of renewal.
                reenter: true,
                actions: enqueueActions(({ context, event: { output }, enqueue }) => {
                  if (output.result === "refused") return;
                  enqueue.assign({ lease: { ...context.lease, renewedAt: output.renewedAt } });
                  if (output.result === "cancelled" && !context.facts.stop)
                    enqueue(stopFor({ reason: "cancelled", detail: "cancelled from another host" }));
                }),
              },
            ],
            onError: "waiting",
          },
        },
      },
    },
    lost: { id: "lost", entry: stopFor({ reason: "lease-lost", detail: "its lease was not renewed in time" }) },
  },
});
