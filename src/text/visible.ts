// What is left of a text once its colour codes and control characters are gone, be they raw or escaped in JSON.

const ESCAPE = String.raw`(?:\x1b|\\{1,2}u001[bB])`;
const UNFINISHED = String.raw`(?:\[[0-?]*)?$`;
const COLOUR = String.raw`\[[0-?]*[ -!#-/]*[@-~]`;
const LINK = String.raw`\][^\x07\x1b\n"]{0,2000}?(?:\x07|\\{1,2}u0007|${ESCAPE}\\{1,2})`;
const OTHER = "[ -!#-/]*[0-~]";
const CONTROLS = String.raw`[\x00-\x08\x0b-\x1a\x1c-\x1f\x7f]+|\\u000[0-8bcef]`;
const HIDDEN = new RegExp(`${ESCAPE}(?:${UNFINISHED}|${COLOUR}|${LINK}|${OTHER})|${CONTROLS}`, "g");

export function visiblePart(text: string): string {
  return text.replace(HIDDEN, "");
}

/** Where in `text` each character of its visible part is. */
export function visiblePositions(text: string): number[] {
  const positions: number[] = [];
  let at = 0;
  for (const hidden of text.matchAll(HIDDEN)) {
    while (at < hidden.index) positions.push(at++);
    at += hidden[0].length;
  }
  while (at < text.length) positions.push(at++);
  return positions;
}
