/** All who call while `work` is under way share its next run, so that many cost one call and none gets old news. */
export function shareCalls<T>(work: () => Promise<T>): () => Promise<T> {
  let current: Promise<unknown> = Promise.resolve();
  let next: Promise<T> | null = null;
  return () => {
    next ??= current.then(() => {
      next = null;
      const result = work();
      current = result.catch(() => {});
      return result;
    });
    return next;
  };
}
