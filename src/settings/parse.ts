import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument, visit } from "yaml";
import { type Problem, problemsOf } from "../contract/problems.ts";
import { messageOf, Refusal } from "../contract/refusal.ts";
import { withNewlines } from "../text/text.ts";
import { Config } from "./config.ts";

export function parseConfig(text: string, name: string): Config {
  const source = withNewlines(text);
  const lineCounter = new LineCounter();
  // The library's own search for repeated keys takes quadratic time.
  const document = parseDocument(source, {
    lineCounter,
    prettyErrors: false,
    uniqueKeys: false,
    merge: true,
  });
  const refusal = (problems: [offset: number, message: string][]) => {
    const lines = problems.slice(0, 10).map(([offset, message]) => {
      const { line, col } = lineCounter.linePos(offset);
      return `${name}:${line}:${col}: ${message}`;
    });
    return new Refusal(400, lines.join("\n"));
  };
  const syntax = [
    ...document.errors.map(({ pos, message }): [number, string] => [pos[0], message]),
    ...tidyKeys(document),
  ];
  if (syntax.length > 0) throw refusal([...invisibleCause(source), ...syntax]);

  let content: unknown;
  try {
    content = document.toJS() ?? {};
  } catch (error) {
    throw refusal([[0, messageOf(error)]]);
  }
  const { data, error } = Config.safeParse(content);
  if (data) return data;
  throw refusal(problemsOf(error, Config).map((problem) => [offsetOf(document, problem), describe(problem)]));
}

/** What comes with text that was pasted from elsewhere, and that the parser's own message would not name. */
function invisibleCause(source: string): [number, string][] {
  const causes = [
    [/^ *\t/m, "a tab in the indentation. Use spaces"],
    [/\u00a0/, "a no-break space. Use a plain one"],
    [/^```/m, "a Markdown fence. Remove it"],
  ] as const;
  return causes.flatMap(([pattern, cause]) => (pattern.test(source) ? [[source.search(pattern), cause]] : []));
}

/** Drops keys with no value, as when all of a section's entries are commented out, and reports repeated keys. */
function tidyKeys(document: Document): [number, string][] {
  const repeated: [number, string][] = [];
  visit(document, {
    Map(_, map) {
      const seen = new Set<unknown>();
      for (const { key } of map.items) {
        if (!isScalar(key)) continue;
        if (seen.has(key.value)) repeated.push([key.range?.[0] ?? 0, `"${key.value}" is given twice. Keep one`]);
        seen.add(key.value);
      }
      map.items = map.items.filter(({ value }) => !(isScalar(value) && value.value === null));
    },
  });
  return repeated;
}

function describe({ path, message }: Problem): string {
  return path.length > 0 ? `${path.join(".")}: ${message}` : `expected settings as "key: value" lines`;
}

function offsetOf(document: Document, { path, unknownKey }: Problem): number {
  const parent = document.getIn(path.slice(0, -1), true);
  const key =
    unknownKey &&
    isMap(parent) &&
    parent.items.find(({ key }) => isScalar(key) && String(key.value) === path.at(-1))?.key;
  const node = [key, document.getIn(path, true), parent].find(isNode);
  return node?.range?.[0] ?? 0;
}
