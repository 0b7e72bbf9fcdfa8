import { assertEvent } from "xstate";
import type { QueueEvent } from "../merge-queue/machine.ts";
import { driverSetup, wake } from "./setup.ts";

const { enqueueActions } = driverSetup;

const join = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "queue.join");
  if (!context.mergeQueues.has(event.line))
    enqueue.assign(({ context: { mergeQueues, oneCheckAtATime }, spawn }) => {
      const queue = spawn("mergeQueue", { id: `mergeQueue.${mergeQueues.size}`, input: { oneCheckAtATime } });
      return { mergeQueues: new Map(mergeQueues).set(event.line, queue) };
    });
  enqueue(tellQueues(event, event.line));
});

/** A queue passes over news of a task that it does not have. */
export const tellQueues = (event: QueueEvent, only?: string) =>
  enqueueActions(({ context, enqueue }) => {
    for (const [line, queue] of context.mergeQueues) if ((only ?? line) === line) enqueue.sendTo(queue, event);
  });

const passOn = enqueueActions(({ event, enqueue }) => {
  assertEvent(event, ["queue.checked", "queue.withdraw"]);
  enqueue(tellQueues(event));
});

const limitChecks = (oneAtATime: boolean) =>
  enqueueActions(({ context, enqueue }) => {
    enqueue.assign({ oneCheckAtATime: oneAtATime });
    enqueue.sendTo(context.checkSlots, { type: "checks.limit", oneAtATime });
    enqueue(tellQueues({ type: "checks.limit", oneAtATime }));
  });

/** The driver's region that keeps a merge queue for each target branch. A task that joins one frees its slot. */
export const merging = driverSetup.createStateConfig({
  on: {
    "queue.join": { actions: [join, wake] },
    "queue.checked": { actions: passOn },
    "queue.withdraw": { actions: passOn },
    "queue.blocked": { actions: wake },
    "checks.clashed": { actions: limitChecks(true) },
  },
});

/** A new loop may have another check, so whether that can run beside itself is found out afresh. */
export const forgetClash = limitChecks(false);
