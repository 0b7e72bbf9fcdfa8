import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Unreachable } from "../../../client/client.ts";
import type { ActorView, MachineName } from "../../../contract/chart.ts";
import { formatDuration } from "../../../text/units.ts";
import { useClock, useFetched, useLive } from "../live.ts";
import { Choice, Panel } from "./panel.tsx";

/** An actor's active states, last edges and timers, now or at an earlier step. */
export type Position = Pick<ActorView, "states" | "edges"> & Partial<Pick<ActorView, "timers">>;

/** How much of the chart should show above and below the active state. */
const MARGIN = 100;
/** The room to keep at the right of a label: for a countdown, or else for the border. */
const TIMER_WIDTH = 54;
const INSET = 6;

interface Props {
  machine: MachineName;
  position: Position | undefined;
  children?: ComponentChildren;
}

/** One level of a machine's chart, drawn by the build, with an actor's position marked on it. */
export function Chart({ machine, position, children }: Props) {
  const { connected, now, updatedAt } = useLive();
  const { value: levels } = useFetched(() => levelsOf(machine), machine);
  const frame = useRef<HTMLDivElement>(null);
  const revealed = useRef("");
  /** The level that the person has opened. With none, it is that of the active state. */
  const [chosen, choose] = useState<string | null>(null);
  const clock = useClock(100);
  const { states = [], edges = [], timers = [] } = position ?? {};
  const level = chosen ?? parentOf(states[0] ?? "");
  const svg = useMemo(
    () => levels?.[level] && new DOMParser().parseFromString(levels[level], "image/svg+xml").documentElement,
    [levels, level],
  );

  useLayoutEffect(() => {
    if (!svg) return;
    frame.current?.replaceChildren(svg);
    frame.current?.style.setProperty("--drawn-width", `${svg.getAttribute("width")}px`);
    fitLabels(svg);
    for (const box of svg.querySelectorAll<SVGElement>("[data-state]")) {
      const { state = "" } = box.dataset;
      if (state && levels?.[state]) makeOpenable(box, () => choose(state));
    }
  }, [svg, levels]);
  useLayoutEffect(() => {
    if (!svg || !frame.current) return;
    mark(svg, states, edges);
    countDown(svg, timers, connected ? now + clock - (updatedAt ?? clock) : now);
    // Scroll to the active state only when it or the frame changes, so as not to fight the user's scrolling.
    const scene = [states[0], level, frame.current.clientHeight].join();
    if (scene !== revealed.current) reveal(frame.current);
    revealed.current = scene;
  });

  const path = ["", ...level.split(".").flatMap((_, depth, keys) => keys.slice(0, depth + 1).join(".") || [])];
  const options = Object.fromEntries([["Follow", null], ...path.map((id) => [nameOf(id) || machine, id])]);
  return (
    <Panel
      name="Statechart"
      look="chart"
      about={states.map(nameOf).join(" · ")}
      controls={<Choice options={options} chosen={chosen} choose={choose} />}
    >
      <div ref={frame} class="scroll drawing" />
      {children}
    </Panel>
  );
}

function parentOf(state: string): string {
  return state.slice(0, Math.max(0, state.lastIndexOf(".")));
}

function makeOpenable(box: SVGElement, open: () => void): void {
  box.classList.add("openable");
  box.setAttribute("role", "button");
  box.tabIndex = 0;
  box.onclick = open;
  box.onkeydown = ({ key }) => void (key === "Enter" && open());
}

export function nameOf(state: string): string {
  return state.slice(state.lastIndexOf(".") + 1);
}

/** An SVG for each state that has children, by its id. */
async function levelsOf(machine: MachineName): Promise<Record<string, string>> {
  const response = await fetch(`/assets/${machine}.json`).catch(() => null);
  if (!response?.ok) throw new Unreachable("The chart could not be loaded.");
  return response.json();
}

/** The chart is laid out for Helvetica. Where a wider font stands in for it, each label is squeezed into its box. */
function fitLabels(svg: Element): void {
  const overflowing = [...svg.querySelectorAll<SVGTextElement>("text.name, text.note")].flatMap((label) => {
    const box = label.parentElement?.querySelector<SVGRectElement>(":scope > rect");
    const timed = label.matches(".name") && label.parentElement?.querySelector(":scope > [data-timer]");
    const indent = box?.matches(".frame") ? Number(label.getAttribute("x")) + (timed ? TIMER_WIDTH : INSET) : 0;
    const room = (box?.width.baseVal.value ?? Infinity) - indent;
    return label.getComputedTextLength() > room ? { label, room } : [];
  });
  for (const { label, room } of overflowing) {
    label.setAttribute("textLength", String(room));
    label.setAttribute("lengthAdjust", "spacingAndGlyphs");
  }
}

function mark(svg: Element, states: string[], edges: string[]): void {
  for (const box of svg.querySelectorAll<SVGElement>("[data-state]")) {
    const id = box.dataset.state ?? "";
    const holds = (state = "") => id !== "" && `${state}.`.startsWith(`${id}.`);
    box.classList.toggle("active", states.some(holds));
    box.classList.toggle("main", holds(states[0]));
  }
  for (const arrow of svg.querySelectorAll<SVGElement>("[data-edges]")) {
    const own = arrow.dataset.edges?.split(" ") ?? [];
    arrow.classList.toggle(
      "taken",
      edges.some((edge) => own.includes(edge)),
    );
  }
}

/** A state with several timers shows the one that is due first. */
function countDown(svg: Element, timers: ActorView["timers"], now: number): void {
  for (const label of svg.querySelectorAll<SVGElement>("[data-timer]")) {
    const due = timers.filter(({ state }) => state === label.dataset.timer).map(({ at }) => Date.parse(at));
    const left = Math.max(0, Math.min(...due) - now);
    const text = left === Infinity ? "" : left < 9950 ? `${(left / 1000).toFixed(1)}s` : formatDuration(left);
    if (label.textContent !== text) label.textContent = text;
  }
}

/** Scrolls the chart alone, where `scrollIntoView` would move the page too. */
function reveal(frame: HTMLElement): void {
  const state = frame.querySelector(".main")?.getBoundingClientRect();
  const view = frame.getBoundingClientRect();
  if (!state) return;
  const inside =
    state.top - MARGIN > view.top &&
    state.bottom + MARGIN < view.bottom &&
    state.left > view.left &&
    state.right < view.right;
  if (inside) return;
  frame.scrollBy({
    top: (state.top + state.bottom - view.top - view.bottom) / 2,
    left: (state.left + state.right - view.left - view.right) / 2,
  });
}
