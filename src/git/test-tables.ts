// Counts the rows of the tables from which tests take their cases.

/** Each match ends with the bracket that opens a table. */
const TABLE =
  /\.each\(\s*\[|\bparametrize\([^[]{0,200}\[|\bfor\b[^\n]{1,80}\b(?:of|in) \[|\b\w{0,30}(?:cases|tests|examples|table)\s*=\s*\[|\[\]struct\s*\{[^{}]{0,1000}\}\s*\{/gi;
const TOKEN = /"(?:\\.|[^"\\\n]){0,500}"|'(?:\\.|[^'\\\n]){0,500}'|\w+|\S/g;

/** `code` has no comments. */
export function tableRowsIn(code: string): number {
  let [rows, end] = [0, 0];
  for (const { index, 0: opening } of code.matchAll(TABLE)) {
    if (index < end) continue;
    const tokens = new RegExp(TOKEN);
    tokens.lastIndex = index + opening.length;
    for (let depth = 1, startsRow = true; depth > 0; ) {
      const token = tokens.exec(code)?.[0];
      if (!token) return rows;
      if (")]}".includes(token)) depth--;
      else if (startsRow) rows++;
      if ("([{".includes(token)) depth++;
      startsRow = depth === 1 && token === ",";
    }
    end = tokens.lastIndex;
  }
  return rows;
}
