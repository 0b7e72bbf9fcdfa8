import { useEffect, useRef, useState } from "preact/hooks";
import type { MachineName } from "../../../contract/chart.ts";
import type { Row } from "../../../contract/row.ts";
import { formatDuration } from "../../../text/units.ts";
import { useFetched, useLive } from "../live.ts";
import { amendRoute } from "../route.ts";
import { nameOf, type Position } from "./chart.tsx";

type Step = Row<"step">;

const PAGE = 1000;
/** A run is `wedged` for only some milliseconds before it is killed, so the chart lingers there for this long. */
const LINGER_MS = 1500;

interface Steps {
  machine: MachineName;
  all: Step[];
  /** The earlier step that the user has gone back to. */
  past: Step | undefined;
  position: Position | undefined;
  live: boolean;
  goTo(index: number): void;
}

/** The steps that a run or a task has taken through its chart. */
export function useSteps(machine: "worker" | "iteration", id: string): Steps {
  const { client, actors, route, lastSeq } = useLive();
  const actor = actors.find((candidate) => candidate.machine === machine && candidate.id === id);
  const subject = machine === "worker" ? { runId: id } : { taskId: id };
  const read = useRef<Step[]>([]).current;
  const readOn = async () => {
    for (let more = true; more; ) {
      const { events: rows } = await client.journal({
        ...subject,
        event: "step",
        after: read.at(-1)?.seq,
        limit: PAGE,
      });
      read.push(...rows.filter((row) => row.event === "step"));
      more = rows.length === PAGE;
    }
    return read.filter((step) => step.machine === machine);
  };
  const { value: all = [] } = useFetched(readOn, lastSeq.step);
  const past = all.find((step) => String(step.seq) === route.step);
  const goTo = (index: number) =>
    amendRoute({ step: index < all.length - 1 ? String(all[Math.max(0, index)]?.seq) : undefined });
  const wedge = useFreshWedge(all);
  // The live actor adds its timers, but may be ahead of the steps, and so past a wedge that is still to be shown.
  const last = all.at(-1);
  const latest = !last || actor?.states[0] === last.states[0] ? actor : last;
  const shown = past && isAdoption(past, all) ? all[all.indexOf(past) - 1] : past;
  return { machine, all, past, position: shown ?? wedge ?? latest, live: Boolean(actor), goTo };
}

/** The worker of an adopted run starts where every worker does, though it starts no process. */
function isAdoption(step: Step, all: Step[]): boolean {
  return step !== all[0] && nameOf(step.states[0] ?? "") === "spawning";
}

/** The step into `wedged`, for a moment after it is taken. Steps from before the page opened do not count. */
function useFreshWedge(steps: Step[]): Step | undefined {
  const [shownUpTo, setShownUpTo] = useState<number>();
  const newest = steps.at(-1)?.seq;
  const wedge = steps.findLast(({ seq, states }) => seq > (shownUpTo ?? Infinity) && states[0]?.includes(".wedged."));
  useEffect(() => setShownUpTo((seq) => seq ?? newest), [newest]);
  useEffect(() => {
    if (!wedge) return;
    const timer = setTimeout(setShownUpTo, LINGER_MS, wedge.seq);
    return () => clearTimeout(timer);
  }, [wedge]);
  return wedge;
}

export function Stepper({ steps: { machine, all, past, live, goTo } }: { steps: Steps }) {
  const { client } = useLive();
  const { value: chart } = useFetched(() => client.chart(machine), machine);
  const index = past ? all.indexOf(past) : all.length - 1;
  const [first, before, step] = [all[0], all[index - 1], all[index]];
  if (!first || !step) return null;
  // One event may take several transitions. The last that is named, and leads into the state, is why it was entered.
  const taken = step.edges.flatMap((id) => chart?.edges.find((edge) => edge.id === id && edge.label) ?? []);
  const cause = (taken.findLast(({ target }) => `${step.states[0]}.`.startsWith(`${target}.`)) ?? taken[0])?.label;
  const nameOfStep = (row: Step) => (isAdoption(row, all) ? "adopted by a new daemon" : nameOf(row.states[0] ?? ""));
  const move = [before, step].flatMap((row) => (row ? nameOfStep(row) : [])).join(" → ");
  return (
    <footer class="stepper">
      <button type="button" aria-label="Previous step" aria-keyshortcuts="[" onClick={() => goTo(index - 1)}>
        ‹
      </button>
      <input
        type="range"
        aria-label="Step"
        aria-valuetext={move}
        max={all.length - 1}
        value={index}
        onInput={(event) => goTo(event.currentTarget.valueAsNumber)}
      />
      <button type="button" aria-label="Next step" aria-keyshortcuts="]" onClick={() => goTo(index + 1)}>
        ›
      </button>
      <button type="button" disabled={!past} onClick={() => goTo(all.length)}>
        {live ? "Back to live" : "To the end"}
      </button>
      <p class="clipped">
        <span class="soft">
          step {index + 1} of {all.length} · at {formatDuration(Date.parse(step.ts) - Date.parse(first.ts))} ·
        </span>{" "}
        <strong>{move}</strong> <span class="soft">{cause}</span>
      </p>
    </footer>
  );
}
