/** Shares the results of work among those who ask for the same. A failure is not kept. */
export class RecentResults<T> {
  readonly #results = new Map<string, { result: Promise<T>; expiry: NodeJS.Timeout }>();
  readonly #most: number;
  readonly #forMs: number;

  /** It keeps the `most` latest, each `forMs` from the start of its work. */
  constructor({ most, forMs }: { most: number; forMs: number }) {
    this.#most = most;
    this.#forMs = forMs;
  }

  get(key: string, work: () => Promise<T>): Promise<T> {
    const known = this.#results.get(key);
    if (known) return known.result;
    const result = work();
    const forget = () => this.#results.get(key)?.result === result && this.forget(key);
    this.#results.set(key, { result, expiry: setTimeout(forget, this.#forMs).unref() });
    result.catch(forget);
    for (const oldest of [...this.#results.keys()].slice(0, -this.#most)) this.forget(oldest);
    return result;
  }

  forget(key: string): void {
    clearTimeout(this.#results.get(key)?.expiry);
    this.#results.delete(key);
  }
}
