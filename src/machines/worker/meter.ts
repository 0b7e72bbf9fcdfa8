// Adds up what a run has spent, from figures that agents give per message, per result or per session.

import type { Spending, UsageEvent } from "../../agents/events.ts";
import { isEstimate, listPrice } from "../../agents/prices.ts";
import type { Price } from "../../agents/profile.ts";
import type { Usage } from "../../contract/run.ts";
import { addUsage, isUnpriced, NO_USAGE, zipUsage } from "../../contract/usage.ts";
import type { RunFacts } from "./facts.ts";
import type { Meter, MeteredMessage, Progress, Tally } from "./progress-facts.ts";

const MOST_MESSAGES = 64;
const MOST_MODELS = 16;

type Session = Progress["session"];

export function newMeter(before: Usage): Meter {
  return { increments: [], estimates: [], messages: [], session: NO_USAGE, before };
}

export function measure(meter: Meter, event: UsageEvent, session: Session): Meter {
  switch (event.scope) {
    case "increment":
      return { ...meter, increments: add(meter.increments, tallyOf(event, session)), estimates: [], messages: [] };
    case "session": {
      // The session's tokens include all that was counted so far.
      const counted = typeof event.usage.inputTokens === "number" ? newMeter(meter.before) : meter;
      return { ...counted, session: overlay(meter.session, event.usage), before: overlay(meter.before, event.before) };
    }
    case "estimate":
      return estimate(meter, event, session);
  }
}

function estimate(meter: Meter, event: Extract<UsageEvent, { scope: "estimate" }>, session: Session): Meter {
  const { within, rough, summed } = event;
  const latest = meter.messages.find((message) => message.within === within);
  if (rough && latest && !latest.rough) return meter;
  const same = latest && latest.rough === rough && (event.message ?? latest.id) === latest.id ? latest : undefined;
  const usage = greater(same?.usage ?? NO_USAGE, event.usage);
  const cacheWriteTokens = event.cacheWriteTokens ?? same?.cacheWriteTokens;
  const tally = tallyOf({ usage, model: event.model ?? same?.model, cacheWriteTokens, summed }, session);
  const message: MeteredMessage = { ...tally, id: event.message ?? same?.id, within, rough, cacheWriteTokens };

  const messages = [...meter.messages.filter((other) => other !== latest), message];
  const finished = messages.splice(0, messages.length - MOST_MESSAGES);
  if (latest && !same && !latest.rough) finished.push(latest);
  return { ...meter, messages, estimates: finished.reduce(add, meter.estimates) };
}

/**
 * This run's own usage. Its cost is the one that the agent reported, or else from the user's `prices`, or else the list
 * price. With none reported, it is unknown if any part has no price.
 */
export function usageOf({ progress: { meter, session }, prices, model: asked }: RunFacts): Usage {
  // A total below the earlier one means that the agent started counting afresh.
  const share = zipUsage(meter.session, meter.before, (total, before) =>
    total !== null && before !== null && before <= total ? total - before : total,
  );
  // A cost for the whole session covers the increments too.
  const settled: Tally[] =
    share.costUsd === null
      ? [...meter.increments, { usage: share, listUsd: null }]
      : [{ usage: meter.increments.map(({ usage }) => usage).reduce(addUsage, share), listUsd: null }];
  const tallies = [...settled, ...meter.estimates, ...meter.messages];

  const priced = ({ usage, model, listUsd }: Tally): Usage => {
    if (usage.costUsd || usage.inputTokens === null) return usage;
    const name = [model, session.model, asked].find((name) => name && Object.hasOwn(prices, name));
    const price = name ? prices[name] : undefined;
    if (price) return { ...usage, costUsd: costAt(price, usage) };
    const listed = model ?? session.model ?? asked;
    if (usage.costUsd !== null || !listed) return usage;
    const costUsd = model ? listUsd : listPrice({ usage, model: listed, summed: true }, session.provider);
    return costUsd && isEstimate(listed, session.provider)
      ? { ...usage, costUsd, estimated: true }
      : { ...usage, costUsd };
  };
  const parts = tallies.map(priced);
  const total = parts.reduce(addUsage, NO_USAGE);
  const reported = tallies.some(({ usage }) => usage.costUsd !== null);
  return !reported && parts.some(isUnpriced) ? { ...total, costUsd: null, estimated: undefined } : total;
}

function costAt(price: Price, { inputTokens, outputTokens, cachedTokens }: Usage): number {
  const cached = cachedTokens ?? 0;
  const input = ((inputTokens ?? 0) - cached) * price.input + cached * (price.cached ?? price.input);
  return (input + (outputTokens ?? 0) * price.output) / 1e6;
}

/** The list price is looked up as each request is seen, since a provider's rate can depend on the request's size. */
function tallyOf(spending: Spending, session: Session): Tally {
  const model = spending.model ?? session.model;
  const usage = overlay(NO_USAGE, spending.usage);
  return { model, usage, listUsd: usage.costUsd === null ? listPrice({ ...spending, model }, session.provider) : null };
}

/** Tokens with a reported cost are kept apart from those without, which still need a price. */
function add(tallies: Tally[], { model, usage, listUsd }: Tally): Tally[] {
  const alike = tallies.filter((tally) => (tally.usage.costUsd === null) === (usage.costUsd === null));
  const into = alike.find((tally) => tally.model === model) ?? alike[MOST_MODELS - 1];
  if (!into) return [...tallies, { model, usage, listUsd }];
  const sum = listUsd === null ? into.listUsd : listUsd + (into.listUsd ?? 0);
  return tallies.map((tally) =>
    tally === into ? { ...into, usage: addUsage(into.usage, usage), listUsd: sum } : tally,
  );
}

function overlay(usage: Usage, newer: Partial<Usage> = {}): Usage {
  return zipUsage(usage, { ...NO_USAGE, ...newer }, (old, value) => value ?? old);
}

function greater(usage: Usage, newer: Partial<Usage>): Usage {
  return zipUsage(usage, overlay(usage, newer), (old, value) => (old !== null && old > (value ?? 0) ? old : value));
}
