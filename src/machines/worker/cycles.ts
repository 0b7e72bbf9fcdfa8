// Finds repetition in a sequence of items, such as an agent's calls, in bounded memory.

import type { Cycle } from "./progress-facts.ts";

const LONGEST_PERIOD = 64;

export const NO_CYCLE: Cycle = { recent: [], streaks: [], counts: {}, sinceWait: 0 };

/** `waited` says that the item spent its time waiting, so that what came before it is no part of a loop. */
export function extendCycle({ recent, streaks, counts, sinceWait }: Cycle, item: number, waited = false): Cycle {
  return {
    recent: [item, ...recent.slice(0, LONGEST_PERIOD - 1)],
    streaks: recent.map((earlier, index) => (earlier === item ? (streaks[index] ?? 0) + 1 : 0)),
    counts: recent.includes(item) && !waited ? { ...counts, [item]: (counts[item] ?? 0) + 1 } : {},
    sinceWait: waited ? 0 : sinceWait + 1,
  };
}

/** How many times the same items have come with nothing new and no wait between them, in the same order or any other. */
export function repeatsOf(cycle: Cycle): number {
  const counts = Object.values(cycle.counts);
  return Math.max(rounds(cycle, cycle.sinceWait), counts.length > 0 ? Math.min(...counts) : 1);
}

/** How many times running the latest item or cycle of items has come, within the last `items`. */
export function rounds({ streaks }: Cycle, items = Infinity): number {
  return streaks.reduce((most, streak, index) => {
    const period = index + 1;
    return Math.max(most, Math.floor(Math.min(streak + period, items) / period));
  }, 1);
}

/** FNV-1a. A false match would have to recur several times running to matter. */
export function digest(text: string, seed = 0x811c9dc5): number {
  let hash = seed;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return hash;
}
