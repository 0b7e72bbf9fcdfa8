import type { Chart } from "../../src/contract/chart.ts";

type Node = Chart["nodes"][number];
type Edge = Chart["edges"][number];

/** A state, with what is drawn inside it. */
export interface Box extends Node {
  /** Whether it has an `after`, and so needs room for a countdown. */
  timed: boolean;
  /** Whether it leads to a sibling. If not, it can stand aside from the others' arrows. */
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

/** A state that can lead to more states than this lists them, since its arrows would cross the whole chart. */
const MOST_ARROWS = 5;

/**
 * Decides what is drawn and what is written. Arrows join siblings alone, so no line crosses a border and each box can
 * be laid out by itself. Any other transition is a note in its state, and an arrow between the boxes that hold its ends.
 */
export function outline({ name, nodes, edges }: Chart): Box {
  const root: Node = {
    id: "",
    key: name,
    parent: "",
    type: "compound",
    initial: false,
    invokes: [],
    description: null,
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
  const top = build(root);
  const lineage = (id: string): Box[] => [...boxes.values()].filter((box) => holds(box.id, id)).reverse();
  for (const edge of edges) {
    if (edge.target === null) continue;
    const fellows = edges.filter(({ source, event }) => source === edge.source && event === edge.event);
    const listed = fellows.length > MOST_ARROWS && edge.event === "" && edge.guard !== null;
    const label = wording(edge) || (fellows.length > 1 ? "else" : "");
    place(edge.id, label, lineage(edge.source), lineage(edge.target), listed);
  }
  return top;
}

/** `from` and `to` each run from the machine down to a state. */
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
  // A parent's transition holds for each of its children, so its arrow, from the first, is no record of a move.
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
  // The long way round a group is kept for the main roads, from group to group.
  const passed = children.slice((first ?? 0) + 1, last);
  const roundabout = passed.some((box) => isGroup(box) && box.leadsOn) && !(isGroup(tail) && isGroup(head));
  if (type === "parallel" || tail === head || roundabout) return null;
  const known = arrows.find(({ source, target }) => source === tail.id && target === head.id);
  const arrow = known ?? { source: tail.id, target: head.id, edges: [], labels: [], indirect: true };
  if (!known) arrows.push(arrow);
  return arrow;
}

/** A state names what it invokes, so its transitions need not. */
function wording({ label, event }: Edge): string {
  return event.startsWith("xstate.") ? label.replace(/^\S+ (?=done|error)/, "") : label;
}

function holds(outer: string, inner: string): boolean {
  return outer === "" || `${inner}.`.startsWith(`${outer}.`);
}
