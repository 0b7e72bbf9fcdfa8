import type * as GenaiPrices from "@pydantic/genai-prices";
import type { Spending } from "./events.ts";

/** Below the size at which any provider's higher rate for long prompts begins. */
const SHORT_REQUEST_TOKENS = 30_000;

/**
 * The cost in US dollars at the provider's list price, from a table that is bundled with unwedge. Null for a model that
 * the table lacks. The size of each request in a sum is unknown, so a sum is priced at the rate for short requests.
 */
export function listPrice({ usage, model, cacheWriteTokens, summed }: Spending, provider?: string): number | null {
  const input = usage.inputTokens ?? 0;
  const output = usage.outputTokens ?? 0;
  if (!model || input + output === 0) return null;
  const cached = Math.min(input, usage.cachedTokens ?? 0);
  const written = Math.min(input - cached, cacheWriteTokens ?? 0);
  // Division by a power of two is exact, so the parts of the input still fit in it.
  const requests = summed ? 2 ** Math.max(0, Math.ceil(Math.log2(input / SHORT_REQUEST_TOKENS))) : 1;
  const tokens = {
    input_tokens: input / requests,
    output_tokens: output / requests,
    cache_read_tokens: cached / requests,
    cache_write_tokens: written / requests,
  };
  // claude marks a long context window as `model[1m]`, and other CLIs write `provider/model`.
  const name = model.slice(0, 200).replace(/\[\w+\]$/, "");
  const dollars =
    (provider ? lookUp(tokens, name, provider) : null) ?? lookUp(tokens, name.slice(name.lastIndexOf("/") + 1));
  return dollars === null ? null : dollars * requests;
}

function lookUp(tokens: GenaiPrices.Usage, model: string, providerId?: string): number | null {
  // The table takes 50 ms and 16 MB to load. `require` puts that off until first use, and keeps pricing synchronous.
  const { calcPrice }: typeof GenaiPrices = require("@pydantic/genai-prices");
  try {
    return calcPrice(tokens, model, { providerId })?.total_price ?? null;
  } catch {
    // It throws on counts that it cannot price, which leaves the cost unknown.
    return null;
  }
}
