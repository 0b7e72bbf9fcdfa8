import { distance } from "fastest-levenshtein";

/** The known word that `typed` was most likely meant to be, if any is close. */
export function nearest(typed: string, known: readonly string[]): string | undefined {
  const plain = (word: string) => word.slice(0, 64).toLowerCase().replace(/[-_ ]/g, "");
  const ranked = known
    .map((word) => ({ word, cost: distance(plain(typed), plain(word)) }))
    .sort((a, b) => a.cost - b.cost);
  return ranked.find(({ word, cost }) => cost <= Math.max(2, word.length / 2))?.word;
}
