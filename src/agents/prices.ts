// List prices, from a table that is bundled with unwedge.

import type * as GenaiPrices from "@pydantic/genai-prices";
import type { Spending } from "./events.ts";

/** No provider's higher rate for long prompts begins below this size. */
const SHORT_REQUEST_TOKENS = 30_000;
const MOST_CACHED_MODELS = 256;

/** Tokens by kind, or else the dollars for one token of each kind. */
type ByKind = Record<"fresh" | "cached" | "written" | "output", number>;

const NONE: ByKind = { fresh: 0, cached: 0, written: 0, output: 0 };

/** A look-up takes half a millisecond, which is too long for each run of a list. Null marks a model with no price. */
const shortRates = new Map<string, ByKind | null>();

/**
 * The cost in US dollars, or null for a model that the table lacks. The size of each request in a sum is unknown, so a
 * sum is priced at the rates for short requests.
 */
export function listPrice({ usage, model, cacheWriteTokens, summed }: Spending, provider?: string): number | null {
  const input = usage.inputTokens ?? 0;
  const output = usage.outputTokens ?? 0;
  if (!model || input + output === 0) return null;
  const cached = Math.min(input, usage.cachedTokens ?? 0);
  const written = Math.min(input - cached, cacheWriteTokens ?? 0);
  const fresh = input - cached - written;
  // claude marks a long context window as `model[1m]`.
  const name = model.slice(0, 200).replace(/\[\w+\]$/, "");
  const rates = shortRatesOf(name, provider);
  if (!rates) return null;
  if (!summed && input > SHORT_REQUEST_TOKENS) return priceRequest({ fresh, cached, written, output }, name, provider);
  return fresh * rates.fresh + cached * rates.cached + written * rates.written + output * rates.output;
}

function shortRatesOf(model: string, provider: string | undefined): ByKind | null {
  const key = `${provider} ${model}`;
  const known = shortRates.get(key);
  if (known !== undefined) return known;
  const [fresh, cached, written, output] = Object.keys(NONE).map((kind) => {
    const dollars = priceRequest({ ...NONE, [kind]: SHORT_REQUEST_TOKENS }, model, provider);
    return dollars === null ? undefined : dollars / SHORT_REQUEST_TOKENS;
  });
  const priced = fresh !== undefined && output !== undefined;
  const rates = priced ? { fresh, cached: cached ?? fresh, written: written ?? fresh, output } : null;
  if (shortRates.size >= MOST_CACHED_MODELS) shortRates.clear();
  shortRates.set(key, rates);
  return rates;
}

/** Tries the agent's provider first, and then the model's maker, without any `provider/` before the name. */
function priceRequest({ fresh, cached, written, output }: ByKind, model: string, provider?: string): number | null {
  const tokens = {
    input_tokens: fresh + cached + written,
    cache_read_tokens: cached,
    cache_write_tokens: written,
    output_tokens: output,
  };
  return (provider ? lookUp(tokens, model, provider) : null) ?? lookUp(tokens, model.slice(model.lastIndexOf("/") + 1));
}

function lookUp(tokens: GenaiPrices.Usage, model: string, providerId?: string): number | null {
  // The table takes 50 ms or more to load. `require` puts that off until first use, and keeps pricing synchronous.
  const { calcPrice }: typeof GenaiPrices = require("@pydantic/genai-prices");
  try {
    return calcPrice(tokens, model, { providerId })?.total_price ?? null;
  } catch {
    // It throws on counts that it cannot price, which leaves the cost unknown.
    return null;
  }
}
