import { useEffect, useRef, useState } from "preact/hooks";
import type { Client } from "../../../client/client.ts";
import { plural } from "../../../text/text.ts";
import { formatDuration, isoTime, parseDuration } from "../../../text/units.ts";
import { sentenceOf } from "../../format/run.ts";
import { barsOf, type Stretch, ticksOf } from "../bars.ts";
import { onArrow } from "../keys.ts";
import { useFetched, useLive } from "../live.ts";
import { hrefOf } from "../route.ts";
import { Sign, standingOf } from "./badge.tsx";
import { Choice } from "./panel.tsx";

const RANGES = ["Fit", "5m", "15m", "1h", "12h", "24h", "7d"];
const RANGE_KEY = "timeline-range";
/** How many ended runs are asked for: the latest with `Fit` and with a range, and the worst wedges besides. */
const MOST = { fitted: 100, ranged: 1000, wedged: 100 };
const SHORTEST_MS = 10_000;
const DAY_MS = 24 * 3_600_000;
const ROOMY_LANES = 6;
/** The room that a label of the axis needs. */
const TICK_PX = 76;

export function Timeline() {
  const { client, status, now, route } = useLive();
  const [range, setRange] = useState(() => RANGES.find((name) => name === sessionStorage.getItem(RANGE_KEY)) ?? "Fit");
  useEffect(() => sessionStorage.setItem(RANGE_KEY, range), [range]);
  const [axis, axisWidth] = useWidth();
  const rangeMs = range === "Fit" ? null : parseDuration(range);
  const { value } = useFetched(
    () => loadRuns(client, rangeMs && now - rangeMs),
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
  return (
    <section class="panel timeline" aria-label="Timeline">
      <header>
        <h2>Timeline</h2>
        <p class="soft grow">
          {plural(bars.length, "run")}
          {value?.cut && ": the latest, and earlier wedges"}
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
        <Choice options={Object.fromEntries(RANGES.map((name) => [name, name]))} chosen={range} choose={setRange} />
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
                  aria-current={run.id === route.id || undefined}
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
      <div ref={axis} class="axis" aria-hidden="true">
        {ticksOf(shown, Math.max(2, Math.floor(axisWidth / TICK_PX))).map(({ at, label }) => (
          <span key={at} style={{ left: within(shown, { from: at, to: at }).left }}>
            {label}
          </span>
        ))}
      </div>
    </section>
  );
}

/** The latest runs since `from`. If there are too many, the worst wedges of that time are added, or else of their day. */
async function loadRuns(client: Client, from: number | null) {
  const limit = from ? MOST.ranged : MOST.fitted;
  const { runs } = await client.timeline({ limit, since: isoTime(from) ?? undefined });
  const ends = runs.flatMap(({ run }) => (run.endedAt ? Date.parse(run.endedAt) : []));
  if (ends.length < limit) return { runs, cut: false };
  const since = isoTime(from ?? Math.max(...ends) - DAY_MS);
  const wedged = await client.timeline({ wedged: true, since, limit: MOST.wedged });
  const known = new Set(runs.map(({ run }) => run.id));
  return { runs: [...runs, ...wedged.runs.filter(({ run }) => !known.has(run.id))], cut: true };
}

function useWidth() {
  const element = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry?.contentRect.width ?? 0));
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return [element, width] as const;
}

function within(outer: Stretch, inner: Stretch) {
  const percent = (ms: number) => `${(100 * Math.max(0, ms)) / Math.max(1, outer.to - outer.from)}%`;
  const from = Math.max(outer.from, inner.from);
  return { left: percent(from - outer.from), width: percent(inner.to - from) };
}
