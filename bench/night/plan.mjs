// What a seed's night holds, and how long it would take at best. All times are in milliseconds.

import { createHash } from "node:crypto";

const PHASES = 3;
const ITEMS_IN_PHASE = 8;

/** No healthy call is silent, thinks or runs an ordinary tool for longer than this at a time. */
export const LONGEST_PAUSE = 1500;
export const SLOW_TOOL = 15_000;
/** Mending a red check, or resolving a conflict. */
export const MENDING = 2000;
export const CHECK = 500;

/** It fails on a bug, on a conflict's markers, and on a part that is not finished. */
export const checkScript = (ms) => `echo ran >>"$OUT/checks"; sleep ${ms / 1000}
! grep -rqs -e BUG -e '^<<<<<<<' parts registry.txt && [ -z "$(grep -rLs '^done' parts)" ]
`;

/** Each of these strikes one item, once. */
const FAULTS = [
  ...["no-first-token", "stalled-stream", "endless-thinking", "endless-retries", "hung-tool", "prompt", "no-exit"],
  ...["loop", "slow-tool", "hollow", "red", "orphan", "limit", "outage", "stops-short", "guts-check"],
];

export function planNight(seed) {
  const random = generator(seed);
  const between = (least, most) => least + Math.floor(random() * (most - least + 1));
  const pause = () => between(300, LONGEST_PAUSE);
  const items = Array.from({ length: PHASES * ITEMS_IN_PHASE }, (_, index) => {
    const kinds = Array.from({ length: between(6, 12) }, () => ["text", "thinking", "tool"][between(0, 2)]);
    return {
      id: idOf(index),
      phase: Math.floor(index / ITEMS_IN_PHASE) + 1,
      firstToken: pause(),
      steps: kinds.map((kind) => ({ kind, ms: pause() })),
      faultAtStep: between(1, kinds.length - 1),
      // How long the provider is away, if this item's fault is a limit or an outage.
      awayMs: between(6000, 12_000),
    };
  });

  const free = new Set(items);
  const take = (fits = () => true) => {
    const fitting = [...free].filter(fits);
    const item = fitting[between(0, fitting.length - 1)];
    free.delete(item);
    return item;
  };
  const next = (item) => items[items.indexOf(item) + 1];
  const neighbours = () => {
    const first = take((item) => free.has(next(item)) && next(item).phase === item.phase);
    return [first, take((item) => item === next(first))];
  };
  for (const item of neighbours()) item.fault = "conflict";
  const [needed, needing] = neighbours();
  needing.needs = needed.id;
  // In an earlier phase, these would rightly hold back all the later ones.
  take(({ phase }) => phase === PHASES).fault = "impossible";
  take(({ phase }) => phase === PHASES).fault = "asks";
  for (const fault of FAULTS) take().fault = fault;
  const slow = items.find(({ fault }) => fault === "slow-tool");
  slow.steps[slow.faultAtStep] = { kind: "slow-tool", ms: SLOW_TOOL };
  return items;
}

/** Independent items with no fault, of which the first `red` that the seed draws never pass their check. */
export function planBusyNight(seed, count, red) {
  const random = generator(seed);
  const items = Array.from({ length: count }, (_, index) => {
    const ms = 3000 + Math.floor(random() * 11_000);
    const steps = Array(10).fill({ kind: "text", ms: (ms - 500) / 10 });
    return { id: idOf(index), phase: 1, firstToken: 500, steps, order: random() };
  });
  for (const item of items.toSorted((a, b) => a.order - b.order).slice(0, red)) item.fault = "always-red";
  return items;
}

const idOf = (index) => `T${String(index + 1).padStart(3, "0")}`;

export const isDoable = ({ fault }) => !["impossible", "asks", "always-red"].includes(fault);

export const titleOf = ({ id }) => `${id} Write parts/${id}.txt`;

/** One call that does the whole of an item. */
export function callMs({ firstToken, steps }) {
  return steps.reduce((sum, { ms }) => sum + ms, firstToken);
}

/**
 * The ideal schedule starts each item, in the plan's order, the moment that it may and a slot is free. It has no
 * overhead, checks each result once, gets a stuck call going again the moment that it sticks, meets no conflict, and
 * goes on the moment that the provider is back.
 */
export function idealMs(items, concurrency) {
  const waiting = new Set(items);
  const running = new Map();
  let now = 0;
  let awayUntil = 0;
  const mayStart = ({ phase, needs }) =>
    ![...waiting, ...running.keys()].some((other) => other.phase < phase || other.id === needs);
  for (;;) {
    for (const item of waiting) {
      if (running.size === concurrency || !mayStart(item)) continue;
      waiting.delete(item);
      running.set(item, { left: stepsOf(item), busyUntil: now });
    }
    const [item, run] = [...running].toSorted(([, a], [, b]) => a.busyUntil - b.busyUntil)[0] ?? [];
    if (!item) return now;
    now = run.busyUntil;
    const step = run.left.shift();
    if (step?.awayMs) awayUntil = Math.max(awayUntil, now + step.awayMs);
    if (step) run.busyUntil = Math.max(now, step.kind === "check" ? 0 : awayUntil) + step.ms;
    else running.delete(item);
  }
}

/** All that an item takes on the ideal schedule. */
function stepsOf({ fault, firstToken, steps, faultAtStep, awayMs }) {
  const [start, check] = [{ ms: firstToken }, { kind: "check", ms: CHECK }];
  if (fault === "impossible") return [start];
  const losesProvider = (index) => index === faultAtStep && (fault === "limit" || fault === "outage");
  const work = steps.map((step, index) => (losesProvider(index) ? { ...step, awayMs } : step));
  const mend = [start, { ms: MENDING }];
  const again = { hollow: [start], red: [check, ...mend], "guts-check": [check, ...mend], "stops-short": mend };
  return [start, ...work, ...(again[fault] ?? []), check];
}

/** Numbers from 0 up to 1 that depend on the seed alone. */
function generator(seed) {
  let drawn = 0;
  return () => createHash("sha256").update(`${seed} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
}
