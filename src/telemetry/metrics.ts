import type { Meter } from "@opentelemetry/api";
import type { Row } from "../contract/row.ts";
import type { Status } from "../contract/status.ts";
import { durationOf } from "../ui/format/run.ts";
import { commonAttributes } from "./spans.ts";

const powers = (base: number, count: number) => ({
  explicitBucketBoundaries: Array.from({ length: count }, (_, n) => base ** n),
});

/** Sets the instruments up, and returns the function that counts a run. Gauges are read from the live status. */
export function instrument(meter: Meter, status: () => Status): (row: Row<"run-ended">) => void {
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
  const workers = meter.createObservableGauge("unwedge.workers", { description: "Live workers" });
  const pending = meter.createObservableGauge("unwedge.queue.pending", { description: "Tasks that wait" });
  const degraded = meter.createObservableGauge("unwedge.degraded", {
    description: "1 while something is wrong with the daemon",
  });
  meter.addBatchObservableCallback(
    (result) => {
      const now = status();
      for (const [state, count] of Object.entries(now.runs.byState))
        result.observe(workers, count, { "unwedge.state": state });
      result.observe(pending, now.queue.pending);
      result.observe(degraded, Math.min(1, now.degraded.length));
    },
    [workers, pending, degraded],
  );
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
