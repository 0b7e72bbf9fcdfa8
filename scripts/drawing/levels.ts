import type { Chart } from "../../src/contract/chart.ts";
import { holds } from "./outline.ts";

/** The part of a chart that shows one state's children, with nothing of what is inside them. */
export function levelOf({ name, nodes, edges }: Chart, id: string): Chart {
  const children = nodes.filter(({ parent }) => parent === id);
  const childWith = (state: string) => children.find((child) => holds(child.id, state))?.id;
  const shown = edges.flatMap((edge) => {
    const source = edge.source === id ? "" : childWith(edge.source);
    const target = edge.target === null ? undefined : (childWith(edge.target) ?? edge.target);
    const isOwn = edge.source === source || source === "";
    if (source === undefined || !target || (source === target && !isOwn)) return [];
    if (source === "" && !childWith(target)) return [];
    // Its words belong to the level where it starts.
    return isOwn ? { ...edge, source, target } : { ...edge, source, target, label: "", event: edge.id, delay: null };
  });
  return { name, nodes: children.map((child) => ({ ...child, parent: "" })), edges: shown };
}
