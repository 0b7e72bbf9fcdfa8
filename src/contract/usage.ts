import type { Usage, UsageWindow } from "./run.ts";

export const NO_USAGE: Usage = { inputTokens: null, outputTokens: null, cachedTokens: null, costUsd: null };

/** Applies `merge` to each field of two usages. */
export function zipUsage(a: Usage, b: Usage, merge: (a: number | null, b: number | null) => number | null): Usage {
  return {
    inputTokens: merge(a.inputTokens, b.inputTokens),
    outputTokens: merge(a.outputTokens, b.outputTokens),
    cachedTokens: merge(a.cachedTokens, b.cachedTokens),
    costUsd: merge(a.costUsd, b.costUsd),
  };
}

export function addUsage(a: Usage, b: Usage): Usage {
  const sum = zipUsage(a, b, addKnown);
  return a.estimated || b.estimated ? { ...sum, estimated: true } : sum;
}

export function tokensOf(usage: Usage): number | null {
  return addKnown(usage.inputTokens, usage.outputTokens);
}

/** A sum is unknown only while all its parts are. */
function addKnown(a: number | null, b: number | null): number | null {
  return a === null ? b : a + (b ?? 0);
}

export function isUnpriced(usage: Usage): boolean {
  return usage.costUsd === null && Boolean(tokensOf(usage));
}

export const UNPRICED =
  "The agent reported no cost, so the limit on spend does not hold. Give its model `prices` in unwedge.yaml";

/** An agent's windows, with those that it has just reported in place of their earlier figures. */
export function withWindows(known: UsageWindow[] = [], reported: UsageWindow[]): UsageWindow[] {
  return [...new Map([...known, ...reported].map((window) => [window.name, window])).values()];
}

export function describeUse({ agent, name, usedPercent }: UsageWindow & { agent: string }): string {
  return `${agent} has used ${Math.round(usedPercent)}% of its ${name.replaceAll("_", "-")} window`;
}
