/** Shares the results of work among those who ask for the same. A failure is not kept. */
export class RecentResults<T> {
  readonly #results = new Map<string, Promise<T>>();
  readonly #most: number;
  readonly #forMs: number;

  /** It keeps the `most` latest, each `forMs` from the end of its work. */
  constructor({ most, forMs }: { most: number; forMs: number }) {
    this.#most = most;
    this.#forMs = forMs;
  }

  get(key: string, work: () => Promise<T>): Promise<T> {
    const known = this.#results.get(key);
    if (known) return known;
    const result = work();
    this.#results.set(key, result);
    for (const oldest of [...this.#results.keys()].slice(0, -this.#most)) this.forget(oldest);
    const expire = () => this.#results.get(key) === result && this.forget(key);
    result.then(() => setTimeout(expire, this.#forMs).unref(), expire);
    return result;
  }

  forget(key: string): void {
    this.#results.delete(key);
  }
}
