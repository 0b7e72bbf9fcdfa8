import { Readable } from "node:stream";
import * as z from "zod";
import { Proposal, Timeline } from "../../contract/insight.ts";
import type { Row } from "../../contract/row.ts";
import { Explanation, Run, Stream } from "../../contract/run.ts";
import { explain } from "../../inspect/explain.ts";
import { tune } from "../../inspect/tune.ts";
import { isoTime } from "../../text/units.ts";
import { nextRow } from "../news.ts";
import { count, flag, type Router } from "../router.ts";
import { sendStream } from "../send.ts";
import type { Service } from "../service.ts";

const FOLLOW_POLL_MS = 50;
const TUNED_RUNS = 2000;

const Recent = z.object({ since: z.iso.datetime().optional(), limit: count.min(1).max(1000).default(100) });

export function runRoutes(router: Router, service: Service): void {
  const { runs, journal, instant } = service;
  const recent = ({ since, limit }: z.infer<typeof Recent>) =>
    runs.recent(since ? Date.parse(since) : 0, limit).map(runs.show);

  router.add(
    {
      method: "get",
      path: "/runs",
      summary: "The live runs, then those that ended last.",
      query: Recent,
      reply: z.object({ runs: z.array(Run) }),
    },
    ({ query }) => ({ runs: recent(query) }),
  );

  router.add({ method: "get", path: "/runs/:id", summary: "One run.", reply: Run }, ({ param }) =>
    runs.show(runs.get(param)),
  );

  router.add(
    {
      method: "get",
      path: "/runs/:id/output",
      summary:
        "A run's output, masked, from the byte `offset` or the last `tail` bytes. `X-Offset` says where it starts.",
      query: z.object({
        stream: Stream.default("stdout"),
        offset: count.optional(),
        tail: count.optional(),
        follow: flag.optional(),
      }),
      produces: "text/plain",
    },
    ({ param, query: { stream, offset, tail, follow }, response }) => {
      const size = runs.size(runs.get(param), stream);
      const start = offset ?? Math.max(0, size - (tail ?? size));
      async function* output() {
        for (let at = start; !response.destroyed && (follow || at < size); ) {
          const run = runs.get(param);
          const bytes = await runs.read(run, stream, at);
          at += bytes.length;
          if (bytes.length > 0) yield bytes;
          else if (run.end || !follow) return;
          else await nextRow(journal, (row) => row.event === "transition" && row.runId === param, FOLLOW_POLL_MS);
        }
      }
      return sendStream(response, output(), { "content-type": "text/plain; charset=utf-8", "x-offset": start });
    },
  );

  router.add(
    { method: "get", path: "/runs/:id/explanation", summary: "Why a run ended.", reply: Explanation },
    ({ param }) => {
      const run = runs.get(param);
      return explain(run, instant(), runs.savedRef(run), runs.show(run));
    },
  );

  router.add(
    {
      method: "get",
      path: "/runs/:id/recording",
      summary: "An ended run, masked, as `replay` reads it.",
      produces: "application/x-ndjson",
    },
    ({ param, response }) => {
      const lines = Readable.from(runs.recording(runs.get(param))).map((record) => `${JSON.stringify(record)}\n`);
      return sendStream(response, lines, { "content-type": "application/x-ndjson" });
    },
  );

  router.add(
    {
      method: "get",
      path: "/timeline",
      summary: "Recent runs, with when each entered each state.",
      query: Recent,
      reply: Timeline,
    },
    ({ query }) => ({
      now: isoTime(Date.now()),
      runs: recent(query).map((run) => {
        const rows = journal.read({ runId: run.id, event: "transition" }) as Row<"transition">[];
        return { run, spans: rows.map(({ to, ts }) => ({ state: to, from: ts })) };
      }),
    }),
  );

  router.add(
    {
      method: "get",
      path: "/tune",
      summary: "Budgets proposed from the latest runs.",
      reply: z.object({ proposals: z.array(Proposal) }),
    },
    () => ({ proposals: tune(runs.recent(0, TUNED_RUNS)) }),
  );
}
