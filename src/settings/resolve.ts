import type { Profile } from "../agents/profile.ts";
import { ADAPTERS, BUILT_IN_AGENTS } from "../agents/registry.ts";
import { Refusal } from "../contract/refusal.ts";
import { PLAIN } from "../contract/run.ts";
import type { Work } from "../contract/task.ts";
import type { Job } from "../machines/iteration/job.ts";
import type { Watchdog } from "../machines/worker/facts.ts";
import type { QueuedTask } from "../store/queue.ts";
import { nearest } from "../text/nearest.ts";
import { parseDuration, parsePeriod } from "../text/units.ts";
import { BUDGET_NAMES, BUDGETS, type BudgetName, type Budgets, FIRST_TOKEN_WITHOUT_DELTAS } from "./budgets.ts";
import type { Config } from "./config.ts";
import type { Settings } from "./schema.ts";

const STANDARD = Object.fromEntries(
  BUDGET_NAMES.map((name) => [name, BUDGETS[name].parse(BUDGETS[name].standard)]),
) as Budgets;
const STANDARD_WITHOUT_DELTAS = { ...STANDARD, firstToken: parsePeriod(FIRST_TOKEN_WITHOUT_DELTAS) };

/** The layers under a task's own settings. */
export interface Defaults {
  config: Config;
  /** The flags of `serve`. */
  serve: Settings;
  /** The loop that the task counts towards. */
  loop?: Work & { until?: string };
}

export interface Place {
  host: string;
  root: string;
  inMultiplexer: boolean;
  /** Whether tasks run side by side in a git repository, where they would tread on each other. */
  needsWorktree: boolean;
}

/** Decides every setting of a task: its own, then its loop's, then the flags of `serve`, `unwedge.yaml`, the default. */
export function resolveJob(
  { id, title, request }: QueuedTask,
  defaults: Defaults,
  place: Place,
): Omit<Job, "loop" | "leaseMs"> {
  const { config, serve, loop = {} } = defaults;
  const all = [request, loop, serve, config];
  // `run` does what it is told and no more: a project's checks, retries and worktrees are for its queue.
  const flow: Settings[] = request.now ? [request] : all;
  const primary = resolveProfile(request, defaults);
  const fallback = first(flow, (layer) => layer.fallback);
  const { budgets, watchdog, permissions } = request;
  const land = first(flow, (layer) => layer.land) ?? "keep";
  const isAgentWork = primary.name !== PLAIN || Boolean(defaults.loop && request.prompt);
  const apart = land === "merge" || (place.needsWorktree && isAgentWork && !request.now);
  const visibility =
    first(all, (layer) => layer.spawn?.visibility) ??
    ((request.inMultiplexer ?? place.inMultiplexer) ? "visible" : "headless");
  const pane = {
    kind: first(all, (layer) => layer.spawn?.pane) ?? "auto",
    keepFailed: first(all, (layer) => layer.spawn?.keepFailed) ?? false,
  };
  return {
    id,
    title,
    host: place.host,
    cwd: request.cwd ?? place.root,
    prompt: request.prompt ?? "",
    immediate: request.now ?? false,
    agents:
      fallback && fallback !== primary.name && primary.name !== PLAIN
        ? [primary, resolveProfile({ agent: fallback, budgets, watchdog, permissions }, defaults, "fallback")]
        : [primary],
    resume: request.resume,
    stepBudgets: resolveBudgets(all),
    watchdog: resolveWatchdog(all),
    prices: config.prices ?? {},
    pane: visibility === "visible" ? pane : null,
    verify: first(flow, (layer) => layer.verify),
    hooks: Object.assign({}, ...flow.map((layer) => layer.hooks).reverse()),
    retries: first(flow, (layer) => layer.retries) ?? 0,
    backoff: parseDuration(first(all, (layer) => layer.backoff) ?? "2s"),
    workspace: first(flow, (layer) => layer.workspace) ?? (apart ? "worktree" : "inplace"),
    land,
    planItem: request.planItem,
  };
}

export function resolveProfile(work: Work, { config, serve, loop = {} }: Defaults, field = "agent"): Profile {
  const name = agentOf(work, { config, serve, loop });
  const defined = Object.hasOwn(config.agents ?? {}, name) ? config.agents?.[name] : undefined;
  const like = defined?.like ?? BUILT_IN_AGENTS.find((known) => known === name) ?? null;
  if (name !== PLAIN && !like && !defined) throw unknownAgent(name, config, field);
  const layers: Settings[] = [work, loop, serve, defined ?? {}, config];
  // A model's name means nothing to another agent than the one that it was chosen for.
  const forThisAgent = layers.filter((layer) => layer === work || layer === defined || (layer.agent ?? name) === name);
  const dialect = {
    progress: first(layers, (layer) => layer.progress),
    ignore: first(layers, (layer) => layer.ignore),
  };
  return {
    name,
    dialect: { like, ...dialect, blocked: defined?.blocked },
    command: work.command ?? defined?.command,
    executable: work.executable ?? defined?.executable,
    args: [...(defined?.args ?? []), ...(work.args ?? [])],
    model: first(field === "fallback" ? [defined ?? {}] : forThisAgent, (layer: Settings) => layer.model),
    permissions: first(layers, (layer) => layer.permissions) ?? "edit",
    budgets: resolveBudgets(layers, like && !ADAPTERS[like].printsDeltas ? STANDARD_WITHOUT_DELTAS : STANDARD),
  };
}

/** A command is plain unless the task itself names an agent. A prompt alone goes to the default agent. */
export function agentOf(work: Work, { config, serve, loop }: Defaults): string {
  const name = work.agent ?? (work.command ? PLAIN : (loop?.agent ?? serve.agent ?? config.agent));
  if (name !== undefined && (name !== PLAIN || work.command)) return name;
  throw new Refusal(400, "Nothing to run: give an agent and a prompt, or a command.", "agent");
}

export function resolveBudgets(layers: Settings[], standard = STANDARD): Budgets {
  const given = layers.toReversed().flatMap((layer) => Object.entries(layer.budgets ?? {}));
  const budgets = { ...standard };
  for (const [name, value] of given as [BudgetName, string | number | undefined][]) {
    if (value !== undefined) budgets[name] = BUDGETS[name].parse(value);
  }
  return budgets;
}

export function resolveWatchdog(layers: Settings[]): Watchdog {
  return {
    tickMs: parsePeriod(first(layers, (layer) => layer.watchdog?.tick) ?? "30s"),
    action: first(layers, (layer) => layer.watchdog?.action) ?? "kill",
  };
}

export function agentNames(config: Config): string[] {
  return [...new Set([...BUILT_IN_AGENTS, ...Object.keys(config.agents ?? {})])];
}

function unknownAgent(name: string, config: Config, field: string): Refusal {
  const known = agentNames(config);
  const guess = nearest(name, known);
  const hint = guess ? `Did you mean "${guess}"?` : "Define it under `agents` in unwedge.yaml.";
  return new Refusal(400, `Unknown agent "${name}". ${hint} Known agents: ${known.join(", ")}.`, field);
}

function first<Layer, T>(layers: Layer[], pick: (layer: Layer) => T | undefined): T | undefined {
  return layers.map(pick).find((value) => value !== undefined);
}
