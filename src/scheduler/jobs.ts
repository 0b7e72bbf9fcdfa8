// A task's three shapes meet here: what was asked (a request), what is stored, and what its actor runs (a job).

import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { BUILT_IN_AGENTS } from "../agents/names.ts";
import type { Profile } from "../agents/profile.ts";
import { PLAIN } from "../contract/plain-command.ts";
import { Refusal } from "../contract/refusal.ts";
import type { Usage } from "../contract/run.ts";
import { zipUsage } from "../contract/usage.ts";
import type { LoopFacts } from "../machines/driver/facts.ts";
import type { Assignment } from "../machines/task/assignments.ts";
import { shellSpec } from "../machines/task/assignments.ts";
import type { Borrowed, Job, ResolvedJob, StoredRequest } from "../machines/task/job.ts";
import type { Lease } from "../machines/task/record.ts";
import type { RunFacts } from "../machines/worker/facts.ts";
import { gitRoot } from "../os/files.ts";
import type { Services } from "../project/services.ts";
import type { Env, TaskEnv } from "../secrets/environments.ts";
import { summaryFile } from "../secrets/environments.ts";
import { secretNamesOf } from "../secrets/missing.ts";
import { Secrets } from "../secrets/secrets.ts";
import type { Defaults, Place } from "../settings/resolve.ts";
import { agentOf, resolveBudgets, resolveJob, resolveWatchdog, taskDefaults } from "../settings/resolve.ts";
import { mergeLayers, resolveSettings } from "../settings/setting.ts";
import { LAYERED, SETTINGS } from "../settings/table/index.ts";
import type { QueuedTask } from "../store/queue.ts";
import type { TaskRecord } from "../store/task-record.ts";
import { oneLine, shellLine } from "../text/text.ts";
import { daemonConcurrency } from "./concurrency.ts";
import { dependenciesOf, withSummaries } from "./dependencies.ts";
import { withNotes } from "./notes.ts";

type JobServices = Pick<Services, "flags" | "config" | "store" | "environments" | "host" | "root" | "stateDir">;

interface NewTask {
  id: string;
  request: StoredRequest;
  env: TaskEnv;
  /** The text whose first line is the title. By default the prompt, or else the command. */
  subject?: string;
  priority?: number;
  loopId?: string;
  /** By default, those that hold now. */
  defaults?: Defaults;
  /** For a shared queue, whose tasks get the defaults of the host that claims them. */
  shared?: boolean;
}

/** The flags of `serve` and unwedge.yaml, as they are now. */
export function currentDefaults({ flags, config }: Pick<Services, "flags" | "config">): Defaults {
  return taskDefaults(flags, config.current);
}

/** The defaults for work that a person starts again: today's unwedge.yaml, and the flags of every daemon that had it. */
export function refreshedDefaults(
  services: Pick<Services, "flags" | "config">,
  earlier: Defaults | undefined,
): Defaults {
  const { config, serve } = currentDefaults(services);
  return { config, serve: mergeLayers(LAYERED, [serve, earlier?.serve ?? {}]), loop: earlier?.loop };
}

