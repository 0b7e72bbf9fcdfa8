import type { DoneActorEvent } from "xstate";
import { and, assign, not, or } from "xstate";
import type { Entry } from "../../../contract/row.ts";
import { check } from "../../gates/check.ts";
import { askNextGate, subjectOf, withVerdict } from "../../gates/index.ts";
import { adopts, announceAttempt, failAs, runsWorker, tellDriver, withFacts } from "../actions.ts";
import { setupOf, trialOf } from "../assignments.ts";
import type { TrialInput, TrialOutcome } from "../effects.ts";
import { afterQueueCheck } from "../merging.ts";
import { failedAs } from "../record.ts";
import { type TaskContext, taskSetup, wantedTrial } from "../setup.ts";
import { CHECK_NOT_NEEDED, reportCheck } from "./merging.ts";

const gateSays = (params: "pass" | "fail" | "hold" | "nothing") => ({ type: "gateSays", params }) as const;

const trialInput = ({ context }: { context: TaskContext }): TrialInput => ({ ...context, trial: wantedTrial(context) });

/** Keeps what the gate has said, which is no longer a trial. */
const takeVerdict = taskSetup.enqueueActions(({ context, enqueue }) => {
  const { job, facts } = context;
  const said = askNextGate(context);
  if (!said || said.result === "trial") return;
  const judged = (passed: boolean, detail: string | null) => ({
    ...said.facts,
    // The merge queue's failed check is kept for the gate `check`, which an earlier gate may come before.
    trials: facts.trials.filter(({ on }) => passed && said.gate !== check && on === facts.work?.candidate?.commit),
    verdicts: detail === null ? facts.verdicts : withVerdict(facts, said.gate, { passed, detail }),
  });
  if (said.result === "pass") enqueue.assign(withFacts(context, judged(true, said.detail)));
  if (said.result === "pass" && said.checksClash) enqueue(tellDriver(() => ({ type: "checks.clashed" })));
  if (said.result === "pass" && said.gate === check) enqueue(announceAttempt);
  if (said.result === "fail") {
    const feedback = { toMend: said.feedback ?? null, stopped: null };
    enqueue.assign(withFacts(context, { ...judged(false, said.ending.detail), ending: said.ending, feedback }));
  }
  if (said.result === "hold") {
    const waiting = { for: said.for ?? "approval", until: null } as const;
    enqueue.assign(withFacts(context, { ...judged(false, said.objection), waiting, stop: null }));
    const task = { taskId: job.id, title: job.title };
    const row: Entry = said.for
      ? { event: "question", ...task, question: said.objection ?? "" }
      : { event: "approval", ...task };
    enqueue({ type: "record", params: row });
  }
});

const failForSpend = taskSetup.assign(({ context }) =>
  withFacts(context, { ending: failedAs("cost", `it was not reviewed, since ${context.facts.stop?.detail}`) }),
);

const askForTurn = taskSetup.enqueueActions(({ context, enqueue, self }) => {
  const { turn } = wantedTrial(context);
  const slots = turn === "alone" ? 1 : context.job.checkSlots;
  if (turn) enqueue.sendTo(context.checkSlots, { type: "acquire", by: self, slots });
});

const endTurn = taskSetup.enqueueActions(({ context, enqueue, self }) =>
  enqueue.sendTo(context.checkSlots, { type: "release", by: self }),
);

/** A task in the merge queue must leave that before it can recover. */
const trialBroke = { target: "#judging", actions: failAs("land").actions } as const;

const takeResult = taskSetup.assign(({ context, event }) => {
  const outcome = (event as DoneActorEvent<TrialOutcome | null>).output;
  const { work, trials, entry } = context.facts;
  if (entry) return { place: null, ...withFacts(context, { run: null, ...afterQueueCheck(context.facts, outcome) }) };
  const gate = askNextGate(context)?.gate;
  const result = outcome && gate && work ? [{ ...outcome, on: subjectOf(gate, work) }] : [];
  return { place: null, ...withFacts(context, { run: null, trials: [...trials, ...result] }) };
});

