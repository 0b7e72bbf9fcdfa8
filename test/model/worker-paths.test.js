import { expect } from "vitest";
import { newRun } from "../../src/machines/worker/actions.ts";
import { activityOf } from "../../src/machines/worker/activity.ts";
import { needsLastSample } from "../../src/machines/worker/deadlines.ts";
import { currentSampling, isWorkingSilently } from "../../src/machines/worker/evidence.ts";
import { assignmentOf, order, output, remains, SPAWNED, says } from "./support/facts.js";
import { ends, testPaths, throws } from "./support/paths.js";

const BUDGETS = {
  ...{ firstToken: 1000, noProgress: 2000, thinking: 3000, tool: 4000, provider: 5000, blocked: 6000 },
  ...{ linger: 500, grace: 700, cost: 1 },
};

const prints =
  (...events) =>
  (snapshot, now) =>
    snapshot.matches({ live: { run: "stopping" } }) ? undefined : output(events, now);
const inState = (run, move) => (snapshot, now) =>
  snapshot.matches({ live: { run } }) ? move(snapshot, now) : undefined;

const ENDING = {
  spawned: SPAWNED,
  exit: { type: "exit" },
  diagnosed: ends("diagnose", []),
  terminated: ends("sigterm"),
  collected: ends("collect", remains(0)),
};

function scenario(budgets, moves, { request = {}, spec, saved, waits, view = () => null } = {}) {
  const assignment = assignmentOf(budgets, { ...request, watchdog: { tick: "1h", ...request.watchdog } });
  Object.assign(assignment.spec, spec);
  return {
    input: (time) => ({ ...assignment, time, saved: saved && { ...newRun(assignment.spec, time), ...saved } }),
    moves: { ...ENDING, ...moves },
    waits,
    view: ({ run, run: { state, kill, progress } }) =>
      kill ? [state, kill.ending?.outcome] : [state, activityOf(progress), progress.background, view(run)],
    holds,
  };
}

/** What a check's samples have shown, as far as the chart's guards depend on it. */
function sampled(run) {
  const sampling = currentSampling(run);
  return sampling && [sampling.verdict?.state ?? "begun", needsLastSample(run)];
}

function holds({ value, status, context: { run } }) {
  expect(run.end !== null).toBe(status === "done" && value !== "detached");
  if (run.end?.outcome === "succeeded" && run.dialect.like) expect(run.progress.result).toMatchObject({ fault: null });
  const watched = value.live?.run.watched;
  if (!watched) return;
  const activity = isWorkingSilently(run) ? "working" : activityOf(run.progress);
  expect(watched.progressing?.replace("background", "finishing") ?? null).toBe(activity);
  expect(run.state).toBe(activity ? "progressing" : "first-token");
}

testPaths("worker", {
  "each activity and its budget": scenario(BUDGETS, {
    noise: prints(says.noise),
    text: prints(says.text),
    thinking: prints(says.thinking),
    call: prints(says.call("a")),
    answer: prints(says.answer("a")),
    retry: prints(says.retry()),
    waiting: prints(says.waiting),
    result: prints(says.result()),
    background: prints({ type: "background", tasks: 1 }),
  }),
  "a new turn after a failed result": scenario(BUDGETS, {
    failure: prints(says.result("provider")),
    turn: prints(says.turn),
  }),
  "reasoning and total time": scenario(
    { thinking: 1000, wall: 2000 },
    { thinking: prints(says.thinking), result: prints(says.result()) },
  ),
  "each way to end": scenario(BUDGETS, {
    unspawnable: { type: "unspawnable", detail: "not found", exitCode: 127 },
    cancel: order("cancelled"),
    "rejected key": inState("watched", prints(says.retry("auth"))),
    overspend: inState("watched", prints(says.cost(2))),
    undiagnosed: throws("diagnose"),
    killed: ends("sigkill"),
  }),
  "warn mode": scenario(
    BUDGETS,
    { text: prints(says.text), "rejected key": prints(says.retry("auth")), result: prints(says.result()) },
    { request: { watchdog: { action: "warn" } } },
  ),
  "a silent check": scenario(
    { firstToken: 1000, noProgress: 1000, tool: 1500 },
    {
      line: prints({ type: "output", bytes: 1 }),
      busy: ends("counters", (_, now) => ({ cpuMs: now * 1000, ioBytes: 0, pidsHash: 1 })),
      idle: ends("counters", { cpuMs: 0, ioBytes: 0, pidsHash: 1 }),
      unreadable: throws("counters"),
      explained: ends("idleCause", "listening on port 3000"),
      unexplained: throws("idleCause"),
    },
    {
      spec: { role: "verify", dialect: { like: null } },
      waits: ["firstToken", "noProgress", "tool", "nextSample"],
      view: sampled,
    },
  ),
  "a check whose budget ends before its first sample": scenario(
    { firstToken: 50 },
    {},
    { spec: { role: "verify", dialect: { like: null } } },
  ),
  memory: scenario(
    { memory: 100 },
    { within: ends("memory", null), over: ends("memory", 200), unmeasured: throws("memory") },
  ),
  "left by an iteration that threw": scenario({}, { detach: { type: "detach" } }),
  "adopted while wedged": scenario(BUDGETS, {}, { saved: { state: "wedged" } }),
  "ticks, pane and workspace": scenario(
    { workflow: 5000 },
    { pane: { type: "pane", visibility: "fallback", cause: "no tmux" }, probed: ends("fingerprint", "same") },
    { request: { watchdog: { tick: "1s" }, spawn: { visibility: "visible" } }, waits: ["tick", "workflowProbe"] },
  ),
});
