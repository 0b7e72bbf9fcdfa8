import { type Attributes, ROOT_CONTEXT, SpanKind, SpanStatusCode, type Tracer, trace } from "@opentelemetry/api";
import type { Row } from "../contract/row.ts";
import { ATTRIBUTE, CAPTURE_CONTENT, OPERATION } from "./conventions.ts";

/** The attributes of both a run's span and its metrics. Each has few distinct values, as a metric's labels must. */
export function commonAttributes({ run, model, provider }: Row<"run-ended">): Attributes {
  return withoutNulls({
    [ATTRIBUTE.operation]: OPERATION.invokeAgent,
    [ATTRIBUTE.agent]: run.agent,
    [ATTRIBUTE.provider]: provider ?? run.agent,
    [ATTRIBUTE.model]: model,
    [ATTRIBUTE.errorType]: run.reason,
  });
}

/** Writes an ended run's spans. They come from the journal, so a daemon's crash during the run loses none. */
export function traceRun(tracer: Tracer, row: Row<"run-ended">, calls: Row<"tool">[]): void {
  const { run } = row;
  const content = process.env[CAPTURE_CONTENT]?.toLowerCase() === "true";
  const attributes = withoutNulls({
    [ATTRIBUTE.conversation]: run.sessionId,
    [ATTRIBUTE.inputTokens]: run.usage.inputTokens,
    [ATTRIBUTE.outputTokens]: run.usage.outputTokens,
    [ATTRIBUTE.cachedTokens]: run.usage.cachedTokens,
    [ATTRIBUTE.costUsd]: run.usage.costUsd,
    [ATTRIBUTE.runId]: run.id,
    [ATTRIBUTE.taskId]: run.taskId,
    [ATTRIBUTE.attempt]: run.attempt,
    [ATTRIBUTE.outcome]: run.outcome,
    [ATTRIBUTE.title]: content ? run.title : null,
  });
  const span = tracer.startSpan(`${OPERATION.invokeAgent} ${run.agent}`, {
    kind: SpanKind.CLIENT,
    startTime: new Date(run.startedAt),
    attributes: { ...commonAttributes(row), ...attributes },
  });
  for (const { name, callId, call, failed, durationMs, endedAt } of calls) {
    const attributes = withoutNulls({
      [ATTRIBUTE.operation]: OPERATION.executeTool,
      [ATTRIBUTE.toolName]: name,
      [ATTRIBUTE.toolCallId]: callId,
      [ATTRIBUTE.toolArguments]: content ? call.slice(name.length + 2) : null,
      [ATTRIBUTE.errorType]: failed ? "tool_error" : null,
    });
    const startTime = new Date(Date.parse(endedAt) - durationMs);
    const child = tracer.startSpan(
      `${OPERATION.executeTool} ${name}`,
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
