import { fromPromise } from "xstate";
import type { Panes } from "../../actors/pane/panes.ts";
import { cachedByDirectory, fingerprint } from "../../actors/workspace/fingerprint.ts";
import type { TaskInput } from "../../machines/iteration/effects.ts";
import type { DriverEffects } from "../driver.ts";
import { housekeeper } from "../housekeeping.ts";
import type { Queues } from "../queues.ts";
import type { Services } from "../services.ts";
import type { Takeovers } from "../takeovers.ts";
import { close } from "./close.ts";
import { feed } from "./feed.ts";
import { inspect } from "./inspect.ts";
import { catchUpWithTarget, merge } from "./merge.ts";
import { postMortem } from "./post-mortem.ts";
import { noteBefore, prepare } from "./prepare.ts";
import { publish } from "./pull-request/publish.ts";
import { watch } from "./pull-request/watch.ts";
import { closeReview, openReview } from "./review.ts";
import { ownPaths } from "./task-files.ts";
import { afterCheck, closeScratchCheckout, openScratchCheckout } from "./verify.ts";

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
