import { untilAnswered } from "../../../client/retry.ts";
import { PLAIN } from "../../../contract/plain-command.ts";
import type { Task } from "../../../contract/task.ts";
import { nextStepOf } from "../../format/needs.ts";
import { describeNotice } from "../../format/notices.ts";
import { placeOf, waitsForPerson } from "../../format/task.ts";
import { attachmentOf, cancelIfKilled, starter } from "../attached.ts";
import { EXIT } from "../exit.ts";
import { followTask } from "../follow-task.ts";
import { connect } from "../invocation.ts";
import { LiveLine } from "../live-line.ts";
import { printJson } from "../terminal.ts";
import { warnIfPid1, warningsSoFar } from "../warnings.ts";
import { submit, type WorkCall } from "../work.ts";

export default async function run(call: WorkCall): Promise<number> {
  const isPlain = call.command !== undefined && !call.settings.agent;
  if (isPlain && process.env.UNWEDGE_TASK_ID && process.env.UNWEDGE_SUPERVISOR) {
    const { runsInsideTask, runInsideTask } = await import("../run-inside-task.ts");
    if (runsInsideTask(call)) return runInsideTask(call);
  }
  warnIfPid1();
  const { json } = call.options;
  const client = connect("always");
  const line = new LiveLine();
  const attached = isPlain ? attachmentOf(call) : undefined;
  const submitted = submit(client, call, { now: true, attached });
  let interrupts = 0;
  const cancel = () => {
    if (++interrupts > 1) process.exit(EXIT.interrupted);
    submitted.then((id) => untilAnswered(() => client.cancel(id))).catch(() => {});
  };
  process.on("SIGINT", cancel).on("SIGTERM", cancel);

  const id = await submitted;
  if (attached) cancelIfKilled(id);
  for (const warning of await warningsSoFar(client, id)) line.say(warning, "yellow");
  const task = await followTask(
    client,
    id,
    { as: json ? null : "bytes", narrate: !json, onLive: attached && starter(client, attached) },
    line,
  );
  if (json) printJson(task);
  else sumUp(task, line);
  return exitCodeOf(task);
}

/** Prints what the last run's closing line leaves out: the task's own ending, its warnings, and where its work is. */
function sumUp(task: Task, line: LiveLine): void {
  const { status, reason, detail, branch, landed, savedRefs, runs } = task;
  const last = runs.at(-1);
  if (status !== "succeeded" && task.endedAt && (reason === "verify" || reason !== last?.reason))
    line.say(`The task ended as ${status} (${reason}): ${detail}.`, status === "failed" ? "red" : "yellow");
  // A run's own warnings were shown as it ran.
  for (const notice of task.notices) if (notice.kind !== "of-run") line.say(describeNotice(notice), "yellow");
  if (branch) line.say(landed || task.pullRequest ? placeOf(task) : `Its branch is ${branch}.`);
  if (task.workFinished || waitsForPerson(task))
    for (const { problem, advice, commands } of nextStepOf(task))
      line.say(`${task.endedAt ? "" : `${problem} `}${advice} ${commands.join(" or ")}`);
  if (status !== "succeeded" && savedRefs.length > 0)
    line.say(`Uncommitted work is untouched, and also saved as ${savedRefs.at(-1)}.`);
  if (last?.outcome === "killed" && last.reason !== "cancelled")
    line.say(`For the diagnosis: unwedge explain ${last.id}`);
}

function exitCodeOf(task: Task): number {
  const { status, runs } = task;
  if (waitsForPerson(task)) return EXIT.failed;
  const last = runs.at(-1);
  if (status !== "failed") return status === "succeeded" ? 0 : EXIT.interrupted;
  if (last?.outcome === "killed") return EXIT.wedged;
  const ownCode = last?.reason === "spawn" || (last?.reason === "exit" && last.agent === PLAIN);
  return (ownCode && last?.exitCode) || EXIT.failed;
}
