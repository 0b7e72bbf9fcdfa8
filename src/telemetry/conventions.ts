// Every name that unwedge exports. Those under gen_ai are from version 1.41 of the OpenTelemetry semantic conventions,
// where they are still in development.

export const OPERATION = { invokeAgent: "invoke_agent", executeTool: "execute_tool" } as const;

export const ATTRIBUTE = {
  operation: "gen_ai.operation.name",
  provider: "gen_ai.provider.name",
  agent: "gen_ai.agent.name",
  conversation: "gen_ai.conversation.id",
  model: "gen_ai.request.model",
  inputTokens: "gen_ai.usage.input_tokens",
  outputTokens: "gen_ai.usage.output_tokens",
  cachedTokens: "gen_ai.usage.cache_read.input_tokens",
  tokenType: "gen_ai.token.type",
  toolName: "gen_ai.tool.name",
  toolCallId: "gen_ai.tool.call.id",
  toolArguments: "gen_ai.tool.call.arguments",
  errorType: "error.type",
  runId: "unwedge.run.id",
  taskId: "unwedge.task.id",
  attempt: "unwedge.attempt",
  title: "unwedge.task.title",
  outcome: "unwedge.outcome",
  costUsd: "unwedge.cost_usd",
  state: "unwedge.state",
} as const;

export const METRIC = {
  tokens: "gen_ai.client.token.usage",
  duration: "gen_ai.client.operation.duration",
  runs: "unwedge.runs",
  cost: "unwedge.cost_usd",
  lost: "unwedge.lost_seconds",
  workers: "unwedge.workers",
  pending: "unwedge.queue.pending",
  degraded: "unwedge.degraded",
} as const;

/** The standard environment variable that allows prompts and tool arguments in spans. */
export const CAPTURE_CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";
