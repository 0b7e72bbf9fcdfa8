// Finds the rows that a change takes out of the tables from which tests take their cases.

/** Each match ends with the bracket that opens a list. One that has a `name`, or stands `alone`, may not be a table. */
const LIST = new RegExp(
  [
    /\.each\(\s*\[/,
    /\bparametrize\(\s*(?:"[^"]{0,200}"|'[^']{0,200}'|[[(][^\])]{0,200}[\])])\s*,\s*[[(]/,
    /\bfor\b[^\n]{1,80}\b(?:of|in) [[(]/,
    /\[\]struct\s*\{[^{}]{0,1000}\}\s*\{/,
    /\b(?<name>\w{1,60})(?::[^=\n]{1,80})? = [[(]/,
    /^(?<alone>[ \t;]{0,40}\[)/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gm",
);
const ITERATED = /(?:\.each\(|\b(?:of|in) |\bparametrize\([^\n]{1,200},\s*)(\w+)\s*[):,]|\b(\w{1,60})\.forEach\(/g;
const TOKEN = /"(?:\\.|[^"\\\n]){0,500}"|'(?:\\.|[^'\\\n]){0,500}'|\w+|\S/g;
const LITERAL = /^["'\d]/;

/** A row's tokens. */
type Row = string[];

/** A test file, without its comments. */
export interface Code {
  path: string;
  text: string;
}

/** The files in which a table has become shorter. A row may be changed, be moved, or become a test of its own. */
export function filesWithLostRows(before: Code[], after: Code[]): string[] {
  const tableWith = new Map<string, Row[]>();
  for (const table of after.flatMap(({ text }) => tablesIn(text)))
    for (const row of table)
      if ((tableWith.get(keyOf(row))?.length ?? 0) < table.length) tableWith.set(keyOf(row), table);
  const textNow = new Map(after.map(({ path, text }) => [path, text]));

  const hasLostRow = ({ path, text }: Code) => {
    const oldLines = new Set(text.split("\n"));
    const newLines = (textNow.get(path) ?? "").split("\n").filter((line) => !oldLines.has(line));
    const inNewTests = new Set(
      newLines.filter((line) => /assert|expect/.test(line)).flatMap((line) => line.match(TOKEN) ?? []),
    );
    const isKept = (row: Row) =>
      tableWith.has(keyOf(row)) || inNewTests.has(row.find((token) => LITERAL.test(token)) ?? "");
    return tablesIn(text).some((table) => {
      const lengthNow = table.reduce((most, row) => Math.max(most, tableWith.get(keyOf(row))?.length ?? 0), 0);
      return lengthNow > 0 && lengthNow < table.length && !table.every(isKept);
    });
  };
  return before.filter(hasLostRow).map(({ path }) => path);
}

const keyOf = (row: Row) => row.join(" ").replaceAll("'", '"');

/** The lists that the file goes through. */
function tablesIn(code: string): Row[][] {
  const iterated = new Set(Array.from(code.matchAll(ITERATED), ([, name, other]) => name ?? other));
  const tables: Row[][] = [];
  let readUpTo = 0;
  for (const { index, 0: opening, groups: { name, alone } = {} } of code.matchAll(LIST)) {
    if (index < readUpTo || (name && !iterated.has(name))) continue;
    const { rows, end } = listAt(code, index + opening.length);
    if (!alone || /^\s*\.forEach\(/.test(code.slice(end, end + 100))) tables.push(rows);
    readUpTo = end;
  }
  return tables;
}

/** `start` is just after the list's opening bracket, and `end` just after its closing one. */
function listAt(code: string, start: number): { rows: Row[]; end: number } {
  const tokens = new RegExp(TOKEN);
  tokens.lastIndex = start;
  const rows: Row[] = [[]];
  for (let depth = 1; ; ) {
    const token = tokens.exec(code)?.[0];
    if (!token) return { rows: [], end: code.length };
    if ("([{".includes(token)) depth++;
    if (")]}".includes(token)) depth--;
    if (depth === 0) return { rows: rows.filter((row) => row.length > 0), end: tokens.lastIndex };
    if (token !== ",") rows.at(-1)?.push(token);
    else if (depth === 1) rows.push([]);
  }
}