/** A stop may have come while the folder of an adopted run was being looked at. */
const repeatStop = taskSetup.enqueueActions(({ context: { facts }, enqueue }) => {
  if (facts.stop) enqueue.raise({ type: "stop", stop: facts.stop });
  if (facts.entry?.checking === null) enqueue.sendTo("worker", { type: "stop", stop: CHECK_NOT_NEEDED });
});

const setupWorker = runsWorker("trial", (task) => setupOf(task, task.place?.setup ?? "", task.place?.cwd), "opening");
const trialWorker = runsWorker("trial", (task) => trialOf(task, wantedTrial(task), task.place), "closing");

/** Runs the process that a gate or the merge queue has asked for: the check, the check without the task's change, or a reviewer. */
const trial = taskSetup.createStateConfig({
  id: "trial",
  meta: { phase: (task: TaskContext) => (wantedTrial(task).role === "review" ? "review" : "verify") },
  entry: askForTurn,
  exit: endTurn,
  initial: "waiting",
  states: {
    waiting: {
      description: "Checks run side by side up to their limit, unless one is being run alone.",
      always: [
        { guard: adopts("trial"), target: "opening" },
        { guard: "trialHasRun", target: "closing" },
        { guard: "trialIsOff", target: "#judging" },
        { guard: not("trialTakesTurns"), target: "opening" },
      ],
      on: { "slot.granted": "opening" },
    },
    opening: {
      description: "It is lent a workspace, unless it runs in place.",
      invoke: {
        id: "openTrial",
        src: "openTrial",
        input: trialInput,
        onDone: { target: "opened", actions: assign(({ event }) => ({ place: event.output })) },
        onError: trialBroke,
      },
    },
    opened: {
      always: [
        { guard: or([not("hasPlace"), and(["trialIsOff", not(adopts("trial"))])]), target: "closing" },
        { guard: "placeNeedsSetup", target: "settingUp" },
        { target: "running" },
      ],
    },
    settingUp: { ...setupWorker, entry: [setupWorker.entry, repeatStop] },
    running: { ...trialWorker, entry: [trialWorker.entry, repeatStop] },
    closing: {
      description: "Its result is read, and its workspace goes back to the pool.",
      invoke: {
        id: "closeTrial",
        src: "closeTrial",
        input: trialInput,
        onDone: { target: "#judging", actions: takeResult },
        onError: trialBroke,
      },
    },
  },
});

/** Asks each gate in turn, until one turns the work down or holds it, or all have passed it. */
export const gating = taskSetup.createStateConfig({
  id: "gating",
  meta: { stage: "gating" },
  initial: "judging",
  states: {
    judging: {
      id: "judging",
      always: [
        { guard: "trialHasRun", target: "trial" },
        { guard: "hasEntry", target: "#inQueue", actions: reportCheck },
        { guard: or(["failed", "mustStop"]), target: "#recovering" },
        { guard: "mustCollectAgain", target: "#collecting" },
        { guard: gateSays("pass"), actions: takeVerdict },
        { guard: gateSays("fail"), target: "#recovering", actions: takeVerdict },
        { guard: "messageWaits", target: "#recovering" },
        { guard: gateSays("hold"), target: "#releasing", actions: takeVerdict },
        { guard: gateSays("nothing"), target: "#landing" },
        { guard: and(["stopped", "trialCostsMoney"]), target: "#recovering", actions: failForSpend },
        { guard: "trialIsDue", target: "trial" },
        { target: "pausing" },
      ],
    },
    pausing: {
      description: "The reviewer has met a usage limit or an outage, which says nothing of the work.",
      meta: { phase: "backoff" },
      always: [
        { guard: or(["stopped", "messageWaits"]), target: "judging" },
        { guard: "draining", target: "#releasing" },
      ],
      after: { trialWait: "trial" },
    },
    trial,
  },
});
