// biome-ignore-start lint/suspicious/noControlCharactersInRegex: these patterns exist to remove control characters
const ESCAPES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])/g;
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: see above

/** Removes escape sequences and control characters, so that text is safe to print. Tabs and newlines stay. */
export function plainText(text: string): string {
  return text.replace(ESCAPES, "").replace(CONTROLS, "");
}

/** Makes text one printable line of at most `width` characters, for a table cell or a message. */
export function oneLine(text: string, width = 200): string {
  const line = plainText(withNewlines(text.slice(0, width * 8)))
    .replace(/\s+/g, " ")
    .trim();
  return line.length > width ? `${line.slice(0, width - 1).replace(/[\ud800-\udbff]$/, "")}…` : line;
}

/** Converts CRLF and CR line endings to LF. */
export function withNewlines(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}

/** Writes argv as it would be typed into a POSIX shell. */
export function shellLine(argv: readonly string[]): string {
  return argv.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`)).join(" ");
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : nouns}`;
}

/** @example someOf(["a", "b", "c"], 2) // "a, b and 1 more" */
export function someOf(items: string[], most = 10): string {
  return items.slice(0, most).join(", ") + (items.length > most ? ` and ${items.length - most} more` : "");
}

/** As `someOf`, for paths, which may hold line breaks. */
export function someFiles(paths: string[]): string {
  return someOf(paths.map((path) => oneLine(path)));
}
