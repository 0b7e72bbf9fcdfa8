import type { Task } from "../../contract/task.ts";
import { addUsage, NO_USAGE } from "../../contract/usage.ts";
import { oneLine, plural } from "../../text/text.ts";
import { spendOf } from "./run.ts";

/**
 * What each model finished and spent. A task counts for the model of its last attempt.
 * @example ["claude-haiku-4-5: 9 tasks landed in 14 runs, 1.2M tokens, $3.10"]
 */
export function modelLines(tasks: Task[]): string[] {
  const runs = tasks.flatMap((task) => task.runs);
  const succeeded = tasks.filter(({ status }) => status === "succeeded");
  const verb = succeeded.every(({ commit }) => commit) ? "landed" : "succeeded";
  return [...new Set(runs.flatMap(({ model }) => model ?? []))].map((model) => {
    const own = runs.filter((run) => run.model === model);
    const finished = succeeded.filter((task) => task.runs.findLast(({ role }) => role === "task")?.model === model);
    const spend = spendOf(own.map(({ usage }) => usage).reduce(addUsage, NO_USAGE));
    const work = `${plural(finished.length, "task")} ${verb} in ${plural(own.length, "run")}`;
    return `${oneLine(model, 80)}: ${[work, spend].filter(Boolean).join(", ")}`;
  });
}
