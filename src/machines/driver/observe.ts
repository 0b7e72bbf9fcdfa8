// Reads the live actors. Nothing here is kept: every answer comes from the states that are active now.

import type { ActorRefFrom, AnyActorRef } from "xstate";
import type { Phase, Status } from "../../contract/status.ts";
import { innermostMeta } from "../meta.ts";
import type { TaskMeta } from "../task/setup.ts";
import type { workerMachine } from "../worker/machine.ts";
import type { DriverContext } from "./context.ts";
import { closedAgents } from "./context.ts";
import type { Park } from "./facts.ts";
import type { Driver, DriverSnapshot } from "./machine.ts";
import { atReserve } from "./schedule.ts";

/** Undefined during a short step of a task that has no phase of its own. */
export function phaseOf(driver: DriverSnapshot): Phase | undefined {
  const { context } = driver;
  if (driver.status !== "active") return "stopped";
  const newest = context.tasks.at(-1);
  if (newest) {
    const task = newest.getSnapshot();
    const { phase } = innermostMeta<TaskMeta>(task);
    return typeof phase === "function" ? phase(task.context) : phase;
  }
  if (isPaused(driver)) return "paused";
  if (driver.matches({ running: { goal: "halted" } })) return "halted";
  return context.backlog > 0 && closedAgents(context).length > 0 ? "parked" : "idle";
}

export function intakeOf(driver: DriverSnapshot): Status["intake"] {
  const { value } = driver;
  return value === "stopped" || driver.matches({ running: { lifetime: "draining" } })
    ? "draining"
    : value.running.intake;
}

export function isPaused(driver: DriverSnapshot): boolean {
  return driver.matches({ running: { intake: "paused" } });
}

/** The parked agents, as they are stored. */
export function parksOf({ parks }: DriverContext): Record<string, Park> {
  return Object.fromEntries(
    [...parks].flatMap(([agent, park]) => {
      const { status, context } = park.getSnapshot();
      const { until, strikes, trial } = context;
      return status === "active" ? [[agent, { until, strikes, trial }]] : [];
    }),
  );
}

export function windowsOf({ loop, windows, environment }: DriverContext): Status["windows"] {
  const now = environment.time.epoch();
  const reserved = atReserve(loop, windows, now);
  return Object.entries(windows).flatMap(([agent, all]) =>
    all
      .filter(({ resetsAt }) => Date.parse(resetsAt) > now)
      .map((window) => ({
        agent,
        ...window,
        atReserve: reserved.some((one) => one.agent === agent && one.name === window.name),
      })),
  );
}

/** The live worker of a task or a spare workspace, or the driver's own, which runs a loop's source command. */
export function workerOf(parent: AnyActorRef | undefined): WorkerActor | undefined {
  const { worker, source } = parent?.getSnapshot().children ?? {};
  const actor: WorkerActor | undefined = worker ?? source;
  return actor?.getSnapshot().status === "active" ? actor : undefined;
}

export function workersOf(driver: Driver): WorkerActor[] {
  const { tasks, spares } = driver.getSnapshot().context;
  return [driver, ...tasks, ...spares].flatMap((parent) => workerOf(parent) ?? []);
}

type WorkerActor = ActorRefFrom<typeof workerMachine>;
