import type { Park } from "./facts.ts";

export type Parks = Record<string, Park>;

const SOON_MS = 5000;
const FIRST_WAIT_MS = 60_000;
const LONGEST_WAIT_MS = 1_800_000;

/** Parks an agent until its reset time. With none, or one that has passed, the wait doubles with each failed trial. */
export function park(parks: Parks, agent: string, resetAt: number | null, epoch: number): Parks {
  const earlier = parkOf(parks, agent);
  // Tasks that were already running meet the same limit together, and that is one strike.
  const strikes = earlier ? earlier.strikes + (earlier.until <= epoch ? 1 : 0) : 0;
  const wait = Math.min(LONGEST_WAIT_MS, (resetAt === null ? FIRST_WAIT_MS : SOON_MS) * 2 ** strikes);
  const until = resetAt !== null && resetAt > epoch ? resetAt : epoch + wait;
  return { ...parks, [agent]: { until: Math.max(until, earlier?.until ?? 0), strikes, trial: null } };
}

export function isClosed(parks: Parks, agent: string, epoch: number): boolean {
  const entry = parkOf(parks, agent);
  return entry !== undefined && (entry.until > epoch || entry.trial !== null);
}

export function closedLanes(parks: Parks, epoch: number): string[] {
  return Object.keys(parks).filter((agent) => isClosed(parks, agent, epoch));
}

export function startTrial(parks: Parks, agent: string, taskId: string): Parks {
  const entry = parkOf(parks, agent);
  return entry ? { ...parks, [agent]: { ...entry, trial: entry.trial ?? taskId } } : parks;
}

/** The trial got an answer, so its agent is open again. */
export function passTrial(parks: Parks, taskId: string): Parks {
  return Object.fromEntries(Object.entries(parks).filter(([, entry]) => entry.trial !== taskId));
}

/** The trial proved nothing, so another task may try. */
export function dropTrial(parks: Parks, taskId: string): Parks {
  const freed = (entry: Park) => (entry.trial === taskId ? { ...entry, trial: null } : entry);
  return Object.fromEntries(Object.entries(parks).map(([agent, entry]) => [agent, freed(entry)]));
}

export function untilNextReset(parks: Parks, epoch: number): number {
  return Math.min(...Object.values(parks).map(({ until }) => (until > epoch ? until - epoch : Infinity)));
}

function parkOf(parks: Parks, agent: string): Park | undefined {
  return Object.hasOwn(parks, agent) ? parks[agent] : undefined;
}
