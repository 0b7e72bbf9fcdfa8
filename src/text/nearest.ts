/** The known word that `typed` was most likely meant to be, if any is close. */
export function nearest(typed: string, known: readonly string[]): string | undefined {
  const plain = (word: string) => word.slice(0, 64).toLowerCase().replace(/[-_ ]/g, "");
  const ranked = known
    .map((word) => ({ word, cost: distance(plain(typed), plain(word)) }))
    .sort((a, b) => a.cost - b.cost);
  return ranked.find(({ word, cost }) => cost <= Math.max(2, word.length / 2))?.word;
}

/** The Levenshtein distance: how many characters must be added, removed or changed to turn `a` into `b`. */
function distance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (const [i, char] of [...a].entries()) {
    const above = row;
    row = [i + 1];
    for (let j = 0; j < b.length; j++) {
      row.push(Math.min((above[j] ?? 0) + (char === b[j] ? 0 : 1), (above[j + 1] ?? 0) + 1, (row[j] ?? 0) + 1));
    }
  }
  return row[b.length] ?? 0;
}
