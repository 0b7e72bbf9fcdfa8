import type { ELK, ElkNode, ElkPoint } from "elkjs/lib/elk-api.js";
import { FONT, LINE, NAME_HEIGHT, PADDING, widthOf, wrap } from "./measure.ts";
import type { Arrow, Box, Note } from "./outline.ts";

/** A box with its size, and its place in its parent's content. */
export interface Figure extends ElkPoint, Size {
  box: Box;
  /** The text under its name. `edge` is null for what it invokes. */
  notes: { text: string; edge: string | null }[];
  /** Where its content starts. */
  inset: ElkPoint;
  content: Content;
}

export interface Content extends Size {
  figures: Figure[];
  routes: Route[];
}

export interface Route {
  arrow: Arrow;
  points: ElkPoint[];
  label: (ElkPoint & Size & { lines: Note[] }) | null;
}

interface Size {
  width: number;
  height: number;
}

interface Way {
  direction: string;
  placement: string;
}

const GAP = 10;
/** Pixels kept free beside the children for arrows. Each is tried in turn, until a layout fits the width. */
const GUTTERS = [0, 100, 200];
const SHELF_WIDTH = 660;
const COUNTDOWN_WIDTH = 48;
const MARK_WIDTH = 12;
const NOTE_WIDTH = 190;
const LABEL_WIDTH = 150;
const WAYS: Way[] = ["RIGHT", "DOWN"].flatMap((direction) => [
  { direction, placement: "NETWORK_SIMPLEX" },
  { direction, placement: "BRANDES_KOEPF" },
]);

/** Lays out a box, children first, with the least height that fits in `limit` pixels of width. */
export async function layOut(elk: ELK, box: Box, limit: number): Promise<Figure> {
  const room = limit - 2 * PADDING;
  const content = await contentOf(elk, box, room);
  const { figures } = content;
  const notes = [
    ...(box.invokes.length > 0 ? [{ text: `invoke ${box.invokes.join(", ")}`, edge: null }] : []),
    ...linesOf(box.notes, figures.length > 0 ? room : NOTE_WIDTH),
  ];
  const lines = notes.map(({ text }) => text);
  const name = widthOf(box.key, FONT.name * 1.07) + (box.initial ? MARK_WIDTH : 0) + (box.timed ? COUNTDOWN_WIDTH : 0);
  const width = Math.max(name, content.width, ...lines.map((line) => widthOf(line, FONT.note))) + 2 * PADDING;
  const top = NAME_HEIGHT + lines.length * LINE + (lines.length > 0 ? 4 : 0);
  const height = top + (figures.length > 0 ? content.height + PADDING : 0);
  return { box, notes, content, x: 0, y: 0, width, height, inset: { x: (width - content.width) / 2, y: top } };
}

/** Lays out a box's children with several ELK strategies, and keeps the smallest layout with the fewest bends. */
async function contentOf(elk: ELK, { type, children, arrows }: Box, room: number): Promise<Content> {
  const within = (limit: number) => Promise.all(children.map((child) => layOut(elk, child, limit)));
  if (arrows.length === 0) return shelve(await within(room), type === "parallel" ? room : Math.min(room, SHELF_WIDTH));
  const layouts: Content[] = [];
  for (const gutter of GUTTERS) {
    const figures = await within(room - gutter);
    layouts.push(...(await Promise.all(WAYS.map((way) => layered(elk, figures, arrows, way)))));
    if (layouts.some(({ width }) => width <= room)) break;
  }
  const cost = ({ width, height, routes }: Content) =>
    10 * Math.max(0, width - room) + height + width / 10 + 8 * routes.flatMap(({ points }) => points).length;
  return layouts.reduce((best, layout) => (cost(layout) < cost(best) ? layout : best));
}

