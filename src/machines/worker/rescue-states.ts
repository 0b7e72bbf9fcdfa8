// The states in which a run is freed: its stuck call's processes are ended, or else its turn is interrupted.

import { and, not } from "xstate";
import { protocolOf } from "../../agents/live/protocols.ts";
import type { Rescue } from "../../contract/run.ts";
import * as act from "./actions.ts";
import { ownMessageId } from "./channel.ts";
import { speak } from "./channel-states.ts";
import { subjectOf } from "./evidence.ts";
import { isToolIdle, noteFor, rescueRow, rescueUnderWay, withLast, withRescueStep } from "./rescue.ts";
import { runTime, workerSetup } from "./setup.ts";
import { withWedge } from "./wedges.ts";

/** The longest that a call's processes get between SIGTERM and SIGKILL. */
const TOOL_GRACE_MS = 2000;

const { enqueueActions } = workerSetup;

/** Tells the agent what was seen. One that takes no message during a turn would hear of an ended call too late. */
const explainStep = speak(({ run }) => {
  const rescue = rescueUnderWay(run);
  const interrupt = rescue?.how === "interrupt";
  if (!rescue || !(interrupt || protocolOf(run.dialect)?.takesMessages.includes("running"))) return [];
  const id = ownMessageId(run.id, `rescue ${run.rescues.length} ${rescue.how}`);
  return [{ type: "message", id, text: noteFor(rescue), interrupt }];
});

const takeStep = (how: Rescue["how"]) =>
  enqueueActions(({ context, enqueue }) => {
    const now = { ms: runTime(context), at: context.time.epoch() };
    const { run } = context;
    const rescues = withRescueStep(run, how, now);
    // An idle tool is rescued before any budget has found the run wedged.
    const wedges = run.state === "wedged" ? run.wedges : withWedge(run, "idleTool", rescues.at(-1)?.detail ?? "", now);
    enqueue.assign(act.amend(context, { rescues, wedges }));
    enqueue(act.save);
    enqueue(explainStep);
  });

/** Closes the rescue that is under way, if there is one. A run that stops keeps it open until its last output is read. */
export const endRescue = enqueueActions(({ context, context: { run }, enqueue }) => {
  const rescue = rescueUnderWay(run);
  if (!rescue) return;
  enqueue.assign(act.amend(context, { rescues: withLast(run, { underWay: false }) }));
  enqueue(act.save);
  enqueue({ type: "record", params: rescueRow(run, rescue) });
});

const watchAgain = enqueueActions(({ context, enqueue }) => {
  enqueue.assign(act.amend(context, { idleSparedMs: runTime(context) }));
  enqueue.raise({ type: "observed" });
});

const goOn = { target: "#watched", actions: watchAgain } as const;
/** A wedged run is killed, as it would have been with no rescue. An idle tool is left to its `tool` budget. */
const giveUp = [{ guard: "wasWedged", target: "#stopping", actions: act.killAsWedged }, goOn] as const;
const at = (how: Rescue["how"]) => ({ type: "atStep", params: how }) as const;

export const rescuing = workerSetup.createStateConfig({
  id: "rescuing",
  meta: { activity: "rescuing" },
  description: "The gentlest step that can work is taken. Only the model's new progress counts as freed.",
  initial: "choosing",
  always: { guard: "freed", ...goOn },
  after: { wall: { target: "#wedged", actions: act.noteBreach("wall") } },
  on: {
    observed: [
      { guard: "hopeless", target: "#stopping", actions: act.killAsHopeless },
      { guard: "overspentInRescue", target: "#wedged", actions: act.noteBreach() },
    ],
    rearm: { target: "rescuing", reenter: true },
    exit: "#stopping",
    stop: { guard: not("nothingToSave"), target: "#stopping", actions: act.killAsTold },
  },
  states: {
    choosing: {
      description: "After a restart, the rescue goes on from the step that it had reached.",
      always: [
        { guard: at("interrupt"), target: "interrupting" },
        { guard: and([at("end-tool"), "released"]), target: "ending-tool.ended" },
        { guard: at("end-tool"), target: "ending-tool" },
        { guard: "mayEndTool", target: "finding-tool" },
        { target: "escalating" },
      ],
    },
    "finding-tool": {
      description: "A call that has no processes of its own cannot be ended. An explicit sleep is not idle.",
      invoke: {
        id: "findTool",
        src: "findTool",
        input: ({ context }) => subjectOf(context.run),
        onDone: [
          {
            guard: ({ context: { run }, event: { output } }) =>
              output.count > 0 &&
              (run.state === "wedged"
                ? run.progress.last?.ms === run.diagnosis?.last?.ms
                : isToolIdle(run) && !output.sleeping),
            target: "found-tool",
          },
          { target: "escalating" },
        ],
        onError: "escalating",
      },
      after: { findToolTimeout: "escalating" },
    },
    "found-tool": { always: { target: "ending-tool", actions: takeStep("end-tool") } },
    "ending-tool": {
      description: "The call's own processes are ended, and the turn goes on.",
      initial: "notifying",
      after: { rescueStep: "overdue" },
      states: {
        notifying: { always: { guard: "released", target: "ended" }, after: { notice: "signalling" } },
        signalling: {
          always: { guard: "released", target: "ended" },
          invoke: {
            id: "endTool",
            src: "endTool",
            input: ({ context: { run } }) => ({
              ...subjectOf(run),
              graceMs: Math.min(run.budgets.grace ?? Infinity, TOOL_GRACE_MS),
            }),
            onDone: "ended",
            onError: "ended",
          },
        },
        ended: {},
      },
    },
    escalating: {
      always: [
        { guard: and([not("rescueUnderWay"), "recovered"]), ...goOn },
        { guard: "mayInterrupt", target: "interrupting", actions: takeStep("interrupt") },
        ...giveUp,
      ],
    },
    interrupting: {
      description: "The turn has been interrupted, and the agent told what was seen.",
      after: { rescueStep: "overdue" },
    },
    overdue: {
      description: "The step's time is up. Any output that is waiting is read before the step is judged.",
      invoke: {
        id: "lastRead",
        src: "catchUp",
        input: ({ context }) => ({ runId: context.run.id }),
        onDone: "judging",
      },
    },
    judging: {
      always: [
        // Once the call has ended, the run's ordinary budgets apply to the model's answer.
        { guard: and([at("end-tool"), "released"]), ...goOn },
        { guard: at("end-tool"), target: "escalating" },
        ...giveUp,
      ],
    },
  },
});
