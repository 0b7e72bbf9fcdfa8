import { expect } from "vitest";
import { newRun } from "../../src/machines/worker/actions.ts";
import { activityOf } from "../../src/machines/worker/activity.ts";
import { needsLastSample } from "../../src/machines/worker/deadlines.ts";
import { deliveriesOf } from "../../src/machines/worker/deliveries.ts";
import { currentSampling, isWorkingSilently } from "../../src/machines/worker/evidence.ts";
import { assignmentOf, order, output, remains, SPAWNED, says } from "./support/facts.js";
import { agent, asked, liveSpec } from "./support/live.js";
import { ends, testPaths, throws, when } from "./support/paths.js";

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
  "read at the end of a step": ends("lastRead"),
  diagnosed: ends("diagnose", []),
  terminated: ends("sigterm"),
  collected: ends("collect", remains(0)),
};

function scenario(budgets, moves, { request = {}, spec, saved, waits, view = () => null } = {}) {
  const assignment = assignmentOf(budgets, { ...request, watchdog: { tick: "1h", ...request.watchdog } });
  Object.assign(assignment.spec, spec);
  return {
    input: (time) => ({
      ...assignment,
      time,
      saved: saved && { ...newRun(assignment.spec, time, assignment.launch), ...saved },
    }),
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

/** A run of claude as a live session. */
function live(budgets, moves, options = {}) {
  return scenario(budgets, moves, {
    ...options,
    spec: liveSpec,
    view: (run) => [channelView(run), rescueView(run), options.view?.(run)],
  });
}

function channelView({ channel, progress }) {
  if (!channel) return null;
  const { conversation, held, asked, closedMs } = channel;
  return [
    conversation.phase,
    conversation.outbox.length,
    held.length,
    asked.length,
    closedMs !== null,
    progress.awaiting,
  ];
}

function rescueView({ rescues }) {
  return rescues.map(({ how, released, freed, underWay }) => [how, released, freed, underWay]);
}

const speaks = (move) => (snapshot, now) => {
  const events = snapshot.context.run.channel && move(snapshot.context.run.channel.conversation);
  return events ? prints(...events)(snapshot, now) : undefined;
};
const inTurn = (...events) => speaks(({ phase }) => phase === "running" && events);
const tells = (interrupt) =>
  when(({ run }) => !deliveriesOf(run).mine, { type: "tell", id: "mine", text: "Hi.", interrupt });
const sets = (change) => (snapshot) => ({ type: "budgets", budgets: { ...snapshot.context.run.budgets, ...change } });
const TOOL_FOUND = ends("findTool", { count: 1, sleeping: false });
const rescueAt = (how, more) => ({
  state: "wedged",
  rescues: [{ at: 0, budget: "tool", how, detail: "", savedMs: 0, call: null, freed: false, underWay: true, ...more }],
});

function holdsOfChannel(snapshot) {
  const { value, status, context } = snapshot;
  const { channel, kill, rescues, mostRescues, end } = context.run;
  if (status !== "active") return void (end && expect(channel).toBeNull());
  const canHear = channel !== null && channel.closedMs === null && !kill && !value.live.run.stopping;
  expect(snapshot.can({ type: "tell", id: "other", text: "", interrupt: false })).toBe(canHear);
  if (channel?.asked.length) expect(context.run.diagnosis?.budget).not.toBe("blocked");
  expect(channel?.unwritten.some(({ line }) => line.includes('"allow"')) ?? false).toBe(false);
  expect(rescues.length).toBeLessThanOrEqual(mostRescues);
  if (rescues.some(({ underWay }) => underWay))
    expect(value.live.run).toSatisfy((run) => run === "spawning" || run.rescuing || run.stopping);
  for (const { budget } of rescues) expect(["wall", "cost", "tokens", "memory", "output"]).not.toContain(budget);
  expect(context.run.diagnosis?.budget).not.toBe("idleTool");
}

function holds(snapshot) {
  const {
    value,
    status,
    context: { run },
  } = snapshot;
  holdsOfChannel(snapshot);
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
  "output that waits as a budget runs out": scenario(BUDGETS, {
    started: inState("spawning", (_, now) => ({ type: "started", origin: now, at: now })),
    unread: { type: "unread" },
    text: prints(says.text),
    read: ends("catchUp"),
    cancel: order("cancelled"),
  }),
  "output that cannot be read": scenario(
    { firstToken: 1000, wall: 5000 },
    { lost: when(({ run }) => run.budgets.firstToken, { type: "outputLost", cause: "its files were deleted" }) },
    { view: ({ budgets }) => budgets.firstToken },
  ),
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
  "new budgets": scenario(
    { firstToken: 1000, memory: 100, workflow: 5000 },
    { longer: sets({ firstToken: 2000 }), within: ends("memory", null) },
    { waits: ["firstToken", "memoryProbe"] },
  ),
  "a live session's messages": live(BUDGETS, {
    tell: tells(false),
    interrupt: tells(true),
    wrote: { type: "wrote", bytes: 1e9 },
    "found with stdin closed": { ...SPAWNED, stdinClosed: true },
    cancel: inState("spawning", () => order("cancelled")),
    begins: speaks(agent.beginsTurn),
    result: inTurn(says.result()),
    ends: speaks(agent.endsTurn),
  }),
  "a request for a person": live(
    { blocked: 1000 },
    {
      begins: speaks(agent.beginsTurn),
      asks: inTurn(asked("a")),
      withdraws: inTurn({ type: "answered", id: "a" }),
      answer: { type: "answer", requestId: "a", answer: { kind: "text", text: "allow" } },
    },
    { request: { ask: "3s" } },
  ),
  "a stuck call in a live session": live(
    { tool: 4000 },
    {
      begins: speaks(agent.beginsTurn),
      call: when(({ run }) => run.progress.tools.length === 0, inTurn(says.call("a"))),
      "call ends": inTurn(says.answer("a")),
      stops: speaks((conversation) => conversation.phase === "interrupting" && agent.endsTurn(conversation)),
      found: TOOL_FOUND,
      "no processes": ends("findTool", { count: 0, sleeping: false }),
      signalled: ends("endTool"),
    },
    { request: { rescues: 1 }, waits: ["tool", "findToolTimeout", "notice", "rescueStep"] },
  ),
  "each way out of a one-shot run's rescue": scenario(
    { tool: 4000, wall: 6000, cost: 1 },
    {
      call: when(({ run }) => !run.progress.last, prints(says.call("a"))),
      "call ends": inState("rescuing", prints(says.answer("a"))),
      failure: inState("rescuing", prints(says.result("provider"))),
      "rejected key": inState("rescuing", prints(says.retry("auth"))),
      overspend: inState("rescuing", prints(says.cost(2))),
      cancel: inState("rescuing", () => order("cancelled")),
      "same budgets": inState("rescuing", sets({})),
      found: TOOL_FOUND,
      "not found": throws("findTool"),
      "not signalled": throws("endTool"),
    },
    { request: { rescues: 1 }, waits: ["tool", "wall", "notice"], view: rescueView },
  ),
  "an idle tool": live(
    { idleTool: 400 },
    {
      begins: speaks(agent.beginsTurn),
      call: when(({ run }) => !run.progress.last, inTurn(says.call("a"))),
      idle: ends("counters", { cpuMs: 0, ioBytes: 0, pidsHash: 1 }),
      explained: ends("idleCause", null),
      found: TOOL_FOUND,
      sleeps: ends("findTool", { count: 1, sleeping: true }),
    },
    {
      request: { rescues: 1 },
      waits: ["nextSample", "rescueStep"],
      view: (run) =>
        run.rescues.length > 0 || run.idleSparedMs > 0 ? "tried" : Math.min(run.sampling?.sampledMs ?? 0, 600),
    },
  ),
  "an idle tool of a one-shot run, that goes on": scenario(
    {},
    {},
    { request: { rescues: 1 }, saved: { ...rescueAt("end-tool"), state: "progressing" } },
  ),
  "adopted during an interrupt": scenario({}, {}, { request: { rescues: 1 }, saved: rescueAt("interrupt") }),
  "left by an iteration that threw": scenario({}, { detach: { type: "detach" } }),
  "adopted while wedged": scenario(BUDGETS, {}, { saved: { state: "wedged" } }),
  "ticks, pane and workspace": scenario(
    { workflow: 5000 },
    { pane: { type: "pane", visibility: "fallback", cause: "no tmux" }, probed: ends("fingerprint", "same") },
    { request: { watchdog: { tick: "1s" }, spawn: { visibility: "visible" } }, waits: ["tick", "workflowProbe"] },
  ),
});
