import type { AnyActorRef, AnyMachineSnapshot, AnyStateNode, AnyTransitionDefinition, InspectionEvent } from "xstate";
import type { ActorView, MachineName } from "../contract/chart.ts";
import type { Journal } from "../contract/journal.ts";
import { edgeId, stateId } from "../inspect/chart.ts";
import type { PendingTimer } from "../machines/time.ts";
import { isoTime } from "../text/units.ts";
import { type Driver, iterationsOf, runOf, workerOf } from "./status.ts";

interface Path {
  /** The innermost state of the machine's main region. */
  main: AnyStateNode | undefined;
  /** The transitions since that last changed, and those that changed it. */
  pending: AnyTransitionDefinition[];
  last: AnyTransitionDefinition[];
}

/** Follows the actors through their charts, for the journal's `step` rows and for the live view. */
export class Trace {
  readonly #paths = new WeakMap<object, Path>();
  readonly #journal: Journal;

  constructor(journal: Journal) {
    this.#journal = journal;
  }

  readonly inspect = (event: InspectionEvent): void => {
    if (event.type !== "@xstate.microstep" && event.type !== "@xstate.snapshot") return;
    if (!("machine" in event.snapshot)) return;
    const snapshot = event.snapshot as AnyMachineSnapshot;
    const path = this.#paths.get(event.actorRef) ?? { main: undefined, pending: [], last: [] };
    this.#paths.set(event.actorRef, path);
    if (event.type === "@xstate.microstep") {
      path.pending.push(...event._transitions.filter((transition) => transition.target));
      return;
    }
    const machine = snapshot.machine.id as MachineName;
    const taken = path.pending.splice(0);
    // Ticks and lease renewals go round in the other regions, and would drown what a reader is after.
    const [main] = innermost(snapshot);
    if (machine === "loop" ? taken.length === 0 : main === path.main) return;
    Object.assign(path, { main, last: taken });
    if (machine === "loop") return;
    const { run, job } = snapshot.context;
    const subject = run ? { runId: run.id, taskId: run.taskId, offsets: run.cursor } : { taskId: job.id };
    this.#journal.append({
      event: "step",
      machine,
      ...subject,
      states: innermost(snapshot).map(stateId),
      edges: taken.map(edgeId),
    });
  };

  /** The supervision tree, parents first. */
  actors(driver: Driver, timers: { of(actor: AnyActorRef): PendingTimer[] }): ActorView[] {
    const view = (actor: AnyActorRef, id: string, parent: string | null, title: string): ActorView => {
      const snapshot: AnyMachineSnapshot = actor.getSnapshot();
      const afters = snapshot._nodes.flatMap((node) => node.after);
      return {
        id,
        parent,
        machine: snapshot.machine.id as MachineName,
        title,
        states: innermost(snapshot).map(stateId),
        timers: timers.of(actor).flatMap(({ type, at, delay: totalMs }) => {
          const after = afters.find(({ eventType }) => eventType === type);
          return after && totalMs > 0
            ? { state: stateId(after.source), delay: String(after.delay), at: isoTime(Math.round(at)), totalMs }
            : [];
        }),
        edges: this.#paths.get(actor)?.last.map(edgeId) ?? [],
      };
    };
    const withWorker = (actor: AnyActorRef, id: string, parent: string | null, title: string) => {
      const worker = workerOf(actor);
      const run = runOf(worker);
      return [
        view(actor, id, parent, title),
        ...(worker && run ? [view(worker, run.id, id, `${run.role}: ${run.title}`)] : []),
      ];
    };
    return [
      ...withWorker(driver, "loop", null, "loop driver"),
      ...iterationsOf(driver).flatMap((iteration) => {
        const { job } = iteration.getSnapshot().context;
        return withWorker(iteration, job.id, "loop", job.title);
      }),
    ];
  }
}

/** In the order in which the machine is written, so the state of its main region is first. */
function innermost(snapshot: AnyMachineSnapshot): AnyStateNode[] {
  return snapshot._nodes
    .filter((node) => node.type === "atomic" || node.type === "final")
    .sort((a, b) => a.order - b.order);
}