/** Makes a request into a task for a queue, or refuses one that could never run. */
export function queuedTask(services: JobServices, given: NewTask): QueuedTask {
  const { id, request, env, priority = 0, loopId = null, shared } = given;
  const { prompt, command, executable } = request;
  const defaults = given.defaults ?? currentDefaults(services);
  const agent = agentOf(request, defaults);
  if (agent !== PLAIN && !command && !prompt?.trim()) throw new Refusal(400, `${agent} needs a prompt.`, "prompt");
  const firstLine = (given.subject ?? prompt)
    ?.trimStart()
    .slice(0, 20_000)
    .split(/[\r\n]/, 1)[0];
  const secrets = new Secrets(services.environments.merge(env));
  const plain = { prompt: prompt ?? "", command: command ? shellLine(command) : null };
  const masked = { prompt: secrets.mask(plain.prompt), command: plain.command && secrets.mask(plain.command) };
  const shown = isDeepStrictEqual(plain, masked) ? request.shown : masked;
  const task: QueuedTask = {
    id,
    title: oneLine(secrets.mask(firstLine || shellLine(command ?? [agent]).slice(0, 20_000)), 120),
    agent,
    lanes: [agent],
    priority,
    createdAt: Date.now(),
    loopId,
    request: {
      ...request,
      agent,
      shown,
      secretNames: request.secretNames ?? secretNamesOf({ ...env.caller, ...env.extra }),
    },
  };
  if (shared) {
    // The host that claims it has settings of its own, which must not turn off a sandbox that is on here.
    const { sandbox } = resolveSettings(SETTINGS.task, [request, defaults.serve, defaults.config]);
    const confined = sandbox ? { ...task.request, sandbox } : task.request;
    return { ...task, request: confined, lanes: [sharedLane({ name: agent, command, executable })] };
  }
  const [, fallback] = previewJob(services, { ...task, defaults }).agents;
  return { ...task, defaults, lanes: fallback ? [agent, fallback.name] : [agent] };
}

/** A command that is given whole needs no agent installed, so any host may take it. */
export function sharedLane({ name, command, executable }: Pick<Profile, "name" | "command" | "executable">): string {
  return (command || executable) && BUILT_IN_AGENTS.some((known) => known === name) ? PLAIN : name;
}

/** The settings that a task would get if it were claimed now, outside any loop. */
export function previewJob(services: JobServices, task: QueuedTask): ResolvedJob {
  return resolveJob(task, task.defaults ?? currentDefaults(services), placeOf(services, task, null));
}

/** The job of a claimed task. Its settings are resolved the first time, and stored with the task from then on. */
export function claimedJob(services: JobServices, task: QueuedTask, lease: Lease, latest: LoopFacts | null): Job {
  const { store, environments, root, stateDir } = services;
  const { id, request } = task;
  const { prompt = "", undoes } = request;
  const loop = loopOf(task, latest);
  const settings = store.tasks.job(id) ?? resolveOnce(services, task, loop, latest);
  const secrets = environments.secretsOf(id);
  const shells = [settings.verify, settings.runsTests, ...Object.values(settings.hooks)].filter(
    (shell) => typeof shell === "string",
  );
  const resumed = request.resume ? store.runs.lastOfSession(request.resume) : undefined;
  const facts = store.tasks.get(id)?.facts;
  const dependencies = dependenciesOf(store, request);
  const listed = request.origin === "plan" || request.origin === "source";
  const toLand = settings.land !== "keep" && !request.now && request.origin !== "repeat";
  return {
    ...settings,
    // A person has asked for a revert, so only the check has a say.
    ...(undoes && { undoes, reviewer: undefined, approve: false, prove: false, protect: [], retries: 0 }),
    prompt: settings.agents[0].name === PLAIN ? prompt : withNotes(withSummaries(prompt, dependencies), store, task),
    asksForReport: !request.now && prompt !== "",
    dependencies,
    // Nobody waits for a task of `run` that is retried later, so it takes a slot like any other.
    immediate: settings.immediate && !facts?.round,
    attached: facts?.round ? undefined : request.attached,
    listed,
    checkSlots: settings.checkConcurrency ?? (settings.immediate ? Infinity : concurrencyNow(services, latest)),
    expectsChange: settings.agents[0].name !== PLAIN && (listed || toLand) && !settings.allowNoChange,
    root,
    summaryFile: summaryFile(stateDir, id),
    titles: Object.fromEntries(shells.map((shell) => [shell, secrets.mask(shell)])),
    resumedUsage: resumed && sessionUsageAfter(resumed),
    loop: loop && {
      id: loop.id,
      until: loop.request.until,
      repeats: loop.source.kind === "repeat",
      watchesChanges: loop.rules.idle !== null,
    },
    leaseMs: lease.durationMs,
    lends: loop?.leaseMs && !undoes ? { ownSlots: daemonConcurrency(services), leaseMs: loop.leaseMs } : undefined,
    ...(request.borrowed && borrowedJob(request.borrowed, root)),
  };
}

