// What the iteration's states share in invoking their effects and workers.

import type { AnyActorRef } from "xstate";
import type { RunFacts } from "../worker/facts.ts";
import { runEndedRow } from "../worker/present.ts";
import * as act from "./actions.ts";
import type { IterationContext } from "./setup.ts";
import { type Assignment, shellOf } from "./steps.ts";

type Args = { context: IterationContext };

export const task = ({ context }: Args) => context;
export const verifier = ({ job, facts }: IterationContext) => shellOf(job, facts, "verify", job.verify ?? "");

/** Every process of an iteration is a worker, so nothing runs unwatched. */
export const worker = (assignment: (context: IterationContext) => Assignment, next: string) =>
  ({
    id: "worker",
    src: "worker",
    input: ({ context, self }: Args & { self: AnyActorRef }) => ({
      ...act.workerInput(context, assignment(context)),
      parent: self,
    }),
    onDone: {
      target: next,
      actions: [
        { type: "record", params: ({ event }: { event: { output: RunFacts } }) => runEndedRow(event.output) },
        { type: "takeRun", params: ({ event }: { event: { output: RunFacts } }) => event.output },
      ],
    },
  }) as const;

export const stoppable = { stop: { actions: act.stopWorker } };
