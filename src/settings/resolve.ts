import { BUILT_IN_AGENTS } from "../agents/names.ts";
import type { Profile } from "../agents/profile.ts";
import { ADAPTERS } from "../agents/registry.ts";
import { PLAIN } from "../contract/plain-command.ts";
import { Refusal } from "../contract/refusal.ts";
import type { Work } from "../contract/task.ts";
import type { ResolvedJob, StoredRequest } from "../machines/task/job.ts";
import type { Watchdog } from "../machines/worker/facts.ts";
import { nearest } from "../text/nearest.ts";
import { type Budgets, FIRST_TOKEN_WITHOUT_DELTAS } from "./budgets.ts";
import type { Config, ServeSettings } from "./config.ts";
import { CONFIG_FILE } from "./config-file.ts";
import { resolveLanding } from "./landing.ts";
import type { Settings } from "./schema.ts";
import { mergeLayers, type Resolved, resolveSettings } from "./setting.ts";
import { LAYERED, SETTINGS } from "./table/index.ts";

const RESCUES_IN_A_LOOP = 2;

/** The layers under a task's own settings. */
export interface Defaults {
  config: Config;
  /** The flags of `serve`. */
  serve: Settings;
  /** The loop that the task counts towards. */
  loop?: Work & { until?: string };
}

/** The facts about the daemon and its host that some defaults depend on. */
export interface Place {
  host: string;
  root: string;
  inMultiplexer: boolean;
  /** Whether tasks run side by side in a git repository, and so each needs a checkout of its own. */
  needsWorktree: boolean;
}

/** Keeps only what `resolveJob` and `resolveLoop` read. The result is safe to store: it has no queue URL or webhook. */
export function taskDefaults(serveFlags: ServeSettings, config: Config): Defaults {
  const { agents, prices } = SETTINGS.file;
  const read = { ...LAYERED, agents, prices, loop: { rows: { ...LAYERED, ...SETTINGS.loop } } };
  return { config: mergeLayers(read, [config]), serve: mergeLayers(LAYERED, [serveFlags]) };
}

/** Decides the settings that a daemon reads as it starts: from the flags of `serve`, `unwedge.yaml`, or the default. */
export function resolveDaemon(serveFlags: ServeSettings, config: Config): Resolved<typeof SETTINGS.daemon> {
  return resolveSettings(SETTINGS.daemon, [serveFlags, config]);
}

/** Decides every setting of a task: its own, then its loop's, then the flags of `serve`, `unwedge.yaml`, the default. */
export function resolveJob(
  task: { id: string; title: string; request: StoredRequest },
  defaults: Defaults,
  place: Place,
): ResolvedJob {
  const { id, title, request } = task;
  const { config, serve, loop = {} } = defaults;
  const layers = [request, loop, serve, config];
  const { agent: _agent, watchdog: _watchdog, spawn, ...general } = resolveSettings(SETTINGS.task, layers);
  const primary = resolveProfile(request, defaults);
  // A revert starts at once, as `run` does, but keeps the settings of the task that it takes back.
  const isRun = request.now && !request.undoes;
  const queuedLayers = isRun ? layersOfRun(request, layers, primary.name !== PLAIN) : layers;
  const { fallback, review, ...queued } = resolveSettings(SETTINGS.queued, queuedLayers);
  const { land, workspace } = resolveLanding(queuedLayers);
  const verify = allOf([queued.verify ?? [], request.planItem?.verify ?? []].flat());
  const isAgentWork = primary.name !== PLAIN || Boolean(defaults.loop && request.prompt);
  const { visibility, pane: kind, ...paneOptions } = spawn;
  const isVisible = visibility ? visibility === "visible" : (request.inMultiplexer ?? place.inMultiplexer);
  // The fallback agent shares the task's limits, but not what is meant for the first agent, such as its model.
  const { budgets, watchdog, permissions, ask, rescues } = request;
  const where = workspace ?? (place.needsWorktree && isAgentWork && !request.now ? "worktree" : "inplace");
  // A change to the settings takes effect as it lands, and could turn the sandbox off or name a command to run outside.
  const guardsSettings = general.sandbox && where === "worktree" && land === "merge";
  return {
    ...general,
    ...queued,
    land,
    verify,
    runsTests: queued.verify,
    checksOnlyChanges: isRun && !request.verify,
    protect: guardsSettings ? [...queued.protect, `/${CONFIG_FILE}`] : queued.protect,
    id,
    title,
    host: place.host,
    cwd: request.cwd ?? place.root,
    prompt: request.prompt ?? "",
    immediate: request.now ?? false,
    agents:
      fallback && fallback !== primary.name && primary.name !== PLAIN
        ? [
            primary,
            resolveProfile({ agent: fallback, budgets, watchdog, permissions, ask, rescues }, defaults, "fallback"),
          ]
        : [primary],
    // Nobody is asked on a reviewer's behalf, and it is never given more than an agent needs to read and edit.
    reviewer: review
      ? resolveProfile({ agent: review, budgets, watchdog, permissions: "edit", ask: "off" }, defaults, "review")
      : undefined,
    resume: request.resume,
    stepBudgets: resolveBudgets(layers),
    watchdog: resolveWatchdog(layers),
    prices: config.prices ?? {},
    pane: isVisible ? { kind, ...paneOptions } : null,
    workspace: where,
    planItem: request.planItem,
  };
}

