import { caller } from "../../../client/caller.ts";
import { untilAnswered } from "../../../client/retry.ts";
import { subscribe } from "../../../client/subscribe.ts";
import type { LoopRequest } from "../../../contract/loop.ts";
import type { Row } from "../../../contract/row.ts";
import type { Status } from "../../../contract/status.ts";
import { formatDuration } from "../../../text/units.ts";
import { scheduleLines, windowLines } from "../../format/clock.ts";
import { rescueSentence } from "../../format/live.ts";
import { durationOf, liveLine, sentenceOf, spendOf } from "../../format/run.ts";
import { isInterrupted } from "../../format/status.ts";
import { nameOf } from "../../format/task.ts";
import { EXIT } from "../exit.ts";
import { connection, type Invocation } from "../invocation.ts";
import { LiveLine, RECONNECTING } from "../live-line.ts";
import { rehearseNight } from "../rehearse-night.ts";
import { reportLines } from "../report.ts";
import { showOutput } from "../show-output.ts";
import { print, printJson } from "../terminal.ts";
import { warnIfPid1 } from "../warnings.ts";
import { readPrompt, warnIfSilent } from "../work.ts";

export default async function loop(
  call: Invocation<{ json?: boolean; output?: boolean; detach?: boolean }, LoopRequest>,
): Promise<number> {
  const { argument, command, settings, options } = call;
  const { client, transport } = connection("always");
  const line = new LiveLine();
  warnIfPid1();
  warnIfSilent(call);
  const prompt =
    settings.promptFile === "-" ? { prompt: await readPrompt("-"), promptFile: undefined } : { prompt: argument };
  await rehearseNight({ ...settings, ...prompt, command });
  const [before] = (await client.journal({ last: true, limit: 1 })).events;
  const started = client.startLoop({ ...settings, ...prompt, command, caller: caller() });

  let interrupts = 0;
  const stop = (now: boolean) => started.then(() => untilAnswered(() => client.stopLoop({ now }))).catch(() => {});
  process.on("SIGTERM", () => stop(true));
  process.on("SIGINT", () => {
    if (++interrupts > 2) process.exit(EXIT.interrupted);
    line.say(interrupts === 1 ? "Finishing the current iteration. Ctrl-C again cancels it." : "Cancelling.", "yellow");
    void stop(interrupts > 1);
  });

  const { id, order } = await started;
  if (order && !options.json) line.say(`The plan has ${order}.`);
  let status = await untilAnswered(client.status);
  for (const text of scheduleLines(status.lastLoop, Date.now())) line.say(text);
  if (status.lastLoop?.reserve) for (const text of windowLines(status, Date.now())) line.say(text);
  if (status.intake === "paused")
    line.say("The queue is paused, and the loop waits. `unwedge resume` starts it.", "yellow");
  if (options.detach) {
    // What the daemon found wrong at the start must still be heard.
    for (const row of (await client.journal({ after: before?.seq, event: "warning" })).events) narrate(row, line, id);
    if (options.json) printJson(await started);
    else
      line.say(
        "The daemon has the loop. `unwedge status` shows how it goes, `unwedge report` sums it up, and `unwedge stop` ends it.",
      );
    return 0;
  }
  const streams: Promise<void>[] = [];
  const tell = async (row: Row) => {
    narrate(row, line, id);
    if (!options.output || row.event !== "transition" || row.from !== null) return;
    const run = await untilAnswered(() => client.run(row.runId));
    if (run.role === "source") return;
    if (status.concurrency === 1) return showOutput(client, run, line, { as: "text", follow: true });
    // Tasks run side by side, so each line says whose it is.
    streams.push(showOutput(client, run, line, { as: "text", follow: true, label: run.taskId }).catch(() => {}));
  };
  let told = Promise.resolve();
  for await (const update of subscribe(transport, { after: before?.seq ?? 0, status: true })) {
    if (update.type === "snapshot" || update.type === "status") status = update.status;
    // A daemon that this command had to restart is dormant: it claims no task until it is woken.
    if (update.type !== "event" && update.type !== "disconnected" && isInterrupted(status))
      status = await client.wake().catch(() => status);
    const row = update.type === "event" ? update.event : undefined;
    if (row && (!options.json || row.event === "warning")) told = told.then(() => tell(row)).catch(() => {});
    if (row?.event === "loop-ended" && row.loop.id === id) break;
    if (status.loopOwner && status.lastLoop?.id === id && status.lastLoop.stopped) break;
    if (!options.json) line.set(update.type === "disconnected" ? RECONNECTING : statusLine(status));
  }
  await told;
  await Promise.all(streams);
  line.set("");

  const report = await untilAnswered(client.report);
  const { stopped, iterations, usage } = report.loop ?? {};
  if (options.json) printJson({ stopped, iterations, usage });
  else print("", ...reportLines(report, await untilAnswered(client.status)));
  return stopped === "done" ? 0 : EXIT.failed;
}

/** Says what a row of the journal means, if it matters to whoever watches the loop. */
function narrate(row: Row, line: LiveLine, loopId: string): void {
  if (row.event === "task" && row.status === "running") line.say(`Task ${row.taskId}: ${row.title}`, "bold");
  if (row.event === "task" && row.status === "succeeded") line.say(`Task ${row.taskId} succeeded.`, "green");
  if (row.event === "task" && row.status === "cancelled") line.say(`Task ${row.taskId} was cancelled.`, "yellow");
  else if (row.event === "task" && row.reason)
    line.say(`Task ${row.taskId} ${row.status} (${row.reason}): ${row.detail}`, "red");
  if (row.event === "approval") line.say(`Task ${row.taskId} waits for your approval.`, "yellow");
  if (row.event === "question") line.say(`Task ${row.taskId} waits for your answer: ${row.question}`, "yellow");
  if (row.event === "pull-request") line.say(row.needs ?? `Task ${row.taskId} waits for the checks of ${row.url}`);
  if (row.event === "parked")
    line.say(`${row.agent} is parked until ${new Date(row.until).toLocaleString()}: ${row.detail}`, "yellow");
  if (row.event === "warning" || row.event === "blocked") line.say(row.detail, "yellow");
  if (row.event === "blocked" && row.toAnswer) line.say(`To answer: ${row.toAnswer}`, "yellow");
  if (row.event === "rescue") line.say(rescueSentence(row), "yellow");
  if (row.event === "run-ended") {
    const { run } = row;
    const whose = run.taskId === loopId && run.role === "setup" ? "A spare workspace" : `Task ${run.taskId}`;
    for (const warning of run.warnings) line.say(warning, "yellow");
    if (run.outcome === "succeeded" && run.role !== "source" && run.role !== "task")
      line.say(`${whose}: ${nameOf(run).toLowerCase()} passed in ${formatDuration(durationOf(run, 0))}.`);
    // A check that the merge queue stopped is no news.
    if (run.outcome !== "succeeded" && !(run.role !== "task" && run.reason === "cancelled"))
      line.say(`${whose}: ${nameOf(run).toLowerCase()}, run ${run.id}. ${sentenceOf(run, 0)}`, "yellow");
  }
}

function statusLine({ loop, workers, usage }: Status): string {
  const [only, ...more] = workers;
  const work = only && (more.length > 0 ? `${workers.length} running` : liveLine(only, Date.now()));
  return [`iteration ${loop.iteration} · phase ${loop.phase}`, work, spendOf(usage)].filter(Boolean).join(" · ");
}
