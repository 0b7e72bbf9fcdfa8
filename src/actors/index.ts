import { fromPromise } from "xstate";
import type { TaskInput } from "../machines/task/effects.ts";
import type { DriverEffects } from "../project/driver.ts";
import type { Services } from "../project/services.ts";
import type { Queues } from "../scheduler/queues.ts";
import type { Takeovers } from "../scheduler/takeovers.ts";
import { cachedByDirectory, fingerprint } from "../workspace/fingerprint.ts";
import { feed } from "./driver/feed.ts";
import { housekeeper } from "./driver/housekeeping.ts";
import { close } from "./task/close.ts";
import { inspect } from "./task/inspect.ts";
import { catchUpWithTarget, merge } from "./task/merge.ts";
import { postMortem } from "./task/post-mortem.ts";
import { noteBefore, prepare } from "./task/prepare.ts";
import { publish } from "./task/pull-request/publish.ts";
import { watch } from "./task/pull-request/watch.ts";
import { closeReview, openReview } from "./task/review.ts";
import { ownPaths } from "./task/task-files.ts";
import { afterCheck, closeScratchCheckout, openScratchCheckout } from "./task/verify.ts";
import type { Panes } from "./worker/panes.ts";

export interface EffectDependencies extends Services {
  queues: Queues;
  takeovers: Takeovers;
}

/** The real effects of the three machines. */
export function realEffects(project: EffectDependencies, panes: Panes): DriverEffects {
  const { store, clock, runs, queues, takeovers, heartbeatFile } = project;
  const sharedFingerprint = cachedByDirectory((cwd) => fingerprint(cwd, ownPaths(project, cwd)));

  /** An effect of the iteration. It begins only once the state that invoked it has been saved. */
  const step = <Output>(
    effect: (project: EffectDependencies, task: TaskInput, signal: AbortSignal) => Promise<Output>,
  ) =>
    fromPromise<Output, TaskInput>(async ({ input, signal }) => {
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
    iteration: {
      prepare: step(prepare),
      noteBefore: step(noteBefore),
      inspect: step(inspect),
      catchUp: step(catchUpWithTarget),
      afterCheck: step(afterCheck),
      openBaseline: step(openScratchCheckout),
      closeBaseline: step(closeScratchCheckout),
      openReview: step(openReview),
      closeReview: step(closeReview),
      merge: step(merge),
      publish: step(publish),
      watch: step(watch),
      postMortem: step(postMortem),
      takeover: step((_, { job }, signal) => takeovers.ended(job.id, signal)),
      close: step(close),
      settle: step((_, task) => queues.settle(task)),
      release: step((_, task) => queues.release(task)),
      renew: step((_, task) => queues.renew(task)),
    },
    loop: {
      claim: fromPromise(({ input }) => queues.claim(input)),
      feed: fromPromise(({ input }) => feed(project, input)),
    },
    hasNews: (runId, moment) => runs.hasNews(runId, moment),
    writeHeartbeat: (beat) => heartbeatFile.write(beat),
    housekeep: housekeeper(project, queues.fleet),
    toSystemTime: (reading) => clock.toSystem(reading),
  };
}
