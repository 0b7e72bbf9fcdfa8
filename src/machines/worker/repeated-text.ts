// Finds a reply that repeats itself without end.

import type { RepeatedText } from "./progress-facts.ts";

/** Tables, rules and code repeat too, so less than a page of repetition does not count. */
const LEAST_LENGTH = 3000;
/** So much of the end of a reply is searched for in the text before it. */
const PROBE_LENGTH = 256;

/** How `text` repeats at its end. `known` is the answer from before its last `added` characters came. */
export function findRepeatedText(text: string, added: number, known: RepeatedText | null): RepeatedText | null {
  // Going on from what is known lets the count outgrow the text that is kept.
  if (known && matchingTail(text, known.period, added) === added) return { ...known, length: known.length + added };
  const probeAt = text.length - PROBE_LENGTH;
  const earlierAt = probeAt > 0 ? text.lastIndexOf(text.slice(probeAt), probeAt - 1) : -1;
  if (earlierAt < 0) return null;
  const period = probeAt - earlierAt;
  return { period, length: period + matchingTail(text, period, text.length) };
}

export function textRepeats(repeated: RepeatedText | null): number {
  return repeated && repeated.length >= LEAST_LENGTH ? Math.floor(repeated.length / repeated.period) : 1;
}

/** How many of the last characters, up to `most`, equal the one `period` places before. */
function matchingTail(text: string, period: number, most: number): number {
  let count = 0;
  for (let at = text.length - 1; count < most && at >= period && text[at] === text[at - period]; at--) count++;
  return count;
}
