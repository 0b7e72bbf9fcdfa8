import { assertEvent } from "xstate";
import { hear } from "../../agents/live/conversation.ts";
import { answerCommand } from "../../contract/requests.ts";
import type { Entry } from "../../contract/row.ts";
import { ids, save, saveAndAct } from "./actions.ts";
import { gotReceipt, requestsOf, withStep } from "./channel.ts";
import type { OutputBatch } from "./effects.ts";
import type { RunFacts } from "./facts.ts";
import { usageOf } from "./meter.ts";
import { observe } from "./progress.ts";
import { followRescue, rescueRow } from "./rescue.ts";
import { type WorkerReport, workerSetup } from "./setup.ts";

/** Folds one read of output into the run, passes on what follows from it, and raises `observed`. */
export const takeOutput = workerSetup.enqueueActions(({ context, event, enqueue }) => {
  assertEvent(event, "output");
  const before = context.run;
  const { run, rows } = afterReading(before, event.reading);
  const { progress, channel } = run;
  enqueue.assign({ run });
  // Other progress is saved at the next tick, since a new daemon can read it again.
  if (channel?.bytes !== before.channel?.bytes) enqueue(saveAndAct);
  else if (run.rescues !== before.rescues || gotReceipt(before.channel, channel) || newRequests(before, run).length > 0)
    enqueue(save);
  for (const row of rows) enqueue({ type: "record", params: row });
  const report = (news: WorkerReport) => context.parent && enqueue.sendTo(context.parent, news);
  if (progress.last && !before.progress.last) report({ type: "answered" });
  if (progress.meter !== before.progress.meter) report({ type: "spent", usage: usageOf(run) });
  if (progress.windows && progress.windows !== before.progress.windows)
    report({ type: "windows", agent: run.agent, windows: progress.windows });
  enqueue.raise({ type: "observed" });
});

/** The run once this output has been read, and the journal's rows for it. */
function afterReading(before: RunFacts, reading: OutputBatch): { run: RunFacts; rows: Entry[] } {
  const step = before.channel && hear(before.channel.conversation, reading.events);
  const events = step ? [...reading.events, ...step.events] : reading.events;
  const { progress, calls } = observe(before.progress, { ...reading, events });
  const channel = before.channel && step && withStep(before.channel, step, reading.ms);
  const warnings = reading.warnings?.length ? [...new Set([...before.warnings, ...reading.warnings])] : before.warnings;
  const run = followRescue({ ...before, progress, channel, warnings, cursor: reading.cursor }, events, reading.ms);

  const rows: Entry[] = reading.replayed ? [] : calls.map((call) => ({ event: "tool", ...ids(run), ...call }));
  const requests = newRequests(before, run);
  for (const request of requests)
    rows.push({
      event: "blocked",
      ...ids(run),
      detail: request.text,
      request,
      toAnswer: answerCommand(run.id, request),
    });
  if (progress.blocked && !before.progress.blocked && requests.length === 0 && !reading.replayed)
    rows.push({ event: "blocked", ...ids(run), detail: progress.blocked.prompt });
  const rescue = run.rescues.at(-1);
  // A rescue that was over has turned out to have worked.
  if (rescue?.freed && !rescue.underWay && !before.rescues.at(-1)?.freed) rows.push(rescueRow(run, rescue));
  return { run, rows };
}

function newRequests(before: RunFacts, after: RunFacts) {
  return requestsOf(after).filter(({ id }) => !before.channel?.asked.some((known) => known.id === id));
}
