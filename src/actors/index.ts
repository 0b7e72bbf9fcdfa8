import { fromCallback, fromPromise } from "xstate";
import { findObstacle } from "../landing/obstacles.ts";
import { keepAwake } from "../os/keep-awake.ts";
import type { DriverEffects } from "../project/driver.ts";
import { cachedByDirectory, fingerprint } from "../workspace/fingerprint.ts";
import type { EffectDependencies } from "./dependencies.ts";
import { feed } from "./driver/feed.ts";
import { housekeeper } from "./driver/housekeeping.ts";
import { build, land, look } from "./merge-queue.ts";
import { makeSpare, returnSpare } from "./spare.ts";
import { close } from "./task/close.ts";
import { collect } from "./task/collect.ts";
import { loanActor, pushWork } from "./task/loan.ts";
import { postMortem } from "./task/post-mortem.ts";
import { noteBefore, prepare } from "./task/prepare.ts";
import { publish } from "./task/pull-request/publish.ts";
import { watch } from "./task/pull-request/watch.ts";
import { submissionOf } from "./task/submission.ts";
import { ownPaths } from "./task/task-files.ts";
import { closeTrial, openTrial } from "./task/trial.ts";
import type { Panes } from "./worker/panes.ts";

/** The real effects of the machines. */
export function realEffects(project: EffectDependencies, panes: Panes): DriverEffects {
  const { store, clock, runs, queues, takeovers, heartbeatFile } = project;
  const sharedFingerprint = cachedByDirectory((cwd) => fingerprint(cwd, ownPaths(project, cwd)));

  /** An effect of a task, the merge queue or a spare workspace. It begins only once the state that invoked it has been saved. */
  const step = <Input, Output>(
    effect: (project: EffectDependencies, task: Input, signal: AbortSignal) => Promise<Output>,
  ) =>
    fromPromise<Output, Input>(async ({ input, signal }) => {
      // Lets the machines finish with the event, after which the recorder has queued its writes.
      await null;
      store.db.flush();
      return effect(project, input, signal);
    });

  return {
    worker: {
      ...runs.actors,
      pane: panes.actor,
      fingerprint: fromPromise(({ input }) => sharedFingerprint(input.cwd, input.maxAgeMs)),
    },
    task: {
      pushWork: step(pushWork),
      loan: loanActor(project),
      prepare: step(prepare),
      noteBefore: step(noteBefore),
      collect: step(collect),
      openTrial: step(openTrial),
      closeTrial: step(closeTrial),
      findObstacle: step((_, task) => findObstacle(submissionOf(project, task))),
      publish: step(publish),
      watch: step(watch),
      postMortem: step(postMortem),
      takeover: step((_, { job }, signal) => takeovers.ended(job.id, signal)),
      close: step(close),
      settle: step((_, task) => queues.settle(task)),
      release: step((_, task) => queues.release(task)),
      renew: step((_, task) => queues.renew(task)),
    },
    mergeQueue: { look: step(look), build: step(build), land: step(land) },
    spare: { makeSpare: step(makeSpare), returnSpare: step(returnSpare) },
    driver: {
      deliverCancellations: fromPromise(() => queues.cancellations.deliver()),
      claim: fromPromise(({ input }) => queues.claim(input)),
      feed: fromPromise(({ input }) => feed(project, input)),
      keepAwake: fromCallback(() => {
        const hold = new AbortController();
        // A loop has said at its start if this cannot work.
        keepAwake(hold.signal).catch(() => {});
        return () => hold.abort();
      }),
    },
    hasNews: (runId, moment) => runs.hasNews(runId, moment),
    writeHeartbeat: (beat) => heartbeatFile.write(beat),
    housekeep: housekeeper(project, queues.fleet),
    toSystemTime: (reading) => clock.toSystem(reading),
  };
}
