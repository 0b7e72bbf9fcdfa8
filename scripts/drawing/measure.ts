// Sizes come from a table and never from an installed font, so that every machine draws the same chart.

export const FONT = { family: "Helvetica, Arial, 'Liberation Sans', sans-serif", name: 13, note: 11 };
export const LINE = 14;
export const PADDING = 10;
export const NAME_HEIGHT = 26;

/** Close to Helvetica's widths, and never much below them. */
export function widthOf(text: string, size: number): number {
  const ems = (letter: string) => {
    if (/[ ijlft.[\]I]/.test(letter)) return 0.28;
    if (/[r-]/.test(letter)) return 0.34;
    if (/[mwMW]|[^ -~]/.test(letter)) return 0.9;
    return /[A-Z]/.test(letter) ? 0.7 : 0.56;
  };
  return Math.ceil([...text].reduce((sum, letter) => sum + ems(letter), 0) * size);
}

/** Breaks a label at spaces. An arrow stays with the name that follows it. */
export function wrap(text: string, width: number): string[] {
  const lines: string[] = [];
  for (const word of text.split(/(?<![←→]) /)) {
    const joined = `${lines.at(-1)} ${word}`;
    if (lines.length > 0 && widthOf(joined, FONT.note) <= width) lines[lines.length - 1] = joined;
    else lines.push(word);
  }
  return lines;
}
