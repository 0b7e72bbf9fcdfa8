import type { Journal } from "../contract/journal.ts";
import type { Row } from "../contract/row.ts";

/** Resolves at the next row that matches, or after `ms`. */
export function nextRow(journal: Journal, matches: (row: Row) => boolean, ms: number): Promise<void> {
  return new Promise((resolve) => {
    const done = () => {
      clearTimeout(timer);
      unsubscribe();
      resolve();
    };
    const timer = setTimeout(done, ms);
    const unsubscribe = journal.subscribe((row) => matches(row) && done());
  });
}
