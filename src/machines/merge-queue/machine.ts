import type { ActorRefFrom, DoneActorEvent, ErrorActorEvent } from "xstate";
import { assertEvent, not, setup } from "xstate";
import { messageOf } from "../../contract/refusal.ts";
import { type BuildInput, queueEffects, type TaskEntry } from "./effects.ts";
import type { Entry, Exit, News, Order, Queue } from "./model.ts";
import { afterOrder, reconcile, withEntry } from "./reconcile.ts";

/** What a task tells its queue. */
export type QueueRequest =
  /** `line` names the repository and the target. */
  | { type: "queue.join"; line: string; entry: TaskEntry }
  /** Its check has ended, with a result or without. */
  | { type: "queue.checked"; results: Entry["results"] }
  /** It stays until it is answered, since it may be landing. */
  | { type: "queue.withdraw" };

export type QueueEvent =
  | (QueueRequest & { taskId: string })
  /** The task's actor is gone, and takes no answer. */
  | { type: "queue.forget"; taskId: string }
  | { type: "checks.limit"; oneAtATime: boolean };

interface QueueContext extends Queue<TaskEntry> {
  /** The ids of the entries for which the present step is taken. If it throws, they fail. */
  concerned: string[];
}

const queueSetup = setup({
  types: {
    input: {} as Pick<Queue, "oneCheckAtATime">,
    context: {} as QueueContext,
    events: {} as QueueEvent | DoneActorEvent<News> | ErrorActorEvent,
  },
  actors: queueEffects,
  guards: {
    isEmpty: ({ context }) => context.entries.length === 0,
    headIsUnknown: ({ context }) => context.head === null,
    hasOrders: ({ context }) => reconcile(context).orders.length > 0,
    canLand: ({ context }) => reconcile(context).toLand.length > 0,
    isBatch: ({ context }) => context.landing.length > 1,
    mustBuild: ({ context }) => reconcile(context).toBuild !== null,
  },
});

const { assign, enqueueActions } = queueSetup;

const idsOf = (entries: Entry[]) => entries.map(({ id }) => id);

const give = ({ id, actor }: TaskEntry, order: Order) =>
  enqueueActions(({ context, enqueue }) => {
    enqueue.assign({ entries: afterOrder(context.entries, id, order) });
    enqueue.sendTo(actor, order);
  });

const giveOrders = enqueueActions(({ context, enqueue }) => {
  for (const { entry, order } of reconcile(context).orders) enqueue(give(entry, order));
});

const take = ({ head, builds = {}, exits = {} }: News) =>
  enqueueActions(({ context, enqueue }) => {
    const entries = context.entries.map((entry) => ({ ...entry, build: builds[entry.id] ?? entry.build }));
    enqueue.assign({ entries, landing: [], ...(head !== undefined && { head }) });
    for (const entry of entries) {
      const exit = exits[entry.id];
      if (exit) enqueue(give(entry, { type: "queue.exit", exit }));
    }
  });

const takeNews = enqueueActions(({ event, enqueue }) => enqueue(take((event as DoneActorEvent<News>).output)));

const failConcerned = enqueueActions(({ context, event, enqueue }) => {
  const exit: Exit = { why: "failed", detail: messageOf((event as ErrorActorEvent).error) };
  enqueue(take({ head: null, exits: Object.fromEntries(context.concerned.map((id) => [id, exit])) }));
});

const splitBatch = assign(({ context: { entries, landing } }) => ({
  head: null,
  landing: [],
  entries: entries.map((entry) => (landing.includes(entry.id) ? { ...entry, landsAlone: true } : entry)),
}));

const answered = {
  onDone: { target: "waiting", actions: takeNews },
  onError: { target: "waiting", actions: failConcerned },
} as const;

/** The user may have moved the target since it was last looked at. */
const join = assign(({ context, event }) => {
  assertEvent(event, "queue.join");
  return { head: null, entries: [...context.entries, event.entry].sort((a, b) => a.joinedAt - b.joinedAt) };
});

const takeResults = assign(({ context, event }) => {
  assertEvent(event, "queue.checked");
  return { entries: withEntry(context.entries, event.taskId, () => ({ results: event.results, checking: null })) };
});

const withdraw = assign(({ context, event }) => {
  assertEvent(event, "queue.withdraw");
  return { entries: withEntry(context.entries, event.taskId, () => ({ isWithdrawn: true })) };
});

const forget = assign(({ context, event }) => {
  assertEvent(event, "queue.forget");
  return { entries: context.entries.filter(({ id }) => id !== event.taskId) };
});

const limitChecks = assign(({ event }) => {
  assertEvent(event, "checks.limit");
  return { oneCheckAtATime: event.oneAtATime };
});

const nextBuild = (context: QueueContext) => reconcile(context).toBuild as BuildInput;

/**
 * The merge queue of one target branch. It takes one git step at a time, and meanwhile has its entries' tasks run the
 * checks. It is not saved: each task stores its own place and results, and joins again after a restart.
 */
export const mergeQueueMachine = queueSetup.createMachine({
  id: "mergeQueue",
  context: ({ input }) => ({ ...input, head: null, entries: [], landing: [], concerned: [] }),
  always: { guard: "hasOrders", actions: giveOrders },
  on: {
    "queue.join": { actions: join },
    "queue.checked": { actions: takeResults },
    "queue.withdraw": { actions: withdraw },
    "queue.forget": { actions: forget },
    "checks.limit": { actions: limitChecks },
  },
  initial: "empty",
  states: {
    empty: { always: { guard: not("isEmpty"), target: "waiting" } },
    waiting: {
      description: "Checks are running.",
      always: [
        { guard: "isEmpty", target: "empty" },
        { guard: "headIsUnknown", target: "looking" },
        { guard: "canLand", target: "landing" },
        { guard: "mustBuild", target: "building" },
      ],
    },
    looking: {
      entry: assign({ concerned: ({ context }) => idsOf(context.entries) }),
      invoke: { id: "look", src: "look", input: ({ context }) => context.entries, ...answered },
    },
    building: {
      entry: assign({ concerned: ({ context }) => [nextBuild(context).entry.id] }),
      invoke: { id: "build", src: "build", input: ({ context }) => nextBuild(context), ...answered },
    },
    landing: {
      entry: assign(({ context }) => {
        const ids = idsOf(reconcile(context).toLand);
        return { landing: ids, concerned: ids };
      }),
      invoke: {
        id: "land",
        src: "land",
        input: ({ context }) => reconcile(context).toLand,
        onDone: answered.onDone,
        onError: [{ guard: "isBatch", target: "waiting", actions: splitBatch }, answered.onError],
      },
    },
  },
});

export type MergeQueueActor = ActorRefFrom<typeof mergeQueueMachine>;
