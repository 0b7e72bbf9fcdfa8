import { resolve } from "node:path";
import type { LoopRequest } from "../contract/loop.ts";
import { Refusal } from "../contract/refusal.ts";
import type { LoopFacts, Source } from "../machines/loop/facts.ts";
import { orOff, parseCount, parseDollars, parsePeriod } from "../text/units.ts";
import type { Config } from "./config.ts";
import type { Settings } from "./schema.ts";

/** A task from a plan or a source comes once, so it gets retries unasked. A repeated prompt comes again anyway. */
const RETRIES_OF_A_LISTED_TASK = 2;

type Definition = Pick<LoopFacts, "request" | "source" | "rules" | "concurrency">;

/** Decides a loop from its request and the `loop` section of `unwedge.yaml`. */
export function resolveLoop(given: LoopFacts["request"], config: Config, serve: Settings, root: string): Definition {
  const { promptFile, plan, source: command, ...inherited } = config.loop ?? {};
  const request = { ...inherited, ...given };
  for (const key of ["budgets", "watchdog", "spawn", "hooks"] as const) {
    if (inherited[key]) Object.assign(request, { [key]: { ...inherited[key], ...given[key] } });
  }
  if (given.command) request.agent = given.agent;
  if (inherited.agent && request.agent !== inherited.agent) request.model = given.model;
  const source =
    sourceOf(given, given.cwd ?? root) ??
    sourceOf({ promptFile, plan, source: command }, root) ??
    (given.command ? { kind: "repeat" } : { kind: "queue" });
  if (source.kind === "plan" || source.kind === "command")
    request.retries ??= serve.retries ?? config.retries ?? RETRIES_OF_A_LISTED_TASK;
  const count = orOff(parseCount);
  const rules = {
    iterations: count(request.maxIterations ?? 50),
    timeMs: orOff(parsePeriod)(request.maxTime ?? "8h"),
    costUsd: orOff(parseDollars)(request.maxCost ?? "off"),
    failures: count(request.maxFailures ?? 3),
    // A listed task is taken once, so only a repeated one can go round without end.
    idle: source.kind === "repeat" || request.maxIdle !== undefined ? count(request.maxIdle ?? 3) : null,
  };
  return { request, source, rules, concurrency: request.concurrency ?? null };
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
