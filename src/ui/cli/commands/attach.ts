import { once } from "node:events";
import { Connection } from "../../../client/connection.ts";
import { untilAnswered } from "../../../client/retry.ts";
import { RunFiles } from "../../../os/run-files.ts";
import { followTask } from "../follow-task.ts";
import { connection, type Invocation } from "../invocation.ts";
import { say } from "../terminal.ts";

/** Follows a task's output. Panes run this too, with `inPane` naming the state folder, which they cannot find. */
export default async function attach({
  argument = "",
  options,
}: Invocation<{ inPane?: string; keepFailed?: boolean }>): Promise<undefined> {
  const { inPane: stateDir, keepFailed } = options;
  const { client } = stateDir ? new Connection({ root: "/", stateDir }, "never") : connection();
  if (stateDir && !keepFailed) exitAfterRun(new RunFiles(stateDir, argument));
  // Discard input during the run, so that an early Enter does not close the pane when the run ends.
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

/** Exits a few seconds after the run's exit file appears, so that a pane closes even when no daemon is running. */
function exitAfterRun(files: RunFiles): void {
  let seen = 0;
  setInterval(() => files.size("exit") > 0 && ++seen > 3 && process.exit(0), 1000).unref();
}
