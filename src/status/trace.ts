import type {
  AnyActorRef,
  AnyMachineSnapshot,
  AnyStateNode,
  AnyTransitionDefinition,
  EventObject,
  InspectionEvent,
} from "xstate";
import { isMachineSnapshot } from "xstate";
import type { ActorView, MachineName } from "../contract/chart.ts";
import type { Journal } from "../contract/journal.ts";
import { edgeId, stateId } from "../inspect/chart.ts";
import { jobOf } from "../machines/driver/context.ts";
import type { Driver } from "../machines/driver/machine.ts";
import { workerOf } from "../machines/driver/observe.ts";
import { activeStates } from "../machines/meta.ts";
import type { Time } from "../machines/time.ts";
import { isoTime } from "../text/units.ts";

interface Path {
  /** The innermost state of the machine's main region. */
  main: AnyStateNode | undefined;
  /** The transitions taken while the present event is handled. */
  pending: AnyTransitionDefinition[];
  /** Those that last changed `main`. */
  last: AnyTransitionDefinition[];
  /** When each `after` transition was last set to fire, on the monotonic clock, by the type of its event. */
  timers: Map<string, { due: number; totalMs: number }>;
}

/** Follows the actors through their charts, for the journal's `step` rows and for the live view. */
export class Trace {
  readonly #paths = new WeakMap<object, Path>();
  readonly #journal: Journal;
  readonly #time: Time;

  constructor(journal: Journal, time: Time) {
    this.#journal = journal;
    this.#time = time;
  }

  inspect(event: InspectionEvent): void {
    if (event.type === "@xstate.action" && event.action.type === "xstate.raise") {
      const { event: raised, delay } = event.action.params as { event: EventObject; delay?: number };
      if (delay)
        this.#pathOf(event.actorRef).timers.set(raised.type, { due: this.#time.now() + delay, totalMs: delay });
    } else if (event.type === "@xstate.microstep") {
      this.#pathOf(event.actorRef).pending.push(...event._transitions.filter((transition) => transition.target));
    } else if (event.type === "@xstate.snapshot" && isMachineSnapshot(event.snapshot)) {
      this.#takeStep(this.#pathOf(event.actorRef), event.snapshot);
    }
  }

  /** The supervision tree, parents first. */
  actors(driver: Driver): ActorView[] {
    const withWorker = (actor: AnyActorRef, id: string, parent: string | null, title: string) => {
      const worker = workerOf(actor);
      const run = worker?.getSnapshot().context.run;
      const own = this.#view(actor, id, parent, title);
      return worker && run ? [own, this.#view(worker, run.id, id, `${run.role}: ${run.title}`)] : [own];
    };
    return [
      ...withWorker(driver, "loop", null, "loop driver"),
      ...driver.getSnapshot().context.tasks.flatMap((task) => {
        const { id, title } = jobOf(task);
        return withWorker(task, id, "loop", title);
      }),
    ];
  }

  #takeStep(path: Path, snapshot: AnyMachineSnapshot): void {
    const taken = path.pending.splice(0);
    const machine = snapshot.machine.id;
    if (taken.length === 0 && path.main) return;
    // Ticks and lease renewals go round in the other regions, and would drown what a reader is after.
    const states = innermostStates(snapshot);
    if (machine !== "loop" && states[0] === path.main) return;
    Object.assign(path, { main: states[0], last: taken });
    if (machine !== "worker" && machine !== "iteration") return;
    if (machine === "iteration" && isOnlyLooking(snapshot)) return;
    const { run, job } = snapshot.context;
    const subject = run ? { runId: run.id, taskId: run.taskId, offsets: run.cursor } : { taskId: job.id };
    this.#journal.append({ event: "step", machine, ...subject, states: states.map(stateId), edges: taken.map(edgeId) });
  }

  #view(actor: AnyActorRef, id: string, parent: string | null, title: string): ActorView {
    const snapshot: AnyMachineSnapshot = actor.getSnapshot();
    const path = this.#pathOf(actor);
    const afters = new Map(activeStates(snapshot).flatMap(({ after }) => after.map((edge) => [edge.eventType, edge])));
    const timers = [...afters].flatMap(([type, { source, delay }]) => {
      const { due = 0, totalMs = Infinity } = path.timers.get(type) ?? {};
      const leftMs = due - this.#time.now();
      if (totalMs === Infinity || leftMs < 0) return [];
      return {
        state: stateId(source),
        delay: String(delay),
        at: isoTime(Math.round(this.#time.epoch() + leftMs)),
        totalMs,
      };
    });
    const machine = snapshot.machine.id as MachineName;
    return {
      id,
      parent,
      machine,
      title,
      states: innermostStates(snapshot).map(stateId),
      timers,
      edges: path.last.map(edgeId),
    };
  }

  #pathOf(actor: object): Path {
    const path = this.#paths.get(actor) ?? { main: undefined, pending: [], last: [], timers: new Map() };
    this.#paths.set(actor, path);
    return path;
  }
}

/** In the order in which the machine is written, so the state of its main region is first. */
function innermostStates(snapshot: AnyMachineSnapshot): AnyStateNode[] {
  return activeStates(snapshot).filter(({ type }) => type === "atomic" || type === "final");
}

/** Whether a task has an actor only to ask the forge again, and has so far learnt nothing new. */
function isOnlyLooking(task: AnyMachineSnapshot): boolean {
  const { startAt, facts } = task.context;
  const isLooking = facts.waiting?.for === "checks" || task.matches({ running: { stage: { landing: "pullRequest" } } });
  return startAt === "landing" && (isLooking || task.matches("queued"));
}