/** One command that passes if all do. Each has a shell of its own, so that its `cd` or `exit` ends with it. */
function allOf(commands: string[]): string | undefined {
  if (commands.length < 2) return commands[0];
  // A comment or a here-document would swallow a bracket on its last line.
  return commands.map((command) => (/[#\n]/.test(command) ? `( ${command}\n)` : `( ${command} )`)).join(" && ");
}

/**
 * `run` ignores the project's retries, reviews and worktrees, which are meant for its queue. But an agent is held to the
 * project's check and protected paths, and a workspace needs its setup and commit rules.
 */
function layersOfRun(request: Settings, layers: Settings[], isAgent: boolean): Settings[] {
  const { verify, protect, gitHooks, signoff, setupWhen, hooks } = resolveSettings(SETTINGS.queued, layers.slice(1));
  const hasWorkspace = resolveLanding([request]).workspace === "worktree";
  return [
    request,
    isAgent ? { verify, protect } : {},
    hasWorkspace ? { gitHooks, signoff, setupWhen, hooks: { setup: hooks.setup } } : {},
  ];
}

/** Decides how one agent is run. `field` is the key that named the agent: "agent", "fallback" or "review". */
export function resolveProfile(work: Work, defaults: Defaults, field = "agent"): Profile {
  const { config, serve, loop = {} } = defaults;
  const name = agentOf(work, { config, serve, loop });
  const defined = Object.hasOwn(config.agents ?? {}, name) ? config.agents?.[name] : undefined;
  const like = defined?.like ?? BUILT_IN_AGENTS.find((known) => known === name) ?? null;
  if (name !== PLAIN && !like && !defined) throw unknownAgent(name, config, field);
  const layers: Settings[] = [work, loop, serve, defined ?? {}, config];
  // An agent that prints only whole messages is silent for longer while healthy, so its default budget is longer.
  if (like && !ADAPTERS[like].printsDeltas) layers.push({ budgets: { firstToken: FIRST_TOKEN_WITHOUT_DELTAS } });
  const { progress, ignore, ...settings } = resolveSettings(SETTINGS.agent, layers);
  // A model is taken only from a layer that is about this agent, since its name means nothing to another.
  const agentIn = (layer: Settings) => layer.agent ?? (layer === loop ? (serve.agent ?? config.agent) : undefined);
  const modelLayers: Settings[] =
    field !== "agent"
      ? [defined ?? {}]
      : layers.filter((layer) => layer === work || layer === defined || (agentIn(layer) ?? name) === name);
  return {
    ...settings,
    name,
    rescues: settings.rescues ?? (defaults.loop ? RESCUES_IN_A_LOOP : 0),
    dialect: { like, progress, ignore, blocked: defined?.blocked },
    command: work.command ?? defined?.command,
    executable: work.executable ?? defined?.executable,
    args: [...(defined?.args ?? []), ...(work.args ?? [])],
    model: modelLayers.find((layer) => layer.model !== undefined)?.model,
    escalate: modelLayers.find((layer) => layer.escalate !== undefined)?.escalate,
  };
}

/** Names the agent for `work`. A command counts as no agent (`PLAIN`) unless `work` itself names one. */
export function agentOf(work: Work, { config, serve, loop }: Defaults): string {
  const name = work.agent ?? (work.command ? PLAIN : (loop?.agent ?? serve.agent ?? config.agent));
  if (name !== undefined && (name !== PLAIN || work.command)) return name;
  throw new Refusal(400, "Nothing to run: give an agent and a prompt, or a command.", "agent");
}

export function resolveBudgets(layers: Settings[]): Budgets {
  return resolveSettings({ budgets: SETTINGS.agent.budgets }, layers).budgets;
}

export function resolveWatchdog(layers: Settings[]): Watchdog {
  const { tick, ...others } = resolveSettings({ watchdog: SETTINGS.task.watchdog }, layers).watchdog;
  return { tickMs: tick, ...others };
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

export function refuseProofWithoutCheck({ prove, verify }: Pick<Settings, "prove" | "verify">): void {
  if (prove && !verify) throw new Refusal(400, "--prove needs a command that runs the tests. Give --verify.", "prove");
}
