import { MachineName } from "../contract/chart.ts";
import { Refusal } from "../contract/refusal.ts";
import { chartOf } from "../inspect/chart.ts";
import { reportOf, runnableAgents } from "../scheduler/fleet.ts";
import { withAge } from "../scheduler/shared/hosts.ts";
import { statusOf } from "../status/status.ts";
import type { Command } from "./command.ts";

const MOST_ROWS = 10_000;

export const status: Command<"status"> = statusOf;

export const actors: Command<"actors"> = ({ trace, driver }) => ({ actors: trace.actors(driver) });

export const hosts: Command<"hosts"> = async (project) => {
  const own = withAge(reportOf(statusOf(project), runnableAgents(project)));
  return { hosts: [own, ...((await project.queues.fleet?.others()) ?? [])] };
};

export const journal: Command<"journal"> = ({ store }, { query }) => ({
  events: store.journal.read({ ...query, limit: Math.min(query.limit, MOST_ROWS) }),
});

export const chart: Command<"chart"> = (_, { params }) => {
  const name = MachineName.safeParse(params.name).data;
  if (!name) throw new Refusal(404, `No such machine. Expected one of: ${MachineName.options.join(", ")}.`, "name");
  return chartOf(name);
};

export const metrics: Command<"metrics"> = async ({ telemetry }) => ({
  body: await (await telemetry()).prometheus(),
  headers: { "content-type": "text/plain; version=0.0.4; charset=utf-8" },
});
