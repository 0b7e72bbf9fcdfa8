/** @jsxImportSource preact */
import { useRef, useState } from "preact/hooks";
import type { MachineName } from "../../../contract/chart.ts";
import type { Row } from "../../../contract/row.ts";
import { formatDuration } from "../../../text/units.ts";
import { useFetched, useLive } from "../live.ts";
import { nameOf, type Position } from "./chart.tsx";

type Step = Row<"step">;

const PAGE = 1000;

interface Steps {
  machine: MachineName;
  all: Step[];
  /** The earlier step that the user has gone back to. */
  past: Step | undefined;
  position: Position | undefined;
  live: boolean;
  goTo(index: number): void;
}

/** The steps that a run or a task has taken through its chart. `revision` changes when there may be more. */
export function useSteps(machine: "worker" | "iteration", id: string, revision: unknown): Steps {
  const { client, actors } = useLive();
  const [seq, setSeq] = useState<number>();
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
  const { value: all = [] } = useFetched(readOn, revision);
  const past = all.find((step) => step.seq === seq);
  const goTo = (index: number) => setSeq(index < all.length - 1 ? all[Math.max(0, index)]?.seq : undefined);
  return { machine, all, past, position: past ?? actor ?? all.at(-1), live: Boolean(actor), goTo };
}

export function Stepper({ steps: { machine, all, past, live, goTo } }: { steps: Steps }) {
  const { client } = useLive();
  const { value: chart } = useFetched(() => client.chart(machine), machine);
  const index = past ? all.indexOf(past) : all.length - 1;
  const [first, before, step] = [all[0], all[index - 1], all[index]];
  if (!first || !step) return null;
  const cause = chart?.edges.find(({ id, label }) => step.edges.includes(id) && label)?.label;
  const move = [before, step].flatMap((row) => (row ? nameOf(row.states[0] ?? "") : [])).join(" → ");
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
      <p class="grow">
        <strong>{move}</strong> <span class="soft">{cause}</span>
      </p>
      <p class="soft">
        step {index + 1} of {all.length} · at {formatDuration(Date.parse(step.ts) - Date.parse(first.ts))}
      </p>
      {past && (
        <button type="button" onClick={() => goTo(all.length)}>
          {live ? "Back to live" : "To the end"}
        </button>
      )}
    </footer>
  );
}
