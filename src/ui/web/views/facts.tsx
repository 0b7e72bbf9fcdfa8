import { type ComponentChildren, h } from "preact";
import type { Usage } from "../../../contract/run.ts";
import { formatCount, formatDollars } from "../../../text/units.ts";
import type { Fields } from "../../format/explanation.ts";
import { Prose } from "./prose.tsx";

/** Named values. One that is empty is left out. */
export function Facts({ facts, look = "facts" }: { facts: Record<string, ComponentChildren>; look?: string }) {
  const known = Object.entries(facts).filter(([, value]) => value);
  return (
    <dl class={look}>
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** Fields as the terminal shows them, with their lines kept. */
export function TextFacts({ fields }: { fields: Fields }) {
  const texts = Object.entries(fields).map(([name, lines]) => [
    name,
    lines.length > 0 && h(Prose, { text: lines.join("\n") }),
  ]);
  return <Facts facts={Object.fromEntries(texts)} />;
}

export function usageFacts({ inputTokens, cachedTokens, outputTokens, costUsd }: Usage) {
  const cached = cachedTokens ? ` (${formatCount(cachedTokens)} cached)` : "";
  return {
    Tokens:
      (inputTokens ?? outputTokens) !== null &&
      `${formatCount(inputTokens)} in${cached} · ${formatCount(outputTokens)} out`,
    Cost: costUsd !== null && formatDollars(costUsd),
  };
}

export function dateAndTime(time: string): string {
  return new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });
}

export function clockTime(time: string | number): string {
  return new Date(time).toLocaleTimeString([], { hourCycle: "h23" });
}
