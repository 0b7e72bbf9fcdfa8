import type { Chart } from "../contract/chart.ts";

export function toMermaid({ nodes, edges }: Chart): string {
  const name = (id: string) => id.replace(/\W/g, "_");
  const within = (parent: string, indent: string, parallel: boolean): string[] =>
    nodes
      .filter((node) => node.parent === parent)
      .flatMap(({ id, key, type, initial }, index) => {
        const inner = within(id, `${indent}  `, type === "parallel");
        return [
          ...(parallel && index > 0 ? [`${indent}--`] : []),
          ...(inner.length > 0
            ? [`${indent}state "${key}" as ${name(id)} {`, ...inner, `${indent}}`]
            : [`${indent}state "${key}" as ${name(id)}`]),
          ...(initial ? [`${indent}[*] --> ${name(id)}`] : []),
          ...(type === "final" ? [`${indent}${name(id)} --> [*]`] : []),
        ];
      });
  const arrows = edges.flatMap(({ source, target, label }) =>
    target === null ? [] : `  ${name(source)} --> ${name(target)}${label && `: ${label}`}`,
  );
  return `${["stateDiagram-v2", ...within("", "  ", false), ...arrows].join("\n")}\n`;
}
