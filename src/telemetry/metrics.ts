import type { Meter } from "@opentelemetry/api";
import type { Row } from "../contract/row.ts";
import { Outcome } from "../contract/run.ts";
import { durationOf } from "../ui/format/run.ts";
import { commonAttributes } from "./spans.ts";

const powers = (base: number, count: number) => ({
  explicitBucketBoundaries: Array.from({ length: count }, (_, n) => base ** n),
});

/** Sets up the instruments for agents' runs, and returns the function that counts one. */
export function instrumentRuns(meter: Meter): (row: Row<"run-ended">) => void {
  const tokens = meter.createHistogram("gen_ai.client.token.usage", {
    unit: "{token}",
    description: "Tokens of a run",
    advice: powers(4, 14),
  });
  const duration = meter.createHistogram("gen_ai.client.operation.duration", {
    unit: "s",
    description: "Length of a run",
    advice: powers(2, 15),
  });
  const runs = meter.createCounter("unwedge.runs", { description: "Runs that have ended" });
  const cost = meter.createCounter("unwedge.cost_usd", { description: "Spend in US dollars, where known" });
  const lost = meter.createCounter("unwedge.lost_seconds", {
    description: "Time from a wedged run's last progress to its verdict",
  });
  for (const outcome of Outcome.options) runs.add(0, { "unwedge.outcome": outcome });
  for (const counter of [cost, lost]) counter.add(0);
  return (row) => {
    const { run } = row;
    const attributes = commonAttributes(row);
    const { inputTokens, outputTokens, costUsd } = run.usage;
    runs.add(1, { ...attributes, "unwedge.outcome": run.outcome ?? "" });
    duration.record(durationOf(run, 0) / 1000, attributes);
    lost.add(run.lostMs / 1000, attributes);
    if (costUsd !== null) cost.add(costUsd, attributes);
    if (inputTokens !== null) tokens.record(inputTokens, { ...attributes, "gen_ai.token.type": "input" });
    if (outputTokens !== null) tokens.record(outputTokens, { ...attributes, "gen_ai.token.type": "output" });
  };
}
