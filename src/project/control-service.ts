import { isDeepStrictEqual } from "node:util";
import { cleanWorktrees } from "../actors/workspace/worktree.ts";
import type { ControlService } from "../api/service.ts";
import { Refusal } from "../contract/refusal.ts";
import { NO_USAGE } from "../contract/usage.ts";
import { loopNow } from "../machines/loop/context.ts";
import type { LoopFacts } from "../machines/loop/facts.ts";
import { summarise } from "../machines/loop/rules.ts";
import { resolveLoop } from "../settings/loop.ts";
import { resolveProfile } from "../settings/resolve.ts";
import { candidatesOf } from "./feed.ts";
import { inMultiplexer } from "./jobs.ts";
import { newId, type Parts } from "./parts.ts";
import type { Driver } from "./status.ts";
import type { Takeovers } from "./takeovers.ts";
import { refuseIfStopping, withEnvironment } from "./task-service.ts";
import type { Views } from "./views.ts";

const REPORTED_TASKS = 1000;

export function controlService(
  parts: Parts,
  { driver, views, holds }: { driver: Driver; views: Views; holds: Takeovers },
): ControlService {
  const { store, config, flags, root, stateDir, environments } = parts;
  const latestLoop = () => loopNow(driver.getSnapshot().context);

  /** What a loop had queued goes with it. A task that never ran is forgotten, so that its id can be taken again. */
  function retire({ id: loopId }: { id: string }): void {
    const left = store.tasks.list({ loopId, status: "queued", limit: -1 });
    if (left.length === 0) return;
    store.db.commit(() => {
      for (const { id, facts } of left) {
        if (facts?.attempt) store.tasks.move(id, "cancelled", null);
        else store.tasks.remove(id);
      }
    });
    for (const { id } of left) environments.forget(id);
  }

  store.journal.subscribe((row) => {
    if (row.event === "loop-ended" && row.loop.stopped === "done")
      setImmediate(() => store.db.failure || retire(row.loop));
  });

  return {
    async startLoop({ caller, ...given }) {
      refuseIfStopping(driver, true);
      const request = { ...given, cwd: caller?.cwd, inMultiplexer: caller && inMultiplexer(caller.env) };
      const loop = newLoop(resolveLoop(request, await config.refresh(), flags, root));
      const { kind } = loop.source;
      // Faults that would show in the first iteration are refused now, while the user is looking.
      if (kind === "repeat" || kind === "plan") resolveProfile(loop.request, { config: config.current, serve: flags });
      if (kind === "repeat" || kind === "plan") await candidatesOf(parts, loop, null);

      const earlier = latestLoop();
      if (earlier && !earlier.ended) {
        const same = (facts: LoopFacts) => JSON.parse(JSON.stringify({ ...facts.request, inMultiplexer: undefined }));
        if (!isDeepStrictEqual(same(earlier), same(loop))) throw anotherLoop();
        driver.send({ type: "queued" });
        return summarise(earlier);
      }
      if (earlier) retire(earlier);
      await withEnvironment(parts, loop.id, { caller: caller?.env }, async () => {
        store.db.commit();
        driver.send({ type: "loop.start", loop });
        if (latestLoop()?.id !== loop.id) throw anotherLoop();
      });
      await environments.sync(loop.id);
      return summarise(loop);
    },

    stopLoop: (now) => driver.send({ type: "loop.stop", now }),

    report() {
      const loop = latestLoop();
      const ofLoop = loop && loop.source.kind !== "queue" ? loop.id : undefined;
      const records = store.tasks.list({ loopId: ofLoop, limit: loop ? REPORTED_TASKS : 50 });
      const since = loop && !ofLoop ? loop.startedAt : 0;
      const tasks = records.filter(({ endedAt }) => (endedAt ?? since) >= since).map(views.task);
      return { loop: loop && summarise(loop), tasks: tasks.reverse() };
    },

    wake: () => driver.send({ type: "queued" }),

    pause() {
      driver.send({ type: "pause" });
      store.db.commit();
    },

    async resume({ caller }) {
      const loop = latestLoop();
      const revives = loop?.ended && loop.stop?.stopped !== "done" && !driver.getSnapshot().context.paused;
      if (revives) environments.keep(loop.id, { caller: caller?.env });
      driver.send({ type: "resume" });
      store.db.commit();
      if (revives) await environments.sync(loop.id);
    },

    stop: (mode) => driver.send(mode === "leave" ? { type: "leave" } : { type: "drain", now: mode === "now" }),

    async clean() {
      const held = await holds.taskIds();
      const busy = [...store.tasks.unendedIds(), ...held].map((id) => store.tasks.get(id));
      // A task that is making its worktree has not recorded it yet.
      if (busy.some((task) => task?.status === "running" && !task.facts?.workspace)) {
        throw new Refusal(409, "A task is just starting. Try again in a moment.");
      }
      const inUse = new Set(busy.map((task) => task?.facts?.workspace?.worktree?.path));
      return cleanWorktrees(root, stateDir, (path) => inUse.has(path));
    },
  };
}

function anotherLoop(): Refusal {
  return new Refusal(409, "Another loop is at work in this project. Wait for it, or end it with `unwedge stop`.");
}

function newLoop(definition: ReturnType<typeof resolveLoop>): LoopFacts {
  return {
    ...definition,
    id: newId(),
    startedAt: Date.now(),
    elapsedMs: 0,
    iterations: 0,
    usage: NO_USAGE,
    resumed: { iterations: 0, elapsedMs: 0, costUsd: 0, times: 0 },
    failuresInRow: 0,
    idleInRow: 0,
    failed: 0,
    open: [],
    note: null,
    stop: null,
    ended: false,
  };
}
