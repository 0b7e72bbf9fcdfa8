type Signal = "TRACES" | "METRICS";

/** The OTLP encoding that the standard variables ask for. Null if they ask for no export of this signal. */
export function otlpProtocol(signal: Signal, env = process.env): string | null {
  const exporters = env[`OTEL_${signal}_EXPORTER`];
  const endpoint = env[`OTEL_EXPORTER_OTLP_${signal}_ENDPOINT`] || env.OTEL_EXPORTER_OTLP_ENDPOINT;
  const wanted = exporters ? exporters.split(",").some((name) => name.trim() === "otlp") : Boolean(endpoint);
  if (!wanted || env.OTEL_SDK_DISABLED?.toLowerCase() === "true") return null;
  return env[`OTEL_EXPORTER_OTLP_${signal}_PROTOCOL`] || env.OTEL_EXPORTER_OTLP_PROTOCOL || "http/protobuf";
}
