import { setImmediate } from "node:timers/promises";
import { PrometheusExporter, PrometheusSerializer } from "@opentelemetry/exporter-prometheus";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { MeterProvider, PeriodicExportingMetricReader } from "@opentelemetry/sdk-metrics";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import type { Journal } from "../contract/journal.ts";
import { messageOf } from "../contract/refusal.ts";
import type { Row } from "../contract/row.ts";
import { VERSION } from "../contract/version.ts";
import { COUNTED, instrumentDaemon, type Observe } from "./alerting.ts";
import { otlpProtocol } from "./environment.ts";
import { instrumentRuns } from "./metrics.ts";
import { traceRun } from "./spans.ts";

const MAX_TOOL_SPANS = 2000;

export interface Telemetry {
  prometheus(): Promise<string>;
  shutdown(): Promise<unknown>;
}

/** Derives spans and metrics from the journal's rows after `since`, so it can be loaded late and miss nothing. */
export async function startTelemetry(
  journal: Journal,
  since: number,
  observe: Observe,
  warn: (message: string) => void,
): Promise<Telemetry> {
  const resource = defaultResource()
    .merge(resourceFromAttributes({ "service.name": "unwedge", "service.version": VERSION }))
    .merge(detectResources({ detectors: [envDetector] }));
  const [spanExporter, metricExporter] = await exporters(warn);
  const scrape = new PrometheusExporter({ preventServerStart: true });
  const exportIntervalMillis = Number(process.env.OTEL_METRIC_EXPORT_INTERVAL) || 60_000;
  const push = metricExporter
    ? [new PeriodicExportingMetricReader({ exporter: metricExporter, exportIntervalMillis })]
    : [];
  const meters = new MeterProvider({ resource, readers: [scrape, ...push] });
  const spanProcessors = spanExporter
    ? [new BatchSpanProcessor(spanExporter, { maxQueueSize: 4 * MAX_TOOL_SPANS })]
    : [];
  const tracers = new BasicTracerProvider({ resource, spanProcessors });
  const meter = meters.getMeter("unwedge", VERSION);
  const [countRun, countRow] = [instrumentRuns(meter), instrumentDaemon(meter, observe)];

  const take = (row: Row) => {
    countRow(row);
    if (row.event !== "run-ended" || (row.run.role !== "task" && row.run.role !== "review")) return;
    countRun(row);
    if (!spanExporter) return;
    const calls = journal.read({ runId: row.runId, event: "tool", limit: MAX_TOOL_SPANS }) as Row<"tool">[];
    traceRun(tracers.getTracer("unwedge", VERSION), row, calls);
  };
  for (let after = since; ; await setImmediate()) {
    const rows = journal.read({ after, event: COUNTED, limit: 200 });
    rows.forEach(take);
    after = rows.at(-1)?.seq ?? after;
    if (rows.length < 200) break;
  }
  journal.subscribe(take);

  return {
    prometheus: async () => new PrometheusSerializer().serialize((await scrape.collect()).resourceMetrics),
    shutdown: () => Promise.allSettled([tracers.shutdown(), meters.shutdown()]),
  };
}

async function exporters(warn: (message: string) => void) {
  const [traces, metrics] = [otlpProtocol("TRACES"), otlpProtocol("METRICS")];
  if (traces === "grpc" || metrics === "grpc")
    warn("OTLP over gRPC is not supported, so http/protobuf is sent. Point the endpoint at the collector's HTTP port.");
  const spans =
    traces &&
    (await (traces === "http/json"
      ? import("@opentelemetry/exporter-trace-otlp-http")
      : import("@opentelemetry/exporter-trace-otlp-proto")));
  const points =
    metrics &&
    (await (metrics === "http/json"
      ? import("@opentelemetry/exporter-metrics-otlp-http")
      : import("@opentelemetry/exporter-metrics-otlp-proto")));
  const down = new Set<object>();
  return [
    spans ? warnOnFailure(new spans.OTLPTraceExporter(), down, warn) : null,
    points ? warnOnFailure(new points.OTLPMetricExporter(), down, warn) : null,
  ] as const;
}

interface Exporter<Items> {
  export(items: Items, done: (result: { code: number; error?: Error }) => void): void;
}

/** Makes the exporters warn once for each outage. `down` holds those whose last export failed. */
function warnOnFailure<E extends Exporter<never>>(exporter: E, down: Set<object>, warn: (message: string) => void): E {
  const send = exporter.export.bind(exporter);
  exporter.export = (items, done) =>
    send(items, (result) => {
      if (result.code !== 0 && down.size === 0)
        warn(`Telemetry could not be exported: ${messageOf(result.error ?? "the collector refused it")}`);
      if (result.code === 0) down.delete(exporter);
      else down.add(exporter);
      done(result);
    });
  return exporter;
}
