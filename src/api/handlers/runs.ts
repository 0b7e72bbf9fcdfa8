import { Readable } from "node:stream";
import type { QueryOf } from "../../contract/routes-types.ts";
import type { Row } from "../../contract/row.ts";
import { explain } from "../../inspect/explain.ts";
import { tune } from "../../inspect/tune.ts";
import { isoTime } from "../../text/units.ts";
import type { Handlers } from "../handler.ts";
import { nextRow } from "../news.ts";
import type { Service } from "../service.ts";

const FOLLOW_POLL_MS = 50;
const RUNS_TO_TUNE_FROM = 2000;

export function runHandlers({ runs, journal, instant }: Service) {
  const recent = ({ since, limit }: QueryOf<"runs">) =>
    runs.recent(since ? Date.parse(since) : 0, limit).map(runs.show);
  return {
    runs: ({ query }) => ({ runs: recent(query) }),
    run: ({ params }) => runs.show(runs.get(params.id)),
    output({ params: { id }, query: { stream, offset, tail, follow }, isClosed }) {
      const size = runs.size(runs.get(id), stream);
      const start = offset ?? Math.max(0, size - (tail ?? size));
      async function* chunks() {
        for (let at = start; !isClosed() && (follow || at < size); ) {
          const run = runs.get(id);
          const bytes = await runs.read(run, stream, at);
          at += bytes.length;
          if (bytes.length > 0) yield bytes;
          else if (run.end || !follow) return;
          else await nextRow(journal, (row) => row.event === "transition" && row.runId === id, FOLLOW_POLL_MS);
        }
      }
      return { body: chunks(), headers: { "content-type": "text/plain; charset=utf-8", "x-offset": start } };
    },
    explain({ params }) {
      const run = runs.get(params.id);
      return explain(run, instant(), runs.savedRef(run), runs.show(run));
    },
    recording: ({ params }) => ({
      body: Readable.from(runs.recording(runs.get(params.id))).map((record) => `${JSON.stringify(record)}\n`),
    }),
    timeline: ({ query }) => ({
      now: isoTime(Date.now()),
      runs: recent(query).map((run) => {
        const rows = journal.read({ runId: run.id, event: "transition" }) as Row<"transition">[];
        return { run, spans: rows.map(({ to, ts }) => ({ state: to, from: ts })) };
      }),
    }),
    tune: () => ({ proposals: tune(runs.recent(0, RUNS_TO_TUNE_FROM)) }),
  } satisfies Partial<Handlers>;
}
