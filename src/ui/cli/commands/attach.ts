import { once } from "node:events";
import { Connection } from "../../../client/connection.ts";
import { untilAnswered } from "../../../client/retry.ts";
import { findProject } from "../../../os/project.ts";
import { RunFiles } from "../../../os/run-files.ts";
import { followTask } from "../follow-task.ts";
import type { Invocation } from "../invocation.ts";
import { say } from "../terminal.ts";

/** The viewer of a pane is this too, given its state folder, since a pane has neither our directory nor environment. */
export default async function attach({
  argument = "",
  options,
}: Invocation<{ inPane?: string; keepFailed?: boolean }>): Promise<undefined> {
  const { inPane: stateDir, keepFailed } = options;
  const { client } = stateDir
    ? new Connection({ root: "/", stateDir }, "never")
    : new Connection(findProject(), "first");
  if (stateDir && !keepFailed) leaveOnceOver(new RunFiles(stateDir, argument));
  // An Enter that is typed while the run goes on must not close the pane later.
  if (keepFailed) process.stdin.resume();
  const ask = <T>(call: () => Promise<T>) => (stateDir ? untilAnswered(call) : call());
  const { taskId, runId } = await ask(() => client.lookUp(argument));
  const { title, runs } = await ask(() => client.task(taskId));
  const from = runId ?? runs.at(-1)?.id;
  say(`${title} (${from ?? taskId}, read-only${stateDir ? "" : "; Ctrl-C detaches"})`, "bold");
  const task = await followTask(client, taskId, { as: "text", from, only: runId !== null, narrate: true });
  const run = task.runs.find(({ id }) => id === runId);
  if (!keepFailed || run?.outcome === "succeeded" || run?.reason === "cancelled") return;
  say("Enter closes this pane.");
  await once(process.stdin, "data");
}

/** A pane must not outlive its run just because no daemon is there to say that the run is over. */
function leaveOnceOver(files: RunFiles): void {
  let seen = 0;
  setInterval(() => files.size("exit") > 0 && ++seen > 3 && process.exit(0), 1000).unref();
}
