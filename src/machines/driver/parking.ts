import { assertEvent, not } from "xstate";
import { describeUse, withWindows } from "../../contract/usage.ts";
import { reopensAt } from "../task/retries.ts";
import { actorOf, closedAgents } from "./context.ts";
import type { Park } from "./facts.ts";
import { parkedRow } from "./park.ts";
import { atReserve } from "./schedule.ts";
import { driverSetup, wake } from "./setup.ts";

const { assign, enqueueActions } = driverSetup;

const spawnPark = (agent: string, park: Park) =>
  assign(({ context: { parks, environment }, spawn, self }) => {
    const input = { ...park, time: environment.time, driver: self };
    return { parks: new Map(parks).set(agent, spawn("park", { id: `park.${agent}`, input })) };
  });

const restoreParks = enqueueActions(({ context, enqueue }) => {
  for (const [agent, park] of Object.entries(context.saved?.parks ?? {})) {
    // If the task that was testing a parked agent has ended, let another task test it.
    const trial = park.trial !== null && actorOf(context, park.trial) ? park.trial : null;
    enqueue(spawnPark(agent, { ...park, trial }));
  }
});

/** Gives a task the first of its agents that is open. If that one was parked, the task becomes its trial. */
const admit = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "admit");
  const { taskId, agents, ignoreParking } = event;
  const task = actorOf(context, taskId);
  if (!task) return;
  const closed = closedAgents(context);
  const isOpen = (name: string) =>
    !closed.includes(name) || context.parks.get(name)?.getSnapshot().context.trial === taskId;
  const agent = agents.find(isOpen) ?? (ignoreParking ? agents[0] : undefined);
  if (agent === undefined) return enqueue.sendTo(task, { type: "refused" });
  const park = context.parks.get(agent);
  if (park) enqueue.sendTo(park, { type: "trial.started", taskId });
  enqueue.sendTo(task, { type: "admitted", agent });
});

const parkAgent = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "interrupted");
  const { agent } = event;
  const park = context.parks.get(agent);
  if (park) return enqueue.sendTo(park, event);
  const until = reopensAt(event, 0, context.environment.time.epoch());
  enqueue(spawnPark(agent, { until, strikes: 0, trial: null }));
  enqueue({ type: "record", params: parkedRow(event, until) });
});

const tellParks = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, ["trial.passed", "trial.ended"]);
  for (const park of context.parks.values()) if (park.getSnapshot().can(event)) enqueue.sendTo(park, event);
});

/** An agent that is down to the loop's reserve is closed as a parked one is, but only for as long as that loop works. */
const noteWindows = enqueueActions(({ context: { windows, loop, environment }, event, enqueue }) => {
  assertEvent(event, "windows");
  const { agent } = event;
  const known = (Object.hasOwn(windows, agent) && windows[agent]) || [];
  const latest = withWindows(known, event.windows);
  enqueue.assign({ windows: { ...windows, [agent]: latest } });
  const [before, now] = [known, latest].map((all) => atReserve(loop, { [agent]: all }, environment.time.epoch())[0]);
  if (now && now.name !== before?.name) {
    const detail = `${describeUse(now)}, and --reserve leaves the rest`;
    enqueue({ type: "record", params: { event: "parked", agent, until: now.resetsAt, detail } });
  }
});

const forgetPark = enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "xstate.done.actor.park.*");
  enqueue.stopChild(event.actorId);
  enqueue.assign({ parks: new Map([...context.parks].filter(([, park]) => park.id !== event.actorId)) });
});

/** The driver's region that keeps tasks away from an agent that cannot work. Each such agent has a park.ts actor. */
export const parking = driverSetup.createStateConfig({
  entry: restoreParks,
  on: { admit: { actions: admit }, interrupted: { actions: parkAgent }, windows: { actions: noteWindows } },
  initial: "allOpen",
  states: {
    allOpen: { always: { guard: "anyParked", target: "someParked" } },
    someParked: {
      always: { guard: not("anyParked"), target: "allOpen" },
      on: {
        "trial.passed": { actions: tellParks },
        "trial.ended": { actions: tellParks },
        "xstate.done.actor.park.*": { actions: [forgetPark, wake] },
      },
    },
  },
});
