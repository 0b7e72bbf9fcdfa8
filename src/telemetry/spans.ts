// The names under gen_ai are from version 1.41 of the OpenTelemetry semantic conventions, where they are in development.

import { type Attributes, ROOT_CONTEXT, SpanKind, SpanStatusCode, type Tracer, trace } from "@opentelemetry/api";
import type { Row } from "../contract/row.ts";

/** The attributes of both a run's span and its metrics. Each has few distinct values, as a metric's labels must. */
export function commonAttributes({ run, model, provider }: Row<"run-ended">): Attributes {
  return withoutNulls({
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.agent.name": run.agent,
    "gen_ai.provider.name": provider ?? run.agent,
    "gen_ai.request.model": model,
    "error.type": run.reason,
  });
}

/** Writes an ended run's spans. They come from the journal, so a daemon's crash during the run loses none. */
export function traceRun(tracer: Tracer, row: Row<"run-ended">, calls: Row<"tool">[]): void {
  const { run } = row;
  const content = process.env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT?.toLowerCase() === "true";
  const attributes = withoutNulls({
    "gen_ai.conversation.id": run.sessionId,
    "gen_ai.usage.input_tokens": run.usage.inputTokens,
    "gen_ai.usage.output_tokens": run.usage.outputTokens,
    "gen_ai.usage.cache_read.input_tokens": run.usage.cachedTokens,
    "unwedge.cost_usd": run.usage.costUsd,
    "unwedge.run.id": run.id,
    "unwedge.task.id": run.taskId,
    "unwedge.attempt": run.attempt,
    "unwedge.outcome": run.outcome,
    "unwedge.task.title": content ? run.title : null,
  });
  const span = tracer.startSpan(`invoke_agent ${run.agent}`, {
    kind: SpanKind.CLIENT,
    startTime: new Date(run.startedAt),
    attributes: { ...commonAttributes(row), ...attributes },
  });
  for (const { name, callId, call, failed, durationMs, endedAt } of calls) {
    const attributes = withoutNulls({
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": name,
      "gen_ai.tool.call.id": callId,
      "gen_ai.tool.call.arguments": content ? call.slice(name.length + 2) : null,
      "error.type": failed ? "tool_error" : null,
    });
    const startTime = new Date(Date.parse(endedAt) - durationMs);
    const child = tracer.startSpan(
      `execute_tool ${name}`,
      { startTime, attributes },
      trace.setSpan(ROOT_CONTEXT, span),
    );
    if (failed) child.setStatus({ code: SpanStatusCode.ERROR });
    child.end(new Date(endedAt));
  }
  // The run's `detail` is left out, since it can quote a tool's command.
  if (run.reason) span.setStatus({ code: SpanStatusCode.ERROR, message: run.reason });
  span.end(new Date(run.endedAt ?? row.ts));
}

function withoutNulls(attributes: Record<string, string | number | null>): Attributes {
  return Object.fromEntries(Object.entries(attributes).filter(([, value]) => value !== null)) as Attributes;
}
