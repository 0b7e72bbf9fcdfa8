import type { UsageEvent } from "../../agents/events.ts";
import type { Usage } from "../../contract/run.ts";
import { addUsage, NO_USAGE, zipUsage } from "../../contract/usage.ts";
import type { RunFacts } from "./facts.ts";
import type { Meter } from "./progress-facts.ts";

export function newMeter(before: Usage): Meter {
  return { increments: NO_USAGE, estimates: NO_USAGE, message: { usage: NO_USAGE }, session: NO_USAGE, before };
}

export function measure(meter: Meter, event: UsageEvent): Meter {
  switch (event.scope) {
    case "increment": {
      const increments = addUsage(meter.increments, overlay(NO_USAGE, event.usage));
      return { ...meter, increments, estimates: NO_USAGE, message: { usage: NO_USAGE } };
    }
    case "session":
      return { ...meter, session: overlay(meter.session, event.usage), before: overlay(meter.before, event.before) };
    case "estimate": {
      const { id, usage } = meter.message;
      if ((event.message ?? id) === id) return { ...meter, message: { id, usage: greater(usage, event.usage) } };
      const message = { id: event.message, usage: overlay(NO_USAGE, event.usage) };
      return { ...meter, estimates: addUsage(meter.estimates, usage), message };
    }
  }
}

/** This run's own usage. What the agent did not price is priced from the config, if the model is there. */
export function usageOf({ progress: { meter, session }, prices, model }: RunFacts): Usage {
  // A total below the earlier one means that the agent started counting afresh.
  const share = zipUsage(meter.session, meter.before, (total, before) =>
    total !== null && before !== null && before <= total ? total - before : total,
  );
  const reported = addUsage(meter.increments, share);
  const estimated = addUsage(meter.estimates, meter.message.usage);
  const price = prices[session.model ?? ""] ?? prices[model ?? ""];
  const priced = (usage: Usage): Usage => {
    if (!price || usage.costUsd || usage.inputTokens === null) return usage;
    const cached = usage.cachedTokens ?? 0;
    const input = (usage.inputTokens - cached) * price.input + cached * (price.cached ?? price.input);
    return { ...usage, costUsd: (input + (usage.outputTokens ?? 0) * price.output) / 1e6 };
  };
  return addUsage(priced(reported), priced(estimated));
}

function overlay(usage: Usage, newer: Partial<Usage> = {}): Usage {
  return zipUsage(usage, { ...NO_USAGE, ...newer }, (old, value) => value ?? old);
}

function greater(usage: Usage, newer: Partial<Usage>): Usage {
  return zipUsage(usage, overlay(usage, newer), (old, value) => (old !== null && old > (value ?? 0) ? old : value));
}
