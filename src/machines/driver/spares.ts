import { and, assertEvent, not, or } from "xstate";
import { freeChildId } from "./child-id.ts";
import { actorOf, concurrencyOf, countsTowards, type DriverContext, freeSlots, isClosed, loopNow } from "./context.ts";
import { progressOf } from "./rules.ts";
import { driverSetup } from "./setup.ts";

const { enqueueActions } = driverSetup;

/** How many workspaces should stand ready: one for every two slots, while all slots are taken and items wait for one. */
function sparesWanted(context: DriverContext): number {
  const [loop, concurrency] = [loopNow(context), concurrencyOf(context)];
  // With one slot, an item starts only once the last has given its workspace back.
  if (!loop || concurrency === 1 || freeSlots(context) > 0 || isClosed(loop, context)) return 0;
  const notBegun = Math.max(context.backlog, (progressOf(loop)?.left ?? 0) - loop.open.length);
  return Math.min(Math.ceil(concurrency / 2), notBegun, 2 * concurrency - context.tasks.length);
}

/** An attempt that begins has taken a workspace, so one more may be wanted. */
const addSpare = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "attempt.begun");
  const { loop, spares, environment } = context;
  const model = actorOf(context, event.taskId)?.getSnapshot().context;
  if (!model?.facts.workspace?.worktree || model.job.land !== "merge" || !countsTowards(loop, model.job)) return;
  const wanted = sparesWanted(context);
  if (spares.length >= wanted) return;
  const input = { model, loopId: loop.id, runId: environment.newId(), wanted, time: environment.time };
  enqueue.assign(({ spawn }) => ({ spares: [...spares, spawn("spare", { id: freeChildId("spare", spares), input })] }));
});

const removeSpare = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, ["xstate.done.actor.spare.*", "xstate.error.actor.spare.*"]);
  enqueue.stopChild(event.actorId);
  enqueue.assign({ spares: context.spares.filter(({ id }) => id !== event.actorId) });
});

const stopSpares = enqueueActions(({ context, enqueue }) => {
  for (const spare of context.spares) enqueue.sendTo(spare, { type: "stop" });
});

/** The driver's region that has workspaces set up ahead of the loop's items. */
export const spares = driverSetup.createStateConfig({
  on: { "xstate.done.actor.spare.*": { actions: removeSpare }, "xstate.error.actor.spare.*": { actions: removeSpare } },
  initial: "wanted",
  states: {
    wanted: {
      always: { guard: and([not("noSpares"), or(["stopRuleHolds", not("loopUnfinished")])]), target: "unwanted" },
      on: { "attempt.begun": { actions: addSpare } },
    },
    unwanted: { entry: stopSpares, always: { guard: "noSpares", target: "wanted" } },
  },
});
