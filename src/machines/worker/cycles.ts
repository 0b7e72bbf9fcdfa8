import type { Cycle } from "./progress-facts.ts";

const LONGEST_PERIOD = 8;

export const NO_CYCLE: Cycle = { recent: [], streaks: [] };

export function extendCycle({ recent, streaks }: Cycle, item: number): Cycle {
  return {
    recent: [item, ...recent.slice(0, LONGEST_PERIOD - 1)],
    streaks: recent.map((earlier, index) => (earlier === item ? (streaks[index] ?? 0) + 1 : 0)),
  };
}

/** How many times running the latest item, or short cycle of items, has come. */
export function repeatsOf({ streaks }: Cycle): number {
  return streaks.reduce((most, streak, index) => Math.max(most, Math.floor(streak / (index + 1)) + 1), 1);
}

/** FNV-1a. A false match would have to recur several times running to matter. */
export function digest(text: string, seed = 0x811c9dc5): number {
  let hash = seed;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return hash;
}
