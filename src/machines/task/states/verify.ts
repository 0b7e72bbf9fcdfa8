import { and, assign, not } from "xstate";
import { acquireLock, announceAttempt, failAs, releaseLock, runsWorker, taskInput, withFacts } from "../actions.ts";
import { baselineOf, checkOf } from "../assignments.ts";
import { failedAs } from "../endings.ts";
import { iterationSetup } from "../setup.ts";

const checkWorker = runsWorker(checkOf, "cleaningUp");

/** Runs the verify command. A failure counts against the task only once its surroundings have been ruled out. */
export const verify = iterationSetup.createStateConfig({
  id: "verify",
  meta: { phase: "verify", resume: "verify" },
  exit: [releaseLock("checks"), announceAttempt],
  initial: "starting",
  states: {
    starting: { always: [{ guard: and(["merges", "mayCatchUp"]), target: "catchingUp" }, { target: "waiting" }] },
    catchingUp: {
      description: "What has landed meanwhile is taken in first, so that one check is enough unless more lands.",
      invoke: {
        id: "catchUp",
        src: "catchUp",
        input: taskInput,
        onDone: {
          target: "caughtUp",
          actions: assign(({ context, event: { output } }) =>
            withFacts(
              context,
              output.result === "current"
                ? { gatedCommit: output.commit }
                : { ending: failedAs("conflict", output.detail) },
            ),
          ),
        },
        onError: failAs("land"),
      },
    },
    caughtUp: { always: [{ guard: "failed", target: "#postMortem" }, { target: "waiting" }] },
    waiting: {
      description: "Checks run side by side, unless one is being run alone.",
      entry: acquireLock("checks", false),
      always: { guard: "stoppedNotForCost", target: "#postMortem" },
      on: { "checks.granted": "checking" },
    },
    checking: {
      id: "check",
      meta: { resume: "check" },
      ...checkWorker,
      // Asked for again, since an adopted check starts here.
      entry: [acquireLock("checks", false), checkWorker.entry],
    },
    cleaningUp: {
      id: "afterCheck",
      description: "What the check left in a worktree is removed.",
      meta: { resume: "afterCheck" },
      invoke: {
        id: "afterCheck",
        src: "afterCheck",
        input: taskInput,
        onDone: [
          { guard: "stoppedNotForCost", target: "#postMortem" },
          {
            guard: not("failed"),
            target: "#nextGate",
            actions: assign(({ context }) => withFacts(context, { passed: [...context.facts.passed, "verify"] })),
          },
          { guard: { type: "ranBesideAnother", params: ({ event }) => event.output }, target: "waitingToRunAlone" },
          { guard: "shouldRunBaseline", target: "baseline" },
          { target: "#postMortem" },
        ],
        onError: failAs("land"),
      },
    },
    waitingToRunAlone: {
      description: "It failed beside another check, with which it may share a port or a database.",
      meta: { resume: "afterCheck" },
      entry: [releaseLock("checks"), acquireLock("checks", true)],
      always: { guard: "stoppedNotForCost", target: "#postMortem" },
      on: { "checks.granted": "checking" },
    },
    baseline: {
      description: "The check is run without the task's change, to see whether it fails anyway.",
      meta: { resume: "afterCheck" },
      initial: "waiting",
      states: {
        waiting: {
          entry: [releaseLock("checks"), acquireLock("checks", true)],
          always: { guard: "stoppedNotForCost", target: "#postMortem" },
          on: { "checks.granted": "opening" },
        },
        opening: {
          invoke: {
            id: "openBaseline",
            src: "openBaseline",
            input: taskInput,
            onDone: [
              { guard: "stoppedNotForCost", target: "closing" },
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
          invoke: { id: "closeBaseline", src: "closeBaseline", input: taskInput, onDone: "#postMortem" },
        },
      },
    },
  },
});
