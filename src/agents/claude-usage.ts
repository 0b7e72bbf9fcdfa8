// The tokens and cost in claude's events.

import { NO_USAGE, zipUsage } from "../contract/usage.ts";
import { type Json, num, obj, str, sum } from "./adapter.ts";
import type { AgentEvent, Spending } from "./events.ts";

/** The tokens so far of a message that is under way. */
export function messageUsage({ usage, id, model }: Json, within: string | undefined): AgentEvent[] {
  if (!usage) return [];
  const whose = { message: str(id), within, model: within && str(model) };
  return [{ type: "usage", scope: "estimate", ...spending(usage), ...whose }];
}

/** A report on a sub-agent gives about the size of its context, which is the least that it can have spent. */
export function reportedUsage(usage: unknown, within: string): AgentEvent {
  const inputTokens = num(obj(usage).total_tokens);
  return { type: "usage", scope: "estimate", usage: { inputTokens }, within, rough: true, summed: true };
}

/**
 * A result's `usage` is the main agent's alone. `modelUsage` has the sub-agents' too, but counts the whole session,
 * across resumes. A run's first result shows how much of that came before the run.
 */
export function resultUsage(line: Json): AgentEvent[] {
  const total = allModels(line.modelUsage);
  const own = allModels(line.model_usage_since_last_result);
  const earlier = zipUsage(total, own, (all, part) => (all === null || part === null ? null : Math.max(0, all - part)));
  const session: AgentEvent = {
    type: "usage",
    scope: "session",
    usage: { ...total, costUsd: num(line.total_cost_usd) },
    before: line.result_index === 0 ? earlier : NO_USAGE,
  };
  if (total.inputTokens !== null) return [session];
  return [{ type: "usage", scope: "increment", ...spending(line.usage), summed: true }, session];
}

function allModels(models: unknown) {
  const rows = Object.values(obj(models)).map(obj);
  const total = (...keys: string[]) => sum(...rows.flatMap((row) => keys.map((key) => row[key])));
  return {
    inputTokens: total("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"),
    outputTokens: total("outputTokens"),
    cachedTokens: total("cacheReadInputTokens"),
    costUsd: total("costUSD"),
  };
}

function spending(usage: unknown): Spending {
  const { input_tokens, cache_read_input_tokens, cache_creation_input_tokens, output_tokens } = obj(usage);
  return {
    usage: {
      inputTokens: sum(input_tokens, cache_read_input_tokens, cache_creation_input_tokens),
      outputTokens: num(output_tokens),
      cachedTokens: num(cache_read_input_tokens),
    },
    cacheWriteTokens: num(cache_creation_input_tokens),
  };
}
