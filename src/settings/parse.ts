import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument, visit } from "yaml";
import { type Problem, problemsOf } from "../contract/problems.ts";
import { messageOf, Refusal } from "../contract/refusal.ts";
import { withNewlines } from "../text/text.ts";
import { Config } from "./config.ts";

/** Reads `unwedge.yaml`. Throws a refusal that lists the mistakes, each as `name:line:column: message`. */
export function parseConfig(text: string, name: string): Config {
  const source = withNewlines(text);
  const lineCounter = new LineCounter();
  // `tidyKeys` finds repeated keys, since the library's `uniqueKeys` takes quadratic time.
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
    ...unquotedGlobs(document),
  ];
  if (syntax.length > 0) throw refusal([...pastingMistakes(source), ...syntax]);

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

/** Finds the marks of pasted text that break YAML, and that the parser's own errors do not name. */
function pastingMistakes(source: string): [number, string][] {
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

/** YAML reads a value that begins with `*`, such as the glob `*.lock`, as a reference to an anchor. */
function unquotedGlobs(document: Document): [number, string][] {
  const anchors = new Set<string | undefined>();
  const found: [number, string][] = [];
  visit(document, {
    Value: (_, { anchor }) => void anchors.add(anchor),
    Alias(_, { source, range }) {
      if (!anchors.has(source))
        found.push([range?.[0] ?? 0, `no anchor has this name. If it is a glob, put it in quotes: "*${source}"`]);
    },
  });
  return found;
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
