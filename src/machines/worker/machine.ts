import { assign, not, or, raise, sendTo, stateIn } from "xstate";
import type { Activity } from "../../contract/run.ts";
import * as act from "./actions.ts";
import type { KillingBudget } from "./breaches.ts";
import { channel } from "./channel-states.ts";
import { evidence, memory, workspace } from "./monitors.ts";
import { endRescue, rescuing } from "./rescue-states.ts";
import { workerSetup } from "./setup.ts";
import { stopping } from "./stopping-states.ts";
import { takeOutput } from "./take-output.ts";

const wedge = (budget: KillingBudget) => ({ target: "#wedged", actions: act.noteBreach(budget) });
/** Before a check or hook is wedged for its silence, a last sample shows whether it has begun to work. */
const wedgeUnlessWorking = (budget: KillingBudget) =>
  [{ guard: "needsLastSample", actions: act.sampleNow }, wedge(budget)] as const;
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
    run: saved ?? act.newRun(spec, time, launch),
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
      on: {
        output: { actions: takeOutput },
        outputLost: { actions: act.stopJudgingOutput },
        pane: { actions: act.takePane },
        budgets: { guard: not(stateIn("#stopping")), actions: act.changeBudgets },
        detach: "detached",
      },
      states: {
        run: {
          initial: "spawning",
          states: {
            spawning: {
              description:
                "The process is being started, or the output that an adopted one printed meanwhile is being read.",
              after: { spawnTimeout: { target: "stopping", actions: act.killAsStuck } },
              on: {
                started: { actions: [act.noteStart, act.save] },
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
                { guard: "rescueUnderWay", target: "rescuing" },
                { guard: "wasWedged", target: "wedged" },
                { target: "watched", actions: raise({ type: "observed" }) },
              ],
            },
            watched: {
              id: "watched",
              entry: [act.endWedge, endRescue],
              initial: "first-token",
              after: { wall: [{ guard: "hasResult", target: "stopping", actions: act.dismiss }, wedge("wall")] },
              on: {
                observed: [
                  { guard: "hopeless", target: "stopping", actions: act.killAsHopeless },
                  { guard: "overspent", target: "wedged", actions: act.noteBreach() },
                  { guard: "toolIdle", target: "rescuing" },
                  { guard: "workingSilently", target: "#working" },
                  when("streaming"),
                  when("thinking"),
                  when("tool"),
                  when("provider-wait"),
                  when("blocked"),
                  { guard: "awaitsBackground", target: "#background" },
                  when("finishing"),
                  // The model has yet to answer. Noise leaves that timer running, but a check's work can move it.
                  { guard: or([not(stateIn("#first-token")), "workExtendsBudget"]), target: "#first-token" },
                ],
                rearm: { target: "watched", reenter: true },
                unread: "catching-up",
                exit: "stopping",
                stop: { guard: not("nothingToSave"), target: "stopping", actions: act.killAsTold },
              },
              states: {
                "first-token": {
                  id: "first-token",
                  meta: { state: "first-token" },
                  description: "No model output yet. Banners and pings do not count.",
                  entry: act.awaitFirstToken,
                  after: { firstToken: wedgeUnlessWorking("firstToken") },
                },
                progressing: {
                  meta: { state: "progressing" },
                  entry: act.become("progressing"),
                  initial: "streaming",
                  states: {
                    streaming: {
                      id: "streaming",
                      meta: { activity: "streaming" },
                      after: { noProgress: wedgeUnlessWorking("noProgress") },
                    },
                    working: {
                      id: "working",
                      meta: { activity: "tool" },
                      description: "A check or hook prints nothing, but its processes are working.",
                      after: { tool: wedge("tool") },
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
                      after: {
                        linger: { target: "#stopping", actions: act.dismiss },
                        noProgress: { target: "#stopping", actions: act.dismiss },
                      },
                    },
                  },
                },
              },
            },
            "catching-up": {
              description: "A budget has run out, but the verdict waits for output that has yet to be read.",
              invoke: {
                id: "catchUp",
                src: "catchUp",
                input: ({ context }) => ({ runId: context.run.id }),
                onDone: { target: "watched", actions: raise({ type: "observed" }) },
              },
              on: {
                exit: "stopping",
                stop: { guard: not("nothingToSave"), target: "stopping", actions: act.killAsTold },
              },
            },
            wedged: {
              id: "wedged",
              meta: { state: "wedged" },
              entry: [endRescue, act.become("wedged"), act.updatePane],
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
                    { guard: "canRescue", target: "#rescuing" },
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
                        target: "#watched",
                        actions: raise({ type: "observed" }),
                      },
                    ],
                    exit: "#stopping",
                  },
                },
              },
            },
            rescuing,
            stopping,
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
        channel,
        evidence,
        memory,
        workspace,
      },
    },
    killed: { id: "killed", type: "final", entry: [act.become("killed"), act.reportLastHealth] },
    exited: { id: "exited", type: "final", entry: [act.become("exited"), act.reportLastHealth] },
    detached: {
      type: "final",
      description: "Its parent has crashed. The run's processes are ended from outside the chart.",
    },
  },
});
