import { resolve } from "node:path";
import type { LoopRequest } from "../contract/loop.ts";
import { Refusal } from "../contract/refusal.ts";
import type { LoopFacts, Source, StopRules } from "../machines/driver/facts.ts";
import type { StoredRequest } from "../machines/task/job.ts";
import { gitRoot } from "../os/files.ts";
import { instantOf, type Moment } from "../text/time-of-day.ts";
import { isoTime } from "../text/units.ts";
import type { Config } from "./config.ts";
import { defaultsForListedWork } from "./landing.ts";
import type { Settings } from "./schema.ts";
import { mergeLayers, resolveSettings } from "./setting.ts";
import { LAYERED, SETTINGS } from "./table/index.ts";

/** The default for a task from a plan or a source, which is queued only once. A repeated prompt needs no retries. */
const RETRIES_OF_A_LISTED_TASK = 2;

type Definition = Pick<LoopFacts, "request" | "source" | "rules" | "concurrency" | "keepAwake" | "startAt">;

/** When and where a loop is asked for, which its times of day are read against. */
export interface Now {
  epoch: number;
  zone?: string;
}

/** Decides a loop from its request and the `loop` section of `unwedge.yaml`. */
export function resolveLoop(
  given: LoopFacts["request"],
  config: Config,
  serve: Settings,
  root: string,
  now: Now,
): Definition {
  const { promptFile, plan, source: command, ...inherited } = config.loop ?? {};
  const request = { ...given, ...mergeLayers({ ...LAYERED, ...SETTINGS.loop }, [given, inherited]) };
  // A command does not inherit the section's agent, and another agent does not inherit its model.
  if (given.command) request.agent = given.agent;
  if (inherited.agent && request.agent !== inherited.agent)
    Object.assign(request, { model: given.model, escalate: given.escalate });
  const source =
    sourceOf(given, given.cwd ?? root) ??
    sourceOf({ promptFile, plan, source: command }, root) ??
    (given.command ? { kind: "repeat" } : { kind: "queue" });
  if (source.kind === "plan" || source.kind === "command") {
    request.retries ??= serve.retries ?? config.retries ?? RETRIES_OF_A_LISTED_TASK;
    if (gitRoot(given.cwd ?? root)) Object.assign(request, defaultsForListedWork([request, serve, config]));
  }
  const settings = resolveSettings(SETTINGS.loop, [request]);
  if (given.poll !== undefined && source.kind !== "command")
    throw new Refusal(400, "--poll says how often to ask --source for tasks. Give that too.", "poll");
  const pollMs = source.kind === "command" ? settings.poll : undefined;
  const { startAt, stopAt } = scheduleOf(settings, now);
  const rules = {
    // Only a repeated prompt has no end of its own, so other loops get these two rules only if they ask.
    iterations: source.kind === "repeat" || request.maxIterations !== undefined ? settings.maxIterations : null,
    idle: source.kind === "repeat" || request.maxIdle !== undefined ? settings.maxIdle : null,
    // A loop that polls is meant to go on, and one with a stop time has an end already.
    timeMs: (pollMs || stopAt) && request.maxTime === undefined ? null : settings.maxTime,
    stopAt,
    reserve: settings.reserve ?? null,
    costUsd: settings.maxCost,
    failures: settings.maxFailures,
    needsCommonCause: source.kind === "plan" && request.maxFailures === undefined,
  };
  return {
    request,
    source: pollMs && source.kind === "command" ? { ...source, pollMs } : source,
    rules,
    startAt,
    keepAwake: resolveSettings(SETTINGS.task, [request, serve, config]).keepAwake,
    concurrency: settings.concurrency ?? null,
  };
}

/** A stop is the first such time after the start. A start that has passed means now. */
function scheduleOf(given: { startAt?: Moment; stopAt?: Moment }, { epoch, zone }: Now) {
  const read = (moment: Moment, after: number) => {
    try {
      return instantOf(moment, after, zone);
    } catch {
      throw new Refusal(400, `The time zone "${zone}" is not known. Set TZ to a name such as Europe/Berlin.`);
    }
  };
  const start = Math.max(epoch, given.startAt ? read(given.startAt, epoch) : epoch);
  const stopAt = given.stopAt && read(given.stopAt, start);
  if (stopAt !== undefined && stopAt <= start) {
    const problem = start > epoch ? "is not after --start-at" : "has passed";
    throw new Refusal(400, `--stop-at ${problem}: it was read as ${isoTime(stopAt)}. Give a later time.`, "stopAt");
  }
  return { startAt: start > epoch ? start : undefined, stopAt };
}

/** A stop time that has passed is dropped when its loop is resumed, and the limit that it replaced holds again. */
export function rulesOnResume({ rules, request, source }: LoopFacts, now: number): StopRules {
  if (!rules.stopAt || rules.stopAt > now) return rules;
  const usual = "pollMs" in source ? null : resolveSettings(SETTINGS.loop, [request]).maxTime;
  return { ...rules, stopAt: undefined, timeMs: rules.timeMs ?? usual };
}

/** The part of a loop's request that each of its tasks gets: all but the settings of the loop as a whole. */
export function workOfLoop(request: LoopFacts["request"]): StoredRequest {
  return Object.fromEntries(Object.entries(request).filter(([key]) => !Object.hasOwn(SETTINGS.loop, key)));
}

function sourceOf({ prompt, promptFile, plan, source }: Omit<LoopRequest, "caller">, cwd: string): Source | undefined {
  if ([promptFile, plan, source].filter(Boolean).length > 1 || (prompt && promptFile)) {
    throw new Refusal(
      400,
      "A loop takes its work from one place: a prompt, --prompt-file, --plan or --source.",
      "source",
    );
  }
  if (plan) return { kind: "plan", file: resolve(cwd, plan) };
  if (source) return { kind: "command", command: source };
  if (promptFile) return { kind: "repeat", file: resolve(cwd, promptFile) };
  return prompt ? { kind: "repeat" } : undefined;
}
