import type { ELK, ElkPoint } from "elkjs/lib/elk-api.js";
import type { Chart } from "../../src/contract/chart.ts";
import { type Figure, layOut, type Route } from "./layout.ts";
import { FONT, LINE, NAME_HEIGHT, PADDING } from "./measure.ts";
import { outline } from "./outline.ts";

const WIDTH = 970;
const CORNER = 6;
const INK = { text: "#1b2230", soft: "#566073", line: "#7a8496", border: "#b9c1ce", paper: "#fff", shade: "#f3f5f8" };

/**
 * Draws a chart. Its looks are all in attributes, so it stands alone and needs no exception from a content security
 * policy. The dashboard restyles it by class, and finds its parts by `data-state`, `data-edges` and `data-timer`.
 */
export async function toSvg(chart: Chart, elk: ELK, top?: Partial<Chart["nodes"][number]>): Promise<string> {
  const machine = await layOut(elk, outline(chart, top), WIDTH);
  const [width, height] = [Math.ceil(machine.width), Math.ceil(machine.height)];
  return tag(
    "svg",
    {
      xmlns: "http://www.w3.org/2000/svg",
      viewBox: `0 0 ${width} ${height}`,
      width,
      height,
      role: "group",
      "aria-label": `The ${chart.name} statechart`,
      "font-family": FONT.family,
      "font-size": FONT.note,
    },
    state(machine, 0),
  );
}

function state({ box, notes, content, inset, x, y, width, height }: Figure, depth: number, region = false): string {
  const leaf = box.children.length === 0;
  const shaded = !leaf && depth % 2 === 1;
  const fill = shaded ? INK.shade : INK.paper;
  const frame = { width, height, rx: 7, fill, stroke: depth > 0 ? INK.border : "none" };
  const ring = { x: 3, y: 3, width: width - 6, height: height - 6, rx: 4, fill: "none", stroke: INK.line };
  const name = { x: PADDING + (box.initial ? 12 : 0), y: 17.5, "font-size": FONT.name, "font-weight": "bold" };
  return tag(
    "g",
    {
      class: `state ${leaf ? "leaf" : "group"} ${shaded ? "shaded" : "plain"}`,
      "data-state": box.id,
      transform: shift({ x, y }),
    },
    box.description && tag("title", {}, escaped(box.description)),
    tag("rect", { class: "frame", ...frame, ...(region && { "stroke-dasharray": "5 4" }) }),
    box.type === "final" && tag("rect", { class: "ring", ...ring }),
    box.initial && tag("circle", { class: "initial", cx: PADDING + 3.5, cy: 13, r: 3.5, fill: INK.text }),
    text(box.key, { class: "name", ...name, fill: INK.text }),
    box.timed && tag("text", { "data-timer": box.id, x: width - PADDING + 2, y: 17.5, "text-anchor": "end" }),
    ...notes.map(({ text: words, edge }, index) =>
      text(words, {
        class: "note",
        ...(edge === null ? { "font-style": "italic" } : { "data-edges": edge }),
        x: PADDING,
        y: NAME_HEIGHT + 7 + LINE * index,
        fill: INK.soft,
      }),
    ),
    !leaf &&
      tag(
        "g",
        { transform: shift(inset) },
        ...content.figures.map((child) => state(child, depth + 1, box.type === "parallel")),
        ...content.routes.map((route) => arrow(route, fill)),
      ),
  );
}

function arrow({ arrow: { edges, indirect }, points, label }: Route, paper: string): string {
  const dashes = indirect && { "stroke-dasharray": "4 3" };
  const { lines = [], ...plate } = label ?? {};
  return tag(
    "g",
    { class: "arrow", "data-edges": edges.join(" ") },
    tag("path", { class: "shaft", d: rounded(points), fill: "none", stroke: INK.line, "stroke-width": 1.2, ...dashes }),
    tag("path", { class: "head", d: head(points), fill: INK.line }),
    label && tag("rect", { class: "plate", ...plate, fill: paper }),
    ...lines.map(
      ({ text: words, edge }, index) =>
        label &&
        text(words, {
          class: "note",
          "data-edges": edge,
          x: label.x + label.width / 2,
          y: label.y + 10.5 + index * LINE,
          "text-anchor": "middle",
          fill: INK.soft,
        }),
    ),
  );
}

function rounded(points: ElkPoint[]): string {
  const steps = points.map((point, index) => {
    const [before, after] = [points[index - 1], points[index + 1]];
    if (!before) return `M${pair(point)}`;
    if (!after) return `L${pair(towards(point, before, 4))}`;
    return `L${pair(towards(point, before, CORNER))} Q${pair(point)} ${pair(towards(point, after, CORNER))}`;
  });
  return steps.join(" ");
}

function head(points: ElkPoint[]): string {
  const [before, tip] = points.slice(-2);
  if (!before || !tip) return "";
  const [dx, dy] = [Math.sign(Math.round(tip.x - before.x)), Math.sign(Math.round(tip.y - before.y))];
  const barb = (side: number) => pair({ x: tip.x - 7 * dx + side * dy, y: tip.y - 7 * dy + side * dx });
  return `M${pair(tip)} L${barb(3.5)} L${barb(-3.5)} Z`;
}

/** The point `distance` along a horizontal or vertical line, but no further than halfway. */
function towards(from: ElkPoint, to: ElkPoint, distance: number): ElkPoint {
  const part = (span: number) => Math.sign(span) * Math.min(distance, Math.abs(span) / 2);
  return { x: from.x + part(to.x - from.x), y: from.y + part(to.y - from.y) };
}

function text(words: string, attributes: object): string {
  return tag("text", attributes, escaped(words));
}

function tag(name: string, attributes: object, ...children: (string | false | null)[]): string {
  const written = Object.entries(attributes).map(
    ([key, value]) => ` ${key}="${typeof value === "number" ? round(value) : escaped(value)}"`,
  );
  const gap = name === "g" || name === "svg" ? "\n" : "";
  const inside = children.filter(Boolean).join(gap);
  return `<${name}${written.join("")}${inside ? `>${gap}${inside}${gap}</${name}>` : "/>"}`;
}

function shift(point: ElkPoint): string {
  return `translate(${pair(point)})`;
}

function pair({ x, y }: ElkPoint): string {
  return `${round(x)} ${round(y)}`;
}

function round(value: number): number {
  return Math.round(value * 2) / 2;
}

function escaped(words: string): string {
  return words.replace(/[&<>"]/g, (sign) => `&#${sign.charCodeAt(0)};`);
}