/** Packs states that have no arrows between them into rows, and stretches each row to the widest. */
function shelve(figures: Figure[], room: number): Content {
  const widthOfRow = (row: Figure[]) => row.reduce((sum, { width }) => sum + width + GAP, -GAP);
  const rows: Figure[][] = [];
  for (const figure of figures) {
    const row = rows.find(
      (candidate) => widthOfRow([...candidate, figure]) <= room && hasSimilarHeight(candidate, figure),
    );
    if (row) row.push(figure);
    else rows.push([figure]);
  }
  const width = Math.max(0, ...rows.map(widthOfRow));
  let y = 0;
  const placed = rows.flatMap((row) => {
    const extra = (width - widthOfRow(row)) / row.length;
    const height = Math.max(...row.map((figure) => figure.height));
    const top = y;
    y += height + GAP;
    return row.map((figure, index) => ({
      ...figure,
      x: widthOfRow(row.slice(0, index)) + GAP + index * extra,
      y: top,
      width: figure.width + extra,
      height,
      inset: { ...figure.inset, x: figure.inset.x + extra / 2 },
    }));
  });
  return { figures: placed, routes: [], width, height: Math.max(0, y - GAP) };
}

/** Whether a box may join a row. Boxes are stretched to their row's height, so a short one would be mostly empty. */
function hasSimilarHeight(row: Figure[], { height }: Figure): boolean {
  return row.every((other) => Math.max(other.height, height) < 3 * Math.min(other.height, height));
}

function linesOf(notes: Note[], width: number): Note[] {
  return notes.flatMap(({ text, edge }) => wrap(text, width).map((line) => ({ text: line, edge })));
}

async function layered(elk: ELK, figures: Figure[], arrows: Arrow[], way: Way): Promise<Content> {
  const { direction, placement } = way;
  const labels = arrows.map((arrow) => linesOf(arrow.labels, LABEL_WIDTH));
  const graph: ElkNode = await elk.layout({
    id: "content",
    layoutOptions: {
      "elk.algorithm": "layered",
      "elk.direction": direction,
      "elk.padding": "[top=2,left=2,bottom=2,right=2]",
      "elk.spacing.nodeNode": "18",
      "elk.spacing.edgeNode": "12",
      "elk.spacing.edgeEdge": "10",
      "elk.layered.spacing.nodeNodeBetweenLayers": "14",
      "elk.layered.spacing.edgeNodeBetweenLayers": "12",
      "elk.layered.spacing.edgeEdgeBetweenLayers": "8",
      // A machine lists its states in the order in which they run, so draw an arrow to an earlier one backwards.
      "elk.layered.cycleBreaking.strategy": "MODEL_ORDER",
      "elk.layered.nodePlacement.strategy": placement,
      "elk.layered.nodePlacement.networkSimplex.nodeFlexibility.default": "PORT_POSITION",
      "elk.spacing.portsSurrounding": "[top=9,left=9,bottom=9,right=9]",
      "elk.spacing.portPort": "8",
    },
    children: figures.map(({ box, width, height }) => ({ id: box.id, width, height })),
    edges: arrows.map(({ source, target }, index) => {
      const lines = labels[index]?.map(({ text }) => text) ?? [];
      const label = {
        text: lines.join(" "),
        width: Math.max(0, ...lines.map((line) => widthOf(line, FONT.note))) + 6,
        height: lines.length * LINE,
        layoutOptions: { "elk.edgeLabels.inline": "true" },
      };
      return { id: `arrow ${index}`, sources: [source], targets: [target], labels: lines.length > 0 ? [label] : [] };
    }),
  });
  return {
    width: graph.width ?? 0,
    height: graph.height ?? 0,
    figures: figures.map((figure, index) => {
      const { x = 0, y = 0 } = graph.children?.[index] ?? {};
      return { ...figure, x, y };
    }),
    routes: arrows.map((arrow, index) => {
      const { sections = [], labels: [label] = [] } = graph.edges?.[index] ?? {};
      const { x = 0, y = 0, width = 0, height = 0 } = label ?? {};
      return {
        arrow,
        points: sections.flatMap(({ startPoint, bendPoints = [], endPoint }) => [startPoint, ...bendPoints, endPoint]),
        label: label ? { x, y, width, height, lines: labels[index] ?? [] } : null,
      };
    }),
  };
}
