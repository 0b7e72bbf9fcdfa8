// What a project's past tasks took. The daemon and `unwedge plan`, which needs none, both ask this.

/** Of the latest tasks that succeeded and came from this kind of source. Waits, as for a person, are not counted. */
export const PAST_TASKS = `
  SELECT (SELECT total(facts ->> '$.end.ms') FROM runs WHERE task_id = past.id) AS ms,
    facts ->> '$.spent.usage.costUsd' AS costUsd
  FROM (SELECT id, status, facts FROM tasks ORDER BY seq DESC LIMIT 500) AS past JOIN requests ON task_id = id
  WHERE status = 'succeeded' AND body ->> '$.origin' IS ? LIMIT 30`;

export interface PastTask {
  ms: number;
  costUsd: number | null;
}

/** The median: given less time than this, most of them would not have finished. */
export function usualMsOf(past: PastTask[]): number | undefined {
  return past.map(({ ms }) => ms).sort((a, b) => a - b)[Math.floor((past.length - 1) / 2)];
}
