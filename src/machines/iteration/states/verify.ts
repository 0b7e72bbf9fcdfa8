import { assign, not } from "xstate";
import { acquire, failAs, giveVerdict, release, runsWorker, task, withFacts } from "../actions.ts";
import { baselineOf, checkOf } from "../assignments.ts";
import { iterationSetup } from "../setup.ts";

const checkWorker = runsWorker(checkOf, "cleaningUp");

/** Runs the verify command. A failure counts against the task only once its surroundings have been ruled out. */
export const verify = iterationSetup.createStateConfig({
  id: "verify",
  meta: { phase: "verify", resume: "verify" },
  exit: [release("checks"), giveVerdict],
  initial: "waiting",
  states: {
    waiting: {
      description: "Checks run side by side, unless one is being run alone.",
      entry: acquire("checks", false),
      always: { guard: "stoppedForGood", target: "#postMortem" },
      on: { "checks.granted": "checking" },
    },
    checking: {
      id: "check",
      meta: { resume: "check" },
      ...checkWorker,
      // Asked for again, since an adopted check starts here.
      entry: [acquire("checks", false), checkWorker.entry],
    },
    cleaningUp: {
      id: "afterCheck",
      description: "What the check left in a worktree is removed.",
      meta: { resume: "afterCheck" },
      invoke: {
        id: "afterCheck",
        src: "afterCheck",
        input: task,
        onDone: [
          { guard: "stoppedForGood", target: "#postMortem" },
          {
            guard: not("failed"),
            target: "#nextGate",
            actions: assign(({ context }) => withFacts(context, { passed: [...context.facts.passed, "verify"] })),
          },
          { guard: { type: "ranBesideAnother", params: ({ event }) => event.output }, target: "waitingToRunAlone" },
          { guard: "surroundingsInDoubt", target: "baseline" },
          { target: "#postMortem" },
        ],
        onError: failAs("land"),
      },
    },
    waitingToRunAlone: {
      description: "It failed beside another check, with which it may share a port or a database.",
      meta: { resume: "afterCheck" },
      entry: [release("checks"), acquire("checks", true)],
      always: { guard: "stoppedForGood", target: "#postMortem" },
      on: { "checks.granted": "checking" },
    },
    baseline: {
      description: "The check is run without the task's change, to see whether it fails anyway.",
      meta: { resume: "afterCheck" },
      initial: "waiting",
      states: {
        waiting: {
          entry: [release("checks"), acquire("checks", true)],
          always: { guard: "stoppedForGood", target: "#postMortem" },
          on: { "checks.granted": "opening" },
        },
        opening: {
          invoke: {
            id: "openBaseline",
            src: "openBaseline",
            input: task,
            onDone: [
              { guard: "stoppedForGood", target: "closing" },
              {
                target: "checking",
                actions: assign(({ context, event }) => withFacts(context, { scratchCwd: event.output })),
              },
            ],
            onError: "closing",
          },
        },
        checking: { id: "baseline", meta: { resume: "baseline" }, ...runsWorker(baselineOf, "closing") },
        closing: {
          id: "closeBaseline",
          meta: { resume: "closeBaseline" },
          invoke: { id: "closeBaseline", src: "closeBaseline", input: task, onDone: "#postMortem" },
        },
      },
    },
  },
});
