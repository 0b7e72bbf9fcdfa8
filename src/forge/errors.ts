/** A rate limit or an outage, which passes by itself. `until` is in epoch milliseconds, if the forge named a time. */
export class ForgeUnavailable extends Error {
  readonly until: number | null;

  constructor(message: string, until: number | null = null) {
    super(message);
    this.until = until;
  }
}

/** A failure that waiting does not mend. `status` is the HTTP status, if there was one. */
export class ForgeRefusal extends Error {
  readonly status: number | null;

  constructor(message: string, status: number | null = null) {
    super(message);
    this.status = status;
  }
}

/** For a `catch`: gives `value` in place of a refusal with one of these statuses, and throws any other error again. */
export function ifRefused<T>(statuses: number[], value: T): (error: unknown) => T {
  return (error) => {
    if (error instanceof ForgeRefusal && statuses.includes(error.status ?? 0)) return value;
    throw error;
  };
}

/** For a `catch` around a step that can be left out while the forge is not answering. */
export function ignoreOutage(error: unknown): void {
  if (!(error instanceof ForgeUnavailable)) throw error;
}
