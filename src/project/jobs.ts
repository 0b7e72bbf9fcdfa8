import type { TaskEnv } from "../actors/environments.ts";
import { Secrets } from "../actors/secrets.ts";
import { BUILT_IN_AGENTS } from "../agents/registry.ts";
import { Refusal } from "../contract/refusal.ts";
import { PLAIN } from "../contract/run.ts";
import { zipUsage } from "../contract/usage.ts";
import type { Lease } from "../machines/iteration/facts.ts";
import type { Job, StoredRequest } from "../machines/iteration/job.ts";
import { type Assignment, shellSpec } from "../machines/iteration/steps.ts";
import type { LoopFacts } from "../machines/loop/facts.ts";
import { gitRoot } from "../os/files.ts";
import { agentOf, type Defaults, resolveBudgets, resolveJob, resolveWatchdog } from "../settings/resolve.ts";
import type { QueuedTask } from "../store/queue.ts";
import { oneLine, shellLine } from "../text/text.ts";
import type { Parts } from "./parts.ts";

/** Turns requests into tasks, and claimed tasks into jobs, by the settings that hold at the time. */
export class Jobs {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Refuses a request that could never run. */
  newTask(
    id: string,
    request: StoredRequest,
    given: TaskEnv,
    { priority = 0, loopId = null as string | null, shared = false },
  ): QueuedTask {
    const { prompt, command, executable, planItem } = request;
    const agent = agentOf(request, this.#defaults(null));
    if (agent !== PLAIN && !command && !prompt?.trim()) throw new Refusal(400, `${agent} needs a prompt.`, "prompt");
    const subject = planItem?.text ?? (prompt?.trim() || shellLine(command ?? [agent]));
    const title = oneLine(new Secrets(this.#parts.environments.merge(given)).mask(subject.slice(0, 20_000)), 120);
    const task: QueuedTask = {
      id,
      title,
      agent,
      lanes: [agent],
      priority,
      createdAt: Date.now(),
      loopId,
      request: { ...request, agent },
    };
    // Another host may know an agent that this one does not, and a command that is given whole needs none installed.
    if (shared)
      return {
        ...task,
        lanes: [(command || executable) && BUILT_IN_AGENTS.some((name) => name === agent) ? PLAIN : agent],
      };
    const [, fallback] = this.#resolve(task, null).agents;
    return fallback ? { ...task, lanes: [agent, fallback.name] } : task;
  }

  jobOf(task: QueuedTask, lease: Lease, latest: LoopFacts | null): Job {
    const current = latest && !latest.ended ? latest : null;
    const counts = current && (task.loopId === current.id || (current.source.kind === "queue" && !task.request.now));
    const loop = counts ? current : null;
    const resumed = task.request.resume ? this.#parts.store.runs.lastOfSession(task.request.resume) : undefined;
    const job = this.#resolve(task, loop, current?.concurrency);
    const shells = [job.verify, ...Object.values(job.hooks)].filter((shell) => shell !== undefined);
    return {
      ...job,
      titles: Object.fromEntries(shells.map((shell) => [shell, this.#masked(shell, task.id)])),
      resumedUsage: resumed && zipUsage(resumed.progress.meter.session, resumed.sessionUsage, (now, old) => now ?? old),
      loop: loop && {
        until: loop.request.until,
        repeats: loop.source.kind === "repeat",
        watchesChanges: loop.rules.idle !== null,
      },
      leaseMs: lease.durationMs,
    };
  }

  /** For a task whose agent has been taken out of `unwedge.yaml` since it was queued. It fails as it starts. */
  orphanedJob(task: QueuedTask, lease: Lease, latest: LoopFacts | null): Job {
    const request = {
      ...task.request,
      agent: PLAIN,
      fallback: undefined,
      command: task.request.command ?? [task.agent],
    };
    return this.jobOf({ ...task, request }, lease, latest);
  }

  readonly sourceWorker = (loop: LoopFacts, id: string): Assignment => {
    const { flags, config, host, root } = this.#parts;
    const layers = [loop.request, flags, config.current];
    const shell = loop.source.kind === "command" ? loop.source.command : "";
    const place = { id, taskId: loop.id, attempt: 1, host, cwd: loop.request.cwd ?? root };
    return {
      spec: {
        ...shellSpec(this.#masked(shell, loop.id), resolveBudgets(layers)),
        ...place,
        role: "source",
        watchdog: resolveWatchdog(layers),
      },
      launch: { program: { shell }, stdin: "", owner: loop.id, env: {}, pane: null, leaseMs: null },
    };
  };

  #resolve(task: QueuedTask, loop: LoopFacts | null, loopConcurrency?: number | null) {
    const { flags, config, host, root } = this.#parts;
    const concurrency = loopConcurrency ?? flags.concurrency ?? config.current.concurrency ?? 1;
    const needsWorktree = concurrency > 1 && gitRoot(task.request.cwd ?? root) !== null;
    return resolveJob(task, this.#defaults(loop), {
      host,
      root,
      needsWorktree,
      inMultiplexer: inMultiplexer(process.env),
    });
  }

  #masked(text: string, owner: string): string {
    return new Secrets(this.#parts.environments.of(owner)).mask(text);
  }

  #defaults(loop: LoopFacts | null): Defaults {
    return { config: this.#parts.config.current, serve: this.#parts.flags, loop: loop?.request };
  }
}

export function inMultiplexer(env: Record<string, string | undefined>): boolean {
  return Boolean(env.TMUX || env.HERDR_ENV);
}
