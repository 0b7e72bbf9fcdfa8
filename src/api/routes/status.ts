import * as z from "zod";
import { ActorView, Chart, MachineName } from "../../contract/chart.ts";
import { Refusal } from "../../contract/refusal.ts";
import { time } from "../../contract/run.ts";
import { Host, Status } from "../../contract/status.ts";
import { chartOf } from "../../inspect/chart.ts";
import { count, flag, type Router } from "../router.ts";
import { JSON_TYPE, send } from "../send.ts";
import type { Service } from "../service.ts";

export function statusRoutes(router: Router, service: Service): void {
  router.add({ method: "get", path: "/status", summary: "A snapshot of the live actors.", reply: Status }, () =>
    service.status(),
  );

  router.add(
    {
      method: "get",
      path: "/actors",
      summary: "The supervision tree, with each actor's states and timers.",
      reply: z.object({ actors: z.array(ActorView) }),
    },
    () => ({ actors: service.actors() }),
  );

  router.add(
    {
      method: "get",
      path: "/hosts",
      summary: "Every host on the queue, as it last reported.",
      reply: z.object({ hosts: z.array(Host) }),
    },
    async () => ({ hosts: await service.hosts() }),
  );

  router.add(
    {
      method: "get",
      path: "/events",
      summary: "Journal rows, oldest first. With `last`, the newest `limit` of them.",
      query: z.object({
        after: count.optional(),
        runId: z.string().optional(),
        taskId: z.string().optional(),
        event: z.string().optional(),
        limit: count.min(1).default(1000),
        last: flag.optional(),
      }),
      reply: z.object({ events: z.array(z.looseObject({ seq: z.int(), ts: time, event: z.string() })) }),
    },
    ({ query, response }) => {
      const events = service.journal.read({ ...query, limit: Math.min(query.limit, 10_000) });
      return send(response, JSON.stringify({ events }), JSON_TYPE);
    },
  );

  router.add(
    { method: "get", path: "/machines/:name", summary: "A statechart as a graph.", reply: Chart },
    ({ param }) => {
      const name = MachineName.safeParse(param).data;
      if (!name) throw new Refusal(404, `No such machine. Expected one of: ${MachineName.options.join(", ")}.`, "name");
      return chartOf(name);
    },
  );

  router.add(
    { method: "get", path: "/metrics", summary: "Prometheus text.", produces: "text/plain" },
    async ({ response }) =>
      send(response, await service.metrics(), { "content-type": "text/plain; version=0.0.4; charset=utf-8" }),
  );

  router.add(
    {
      method: "get",
      path: "/ws",
      summary: "A WebSocket: a snapshot, then each journal row.",
      query: z.object({ after: count.optional() }),
    },
    () => {
      throw new Refusal(400, "This route is a WebSocket.", "Upgrade");
    },
  );
}
