import type { Host, Status } from "../../contract/status.ts";

/** What needs a person. */
export function troublesOf(
  { degraded, halted, lastLoop, workers, failedHooks, approvals }: Status,
  hosts: Host[],
): string[] {
  return [
    ...degraded.map((trouble) => `degraded: ${trouble}`),
    ...(halted ? [`the loop halted (${lastLoop?.stopped})`] : []),
    ...workers
      .filter((run) => run.state === "wedged" && run.deadline?.budget !== "grace")
      .map(({ id }) => `run ${id} is wedged`),
    ...workers.filter((run) => run.attention === "blocked").map(({ id }) => `run ${id} waits for a person`),
    ...approvals.map((id) => `task ${id} waits for approval`),
    ...failedHooks.map(({ taskId }) => `a hook of task ${taskId} failed`),
    ...hosts.filter(({ state }) => state === "unknown").map(({ name }) => `host ${name} is silent`),
  ];
}
