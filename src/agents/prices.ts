// List prices, from a table that is bundled with unwedge.

import type * as GenaiPrices from "@pydantic/genai-prices";
import type { Spending } from "./events.ts";

/** No provider's higher rate for long prompts begins below this size. */
const SHORT_REQUEST_TOKENS = 30_000;
const MOST_CACHED_MODELS = 256;

/** Tokens by kind, or else the dollars for one token of each kind. */
type ByKind = Record<"fresh" | "cached" | "written" | "output", number>;

const NONE: ByKind = { fresh: 0, cached: 0, written: 0, output: 0 };

/** `estimated`: the table lacks the model, and these are the highest of its family. */
type Rates = ByKind & { estimated?: true };

/** The makers whose models the agents use by default, each with the first word of those models' names. */
const MAKERS = { anthropic: /^claude/, openai: /^(gpt|o\d|codex)/, google: /^gemini/ };

/** A look-up takes half a millisecond, which is too long for each run of a list. Null marks a model with no price. */
const shortRates = new Map<string, Rates | null>();

/**
 * The cost in US dollars, or null for a model of no known family. The size of each request in a sum is unknown, so a
 * sum is priced at the rates for short requests.
 */
export function listPrice({ usage, model, cacheWriteTokens, summed }: Spending, provider?: string): number | null {
  const input = usage.inputTokens ?? 0;
  const output = usage.outputTokens ?? 0;
  if (!model || input + output === 0) return null;
  const cached = Math.min(input, usage.cachedTokens ?? 0);
  const written = Math.min(input - cached, cacheWriteTokens ?? 0);
  const fresh = input - cached - written;
  const name = nameOf(model);
  const rates = shortRatesOf(name, provider);
  if (!rates) return null;
  if (!summed && !rates.estimated && input > SHORT_REQUEST_TOKENS)
    return priceRequest({ fresh, cached, written, output }, name, provider);
  return fresh * rates.fresh + cached * rates.cached + written * rates.written + output * rates.output;
}

/** Whether `listPrice` only has the prices of the model's family to go by. */
export function isEstimate(model: string, provider?: string): boolean {
  return shortRatesOf(nameOf(model), provider)?.estimated === true;
}

/** claude marks a long context window as `model[1m]`. */
function nameOf(model: string): string {
  return model.slice(0, 200).replace(/\[\w+\]$/, "");
}

function shortRatesOf(model: string, provider: string | undefined): Rates | null {
  const key = `${provider} ${model}`;
  const known = shortRates.get(key);
  if (known !== undefined) return known;
  const rates = listedRates(model, provider) ?? familyRates(model);
  if (shortRates.size >= MOST_CACHED_MODELS) shortRates.clear();
  shortRates.set(key, rates);
  return rates;
}

function listedRates(model: string, provider: string | undefined): ByKind | null {
  const [fresh, cached, written, output] = Object.keys(NONE).map((kind) => {
    const dollars = priceRequest({ ...NONE, [kind]: SHORT_REQUEST_TOKENS }, model, provider);
    return dollars === null ? undefined : dollars / SHORT_REQUEST_TOKENS;
  });
  const priced = fresh !== undefined && output !== undefined;
  return priced ? { fresh, cached: cached ?? fresh, written: written ?? fresh, output } : null;
}

/** The rates of the family's dearest model, by what a token in and a token out cost together. */
function familyRates(model: string): Rates | null {
  const [dearest] = familyOf(model.slice(model.lastIndexOf("/") + 1).toLowerCase())
    .flatMap(({ id, maker }) => listedRates(id, maker) ?? [])
    .sort((a, b) => b.fresh + b.output - (a.fresh + a.output));
  return dearest ? { ...dearest, estimated: true } : null;
}

/** `claude-sonnet-9` and `sonnet` are of the Sonnets. `claude-saga-1` shares only one word, and is of all the Claudes. */
function familyOf(name: string): { id: string; maker: string }[] {
  const wordsOf = (id: string): string[] => id.match(/[a-z]+/g) ?? [];
  const [maker, line] =
    Object.entries(MAKERS).find(([, first]) => first.test(name)) ??
    (/claude|^(opus|sonnet|haiku|fable)/.test(name) ? (["anthropic", MAKERS.anthropic] as const) : []);
  if (!maker || !line) return [];
  const all = (table().findProvider({ providerId: maker })?.models ?? []).filter(({ id }) => line.test(id));
  const narrowed = wordsOf(name).reduce((models, word) => {
    const sharing = models.filter(({ id }) => wordsOf(id).includes(word));
    // A word such as "preview" says nothing of a model's size.
    return sharing.length > 0 && !/^(preview|latest|exp|v)$/.test(word) ? sharing : models;
  }, all);
  return narrowed.map(({ id }) => ({ id, maker }));
}

/** The table takes 50 ms or more to load. `require` puts that off until first use, and keeps pricing synchronous. */
function table(): typeof GenaiPrices {
  return require("@pydantic/genai-prices");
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
  const { calcPrice } = table();
  try {
    return calcPrice(tokens, model, { providerId })?.total_price ?? null;
  } catch {
    // It throws on counts that it cannot price, which leaves the cost unknown.
    return null;
  }
}
