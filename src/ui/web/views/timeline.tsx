/** @jsxImportSource preact */
import { useState } from "preact/hooks";
import { plural } from "../../../text/text.ts";
import { formatDuration, isoTime, parseDuration } from "../../../text/units.ts";
import { sentenceOf } from "../../format/run.ts";
import { barsOf, type Stretch, ticksOf } from "../bars.ts";
import { onArrow } from "../keys.ts";
import { useFetched, useLive } from "../live.ts";
import { hrefOf, type Route } from "../route.ts";
import { Sign, standingOf } from "./badge.tsx";

const RANGES = ["Fit", "1h", "12h", "24h", "7d"];
/** How many ended runs are asked for: with `Fit`, and with a range. */
const MOST = { fitted: 100, ranged: 1000 };
const SHORTEST_MS = 10_000;
const ROOMY_LANES = 6;

export function Timeline({ route }: { route: Route | null }) {
  const { client, status, now } = useLive();
  const [range, setRange] = useState("Fit");
  const rangeMs = range === "Fit" ? null : parseDuration(range);
  const limit = rangeMs ? MOST.ranged : MOST.fitted;
  const { value } = useFetched(
    () => client.timeline({ limit, since: rangeMs ? isoTime(now - rangeMs) : undefined }),
    [range, status.queue.done, status.loop.updatedAt, ...status.workers.map(({ id, state }) => id + state)].join(),
  );
  const workers = new Map(status.workers.map((run) => [run.id, run]));
  const runs = (value?.runs ?? []).map(({ run, spans }) => ({ run: workers.get(run.id) ?? run, spans }));
  const bars = barsOf(runs, now).filter(({ to }) => !rangeMs || to > now - rangeMs);
  const from = rangeMs ? now - rangeMs : (bars[0]?.from ?? now - SHORTEST_MS);
  const shown = { from, to: rangeMs ? now : Math.max(from + SHORTEST_MS, ...bars.map((bar) => bar.to)) };
  const lanes = Math.max(1, ...bars.map(({ lane }) => lane + 1));
  const wedged = bars.filter(({ run }) => run.lostMs > 0);
  const lostMs = wedged.reduce((sum, { run }) => sum + run.lostMs, 0);
  const cut = runs.filter(({ run }) => run.endedAt).length >= limit;
  return (
    <section class="panel timeline" aria-label="Timeline">
      <header>
        <h2>Timeline</h2>
        <p class="soft grow">
          {cut && "the latest "}
          {plural(bars.length, "run")}
          {lostMs > 0 && (
            <>
              {" · "}
              <strong class="loss">
                {formatDuration(lostMs)} lost to {plural(wedged.length, "wedged run")}
              </strong>
            </>
          )}
        </p>
        <ul class="legend">
          {Object.entries({ waiting: "before the first token", working: "progressing", lost: "lost" }).map(
            ([kind, name]) => (
              <li key={kind}>
                <span class={`part ${kind}`} /> {name}
              </li>
            ),
          )}
        </ul>
        <div class="choice">
          {RANGES.map((name) => (
            <button key={name} type="button" aria-pressed={name === range} onClick={() => setRange(name)}>
              {name}
            </button>
          ))}
        </div>
      </header>
      <div class="scroll">
        <ol class={lanes > ROOMY_LANES ? "lanes dense" : "lanes"} style={{ "--lanes": lanes }} onKeyDown={onArrow}>
          {bars.map(({ run, lane, parts, ...whole }, index) => {
            const bar = { from: Math.max(from, whole.from), to: whole.to };
            const about = `${run.title}. ${sentenceOf(run, now)}`;
            return (
              <li key={run.id} style={{ ...within(shown, bar), "--lane": lane }}>
                <a
                  href={hrefOf({ kind: "run", id: run.id })}
                  title={about}
                  aria-label={about}
                  aria-current={run.id === route?.id || undefined}
                  tabIndex={index === bars.length - 1 ? 0 : -1}
                >
                  {parts.map((part) => (
                    <span key={part.kind + part.from} class={`part ${part.kind}`} style={within(bar, part)} />
                  ))}
                  <span class="caption">
                    <Sign tone={standingOf(run).tone} /> {run.title}
                  </span>
                </a>
              </li>
            );
          })}
        </ol>
      </div>
      <div class="axis" aria-hidden="true">
        {ticksOf(shown, 9).map(({ at, label }) => (
          <span key={at} style={{ left: within(shown, { from: at, to: at }).left }}>
            {label}
          </span>
        ))}
      </div>
    </section>
  );
}

function within(outer: Stretch, inner: Stretch) {
  const percent = (ms: number) => `${(100 * Math.max(0, ms)) / Math.max(1, outer.to - outer.from)}%`;
  const from = Math.max(outer.from, inner.from);
  return { left: percent(from - outer.from), width: percent(inner.to - from) };
}
