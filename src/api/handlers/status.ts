import { MachineName } from "../../contract/chart.ts";
import { Refusal } from "../../contract/refusal.ts";
import { chartOf } from "../../inspect/chart.ts";
import type { Handlers } from "../handler.ts";
import type { Service } from "../service.ts";

const MAX_ROWS = 10_000;

export function statusHandlers(service: Service) {
  return {
    status: () => service.status(),
    actors: () => ({ actors: service.actors() }),
    hosts: async () => ({ hosts: await service.hosts() }),
    journal: ({ query }) => ({ events: service.journal.read({ ...query, limit: Math.min(query.limit, MAX_ROWS) }) }),
    chart({ params }) {
      const name = MachineName.safeParse(params.name).data;
      if (!name) throw new Refusal(404, `No such machine. Expected one of: ${MachineName.options.join(", ")}.`, "name");
      return chartOf(name);
    },
    metrics: async () => ({
      body: await service.metrics(),
      headers: { "content-type": "text/plain; version=0.0.4; charset=utf-8" },
    }),
  } satisfies Partial<Handlers>;
}
