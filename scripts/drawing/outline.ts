import type { Chart } from "../../src/contract/chart.ts";

type Node = Chart["nodes"][number];
type Edge = Chart["edges"][number];

/** A state, with what is drawn inside it. */
export interface Box extends Node {
  /** Whether it has an `after`, and so needs room for a countdown. */
  timed: boolean;
  /** Whether it has a transition to a sibling state. If not, the layout can place it away from the arrows. */
  leadsOn: boolean;
  notes: Note[];
  children: Box[];
  arrows: Arrow[];
}

/** The words for one transition. */
export interface Note {
  text: string;
  edge: string;
}

/** All the transitions from one child of a box to another. */
export interface Arrow {
  source: string;
  target: string;
  edges: string[];
  labels: Note[];
  /** Whether each of them starts or ends deeper inside, as its note says. */
  indirect: boolean;
}

/** A state with more `always` transitions than this lists them as text, since arrows would cross the whole chart. */
const MOST_ARROWS = 5;

/**
 * Decides what is drawn and what is written. Arrows join siblings alone, so no line crosses a border and each box can
 * be laid out by itself. Any other transition is a note in its state, and an arrow between the boxes that hold its ends.
 */
export function outline({ name, nodes, edges }: Chart, top: Partial<Node> = {}): Box {
  const root: Node = {
    id: "",
    key: name,
    parent: "",
    type: "compound",
    initial: false,
    invokes: [],
    description: null,
    ...top,
  };
  const boxes = new Map<string, Box>();
  const build = (node: Node): Box => {
    const timed = edges.some(({ source, delay }) => source === node.id && delay !== null);
    const children = nodes.filter(({ parent }) => parent === node.id).map(build);
    const leadsOn = edges.some(
      ({ source, target }) => holds(node.id, source) && target && holds(node.parent, target) && !holds(node.id, target),
    );
    const box = { ...node, timed, leadsOn, notes: [], children, arrows: [] };
    boxes.set(node.id, box);
    return box;
  };
  const whole = build(root);
  const lineage = (id: string): Box[] => [...boxes.values()].filter((box) => holds(box.id, id)).reverse();
  for (const edge of edges) {
    if (edge.target === null) continue;
    const fellows = edges.filter(({ source, event }) => source === edge.source && event === edge.event);
    const listed = fellows.length > MOST_ARROWS && edge.event === "" && edge.guard !== null;
    const label = wording(edge) || (fellows.length > 1 ? "else" : "");
    // One level of a chart has transitions that lead out of it.
    const exit = `${label} → ${edge.target.split(".").at(-1)}`.trim();
    const notes = boxes.get(edge.source)?.notes ?? [];
    if (!boxes.has(edge.target)) {
      if (!notes.some(({ text }) => text === exit)) notes.push({ text: exit, edge: edge.id });
    } else place(edge.id, label, lineage(edge.source), lineage(edge.target), listed);
  }
  return whole;
}

/** Adds a transition as an arrow, a note or both. `from` and `to` are the paths from the root to its two states. */
function place(edge: string, label: string, from: Box[], to: Box[], listed: boolean): void {
  const [source, target] = [from.at(-1), to.at(-1)];
  if (!source || !target) return;
  const note = (box: Box, text: string) => void box.notes.push({ text: text.trim(), edge });
  if (source === target) {
    note(source, `${label} ↻`);
    return;
  }
  const inward = to.includes(source);
  const fork = inward ? from.length : from.findIndex((box, depth) => box !== to[depth]);
  const [parent, head] = [from[fork - 1], to[fork]];
  // A transition from a parent to its child is drawn from the initial child, though it can start in any of them.
  // It is therefore left out of the arrow's `edges`, which the dashboard highlights.
  const tail = inward ? source.children.find(({ initial }) => initial) : from[fork];
  const arrow = parent && tail && head && !listed ? arrowBetween(parent, tail, head) : null;
  if (!inward) arrow?.edges.push(edge);
  if (inward) note(target, `← ${label}`);
  else if (!arrow || tail !== source || head !== target) note(source, `${label} → ${target.key}`);
  else {
    arrow.indirect = false;
    if (label) arrow.labels.push({ text: label, edge });
  }
}

function arrowBetween({ type, children, arrows }: Box, tail: Box, head: Box): Arrow | null {
  const [first, last] = [children.indexOf(tail), children.indexOf(head)].sort((a, b) => a - b);
  const isGroup = (box: Box) => box.children.length > 0;
  // An arrow that must bypass a compound state is long, so it is drawn only between two compound states.
  const passed = children.slice((first ?? 0) + 1, last);
  const roundabout = passed.some((box) => isGroup(box) && box.leadsOn) && !(isGroup(tail) && isGroup(head));
  if (type === "parallel" || tail === head || roundabout) return null;
  const known = arrows.find(({ source, target }) => source === tail.id && target === head.id);
  const arrow = known ?? { source: tail.id, target: head.id, edges: [], labels: [], indirect: true };
  if (!known) arrows.push(arrow);
  return arrow;
}

/** A transition's label, without the name of the invoked actor, which the state's box already shows. */
function wording({ label, event }: Edge): string {
  return event.startsWith("xstate.") ? label.replace(/^\S+ (?=done|error)/, "") : label;
}

export function holds(outer: string, inner: string): boolean {
  return outer === "" || `${inner}.`.startsWith(`${outer}.`);
}
