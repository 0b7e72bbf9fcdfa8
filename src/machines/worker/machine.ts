import { assign, not, raise, sendTo, stateIn } from "xstate";
import type { Activity } from "../../contract/run.ts";
import * as act from "./actions.ts";
import type { KillingBudget } from "./breaches.ts";
import { workerSetup } from "./setup.ts";

const wedge = (budget: KillingBudget) => ({ target: "#wedged", actions: act.noteBreach(budget) });
const when = (activity: Activity) => ({ guard: { type: "is", params: activity } as const, target: `#${activity}` });

/**
 * Watches one process, from its spawn until its whole tree is seen to be gone.
 *
 * Each read of output is folded into `run.progress`, which raises `observed`. That picks the state for what the agent
 * is doing, and entering a state arms its budget.
 *
 * @example
 * const actor = createActor(workerMachine.provide({ actors, actions }), { input: { time, spec, launch }, clock });
 * const run = await toPromise(actor.start());
 */
export const workerMachine = workerSetup.createMachine({
  id: "worker",
  context: ({ input: { time, spec, launch, saved, parent } }) => ({
    time,
    parent,
    launch,
    run: saved ?? act.newRun(spec, time),
    adopted: Boolean(saved),
  }),
  output: ({ context }) => context.run,
  entry: act.announceStart,
  initial: "live",
  states: {
    live: {
      type: "parallel",
      invoke: [
        { id: "process", src: "process", input: ({ context }) => context },
        { id: "pane", src: "pane", input: ({ context }) => context },
      ],
      on: { output: { actions: act.takeOutput }, pane: { actions: act.takePane }, detach: "detached" },
      states: {
        run: {
          initial: "spawning",
          states: {
            spawning: {
              description: "The process is being started, or an adopted one's output is being caught up with.",
              after: { spawnTimeout: { target: "stopping", actions: act.killAsStuck } },
              on: {
                spawned: {
                  target: "found",
                  actions: [assign(({ context, event }) => act.amend(context, { process: event.process })), act.save],
                },
                unspawnable: { target: "#exited", actions: act.failToSpawn },
                exit: "stopping",
                stop: { actions: [act.killAsTold, act.save, sendTo("process", { type: "withhold" })] },
              },
            },
            found: {
              always: [
                { guard: "killOrdered", target: "stopping" },
                { guard: "wasWedged", target: "wedged" },
                { target: "watched", actions: raise({ type: "observed" }) },
              ],
            },
            watched: {
              initial: "first-token",
              after: { wall: [{ guard: "hasResult", target: "stopping", actions: act.dismiss }, wedge("wall")] },
              on: {
                observed: [
                  { guard: "hopeless", target: "stopping", actions: act.killAsHopeless },
                  { guard: "overspent", target: "wedged", actions: act.noteBreach() },
                  when("streaming"),
                  when("thinking"),
                  when("tool"),
                  when("provider-wait"),
                  when("blocked"),
                  { guard: "awaitsBackground", target: "#background" },
                  when("finishing"),
                  // A new turn has taken back a failed result, and the model itself has yet to answer.
                  { guard: not(stateIn("#first-token")), target: "#first-token" },
                ],
                exit: "stopping",
                stop: { guard: not("nothingToSave"), target: "stopping", actions: act.killAsTold },
              },
              states: {
                "first-token": {
                  id: "first-token",
                  meta: { state: "first-token" },
                  description: "No model output yet. Banners and pings are none.",
                  entry: act.awaitFirstToken,
                  after: { firstToken: wedge("firstToken") },
                },
                progressing: {
                  meta: { state: "progressing" },
                  entry: act.become("progressing"),
                  initial: "streaming",
                  states: {
                    streaming: {
                      id: "streaming",
                      meta: { activity: "streaming" },
                      after: { noProgress: wedge("noProgress") },
                    },
                    thinking: {
                      id: "thinking",
                      meta: { activity: "thinking" },
                      after: { thinking: wedge("thinking"), noProgress: wedge("noProgress") },
                    },
                    tool: { id: "tool", meta: { activity: "tool" }, after: { tool: wedge("tool") } },
                    "provider-wait": {
                      id: "provider-wait",
                      meta: { activity: "provider-wait" },
                      after: { provider: wedge("provider") },
                    },
                    blocked: {
                      id: "blocked",
                      meta: { activity: "blocked" },
                      entry: act.updatePane,
                      exit: act.updatePane,
                      after: { blocked: wedge("blocked") },
                    },
                    background: {
                      id: "background",
                      meta: { activity: "finishing" },
                      description: "A result has come, but background tasks may bring another.",
                      after: { tool: { target: "#stopping", actions: act.dismiss } },
                    },
                    finishing: {
                      id: "finishing",
                      meta: { activity: "finishing" },
                      description: "The final result has come, and the process should exit.",
                      after: { linger: { target: "#stopping", actions: act.dismiss } },
                    },
                  },
                },
              },
            },
            wedged: {
              id: "wedged",
              meta: { state: "wedged" },
              entry: [act.become("wedged"), act.updatePane],
              initial: "diagnosing",
              on: { stop: { target: "stopping", actions: act.killAsTold } },
              states: {
                diagnosing: {
                  description: "The process tree is sampled before any signal disturbs it.",
                  invoke: {
                    id: "diagnose",
                    src: "diagnose",
                    input: ({ context }) => context.run,
                    onDone: {
                      target: "diagnosed",
                      actions: assign(({ context, event }) => act.noteProcesses(context, event.output)),
                    },
                    onError: "diagnosed",
                  },
                  after: { diagnosisTimeout: "diagnosed" },
                  on: { exit: { guard: "warnOnly", target: "#stopping" } },
                },
                diagnosed: {
                  always: [
                    { guard: "warnOnly", target: "warned", actions: [act.warnAsWedged, raise({ type: "observed" })] },
                    { target: "#stopping", actions: act.killAsWedged },
                  ],
                },
                warned: {
                  description: "With watchdog.action: warn, it is left running and may recover.",
                  on: {
                    observed: [
                      { guard: "hopeless", target: "#stopping", actions: act.killAsHopeless },
                      {
                        guard: "recovered",
                        target: "#worker.live.run.watched",
                        actions: raise({ type: "observed" }),
                      },
                    ],
                    exit: "#stopping",
                  },
                },
              },
            },
            stopping: {
              id: "stopping",
              meta: { activity: "stopping" },
              description: "Every ending sweeps the tree, success too.",
              entry: act.save,
              initial: "terminating",
              states: {
                terminating: {
                  invoke: {
                    id: "sigterm",
                    src: "sweep",
                    input: ({ context }) => ({ run: context.run, signal: "SIGTERM" }),
                    onDone: "collecting",
                  },
                  after: { grace: "killing" },
                },
                killing: {
                  invoke: {
                    id: "sigkill",
                    src: "sweep",
                    input: ({ context }) => ({ run: context.run, signal: "SIGKILL" }),
                    onDone: "collecting",
                  },
                  after: { killTimeout: "collecting" },
                },
                collecting: {
                  description: "The last output and the exit status are read. Any survivor is reported.",
                  invoke: {
                    id: "collect",
                    src: "collect",
                    input: ({ context }) => context.run,
                    onDone: {
                      target: "collected",
                      actions: assign(({ context, event }) => act.conclude(context, event.output)),
                    },
                  },
                },
                collected: { always: [{ guard: "killedByUs", target: "#killed" }, { target: "#exited" }] },
              },
            },
          },
        },
        watchdog: {
          initial: "ticking",
          states: {
            ticking: {
              after: { tick: { target: "ticking", reenter: true, actions: [act.reportHealth, act.updatePane] } },
            },
          },
        },
        workspace: {
          description: "A clock that only a change of files resets. It flags attention, and never kills.",
          initial: "resting",
          states: {
            resting: { after: { workflowProbe: "probing" } },
            probing: {
              invoke: {
                id: "fingerprint",
                src: "fingerprint",
                input: ({ context: { run } }) => ({ cwd: run.cwd, maxAgeMs: (run.budgets.workflow ?? 0) / 100 }),
                onDone: {
                  target: "resting",
                  actions: assign(({ context, event }) => act.noteWorkspace(context, event.output)),
                },
              },
            },
          },
        },
      },
    },
    killed: { id: "killed", type: "final", entry: [act.become("killed"), act.reportLastHealth] },
    exited: { id: "exited", type: "final", entry: [act.become("exited"), act.reportLastHealth] },
    detached: { type: "final", description: "Its iteration has thrown, and the run is ended without it." },
  },
});
