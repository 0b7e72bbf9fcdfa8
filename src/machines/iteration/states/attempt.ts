import { runsWorker, tellDriver, withFacts } from "../actions.ts";
import { attemptOf } from "../assignments.ts";
import { iterationSetup } from "../setup.ts";

const worker = runsWorker(attemptOf, "attempted");

const countAttempt = iterationSetup.assign(({ context }) => {
  const { attempt, runId } = context.facts;
  if (context.adopted) return {};
  return withFacts(context, { attempt: attempt + 1, attemptRunId: runId, committed: false, finished: false });
});

/** The agent, or the plain command, at work. */
export const attempt = iterationSetup.createStateConfig({
  id: "task",
  meta: { phase: "task", resume: "task" },
  entry: [worker.entry, countAttempt],
  invoke: worker.invoke,
  on: {
    ...worker.on,
    answered: { actions: tellDriver(() => ({ type: "trial.passed" })) },
    spent: { actions: tellDriver(() => ({ type: "spent" })) },
  },
});