/** Its owner has made the prompt, and will judge and land the work. */
function borrowedJob(borrowed: Borrowed, root: string): Partial<Job> {
  return {
    ...borrowed.settings,
    ...{ verify: undefined, reviewer: undefined, approve: false, prove: false, protect: [], retries: 0 },
    ...{ workspace: "worktree", land: "keep", gitHooks: false, asksForReport: false, expectsChange: false },
    borrowed,
    cwd: join(root, borrowed.folder),
    loop: null,
  };
}

/** The totals of a run's session once that run is over. */
export function sessionUsageAfter({ progress, sessionUsage }: RunFacts): Usage {
  return zipUsage(progress.meter.session, sessionUsage, (now, before) => now ?? before);
}

/** The worker that runs a loop's source command. */
export function sourceWorker({ environments, host, root }: JobServices, loop: LoopFacts, id: string): Assignment {
  const layers = [loop.request, loop.defaults.serve, loop.defaults.config];
  const shell = loop.source.kind === "command" ? loop.source.command : "";
  const title = environments.secretsOf(loop.id).mask(shell);
  return {
    spec: {
      ...shellSpec(title, resolveBudgets(layers)),
      id,
      taskId: loop.id,
      role: "source",
      attempt: 1,
      host,
      cwd: loop.request.cwd ?? root,
      watchdog: resolveWatchdog(layers),
    },
    launch: {
      program: { shell },
      stdin: "",
      owner: loop.id,
      env: { UNWEDGE_PROJECT: root, UNWEDGE_CALLER: "owner" },
      pane: null,
      leaseMs: null,
    },
  };
}

export function inMultiplexer(env: Env): boolean {
  return Boolean(env.TMUX || env.HERDR_ENV);
}

/** The latest loop, if the task is one of its own, or if that loop is working through the whole queue. */
function loopOf({ loopId, request }: QueuedTask, latest: LoopFacts | null): LoopFacts | null {
  const takesQueue = latest?.source.kind === "queue" && !latest.ended && !request.now;
  return takesQueue || loopId === latest?.id ? latest : null;
}

function resolveOnce(services: JobServices, task: QueuedTask, loop: LoopFacts | null, latest: LoopFacts | null) {
  const defaults = { ...(task.defaults ?? currentDefaults(services)), loop: loop?.request ?? task.defaults?.loop };
  // The task's own request lacks the settings of a loop over the queue, and a retry must not lose its gates.
  if (loop?.source.kind === "queue") services.store.tasks.saveDefaults(task.id, defaults);
  const place = placeOf(services, task, latest);
  let job: ResolvedJob;
  try {
    job = resolveJob(task, defaults, place);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // Its agent is no longer in unwedge.yaml. Run as a plain command of that name, the task fails as it starts.
    const request = { ...task.request, agent: PLAIN, command: task.request.command ?? [task.agent] };
    job = resolveJob({ ...task, request }, defaults, place);
  }
  // The prompt is stored already, in the request.
  job = { ...job, prompt: "", target: job.target ?? task.request.branch ?? loop?.request.branch };
  services.store.tasks.saveJob(task.id, job);
  return job;
}

function concurrencyNow(services: JobServices, latest: LoopFacts | null): number {
  return (!latest?.ended && latest?.concurrency) || daemonConcurrency(services);
}

function placeOf(services: JobServices, task: QueuedTask, latest: LoopFacts | null): Place {
  const { host, root } = services;
  const needsWorktree = concurrencyNow(services, latest) > 1 && gitRoot(task.request.cwd ?? root) !== null;
  return { host, root, needsWorktree, inMultiplexer: inMultiplexer(process.env) };
}

/** The setting that keeps a task with the work that it left in the checkout, even if the concurrency has risen since. */
export function stayingInPlace({ facts }: TaskRecord): { workspace?: "inplace" } {
  return facts?.workspace && !facts.workspace.worktree ? { workspace: "inplace" } : {};
}
