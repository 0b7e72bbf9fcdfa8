import { type Document, isMap, isNode, isPair, isScalar, LineCounter, parseDocument, visit } from "yaml";
import { type Problem, problemsOf } from "../contract/problems.ts";
import { messageOf, Refusal } from "../contract/refusal.ts";
import { oneLine, plainText, withNewlines } from "../text/text.ts";
import { Config } from "./config.ts";

const COMMAND_KEYS = ["verify", "until", "source", "hooks"];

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
  const commands = pastedCommands(document);
  if (commands.length > 0) throw refusal(commands);

  let content: unknown;
  try {
    content = document.toJS() ?? {};
  } catch (error) {
    throw refusal([[0, messageOf(error)]]);
  }
  const { data, error } = Config.safeParse(content);
  if (data) return data;
  const problems = problemsOf(error, Config).map((one): [number, string] => [offsetOf(document, one), describe(one)]);
  // These can leave the file valid YAML, with other keys than it seems to have.
  const lineOf = ([offset]: [number, string]) => lineCounter.linePos(offset).line;
  const lines = new Set(problems.map(lineOf));
  throw refusal([...pastingMistakes(source).filter((mistake) => lines.has(lineOf(mistake))), ...problems]);
}

/** Finds the marks of pasted text that break YAML, and that the parser's own errors do not name. */
function pastingMistakes(source: string): [number, string][] {
  return [
    ...matchOf(
      source,
      /^ {0,3}(?:```|~~~).*/m,
      (line) => `a Markdown fence. Remove "${oneLine(line, 20)}", and its pair`,
    ),
    ...matchOf(source, /^ *\t[ \t]*[^\s#].*/m, (line) => `a tab in the indentation. Write "${mended(line)}"`),
    ...matchOf(
      source,
      /^[^#\n\u00a0]*\u00a0.*/m,
      (line) => `a no-break space. Write "${mended(line)}", with plain ones`,
    ),
  ];
}

function matchOf(source: string, pattern: RegExp, describe: (line: string) => string): [number, string][] {
  const match = pattern.exec(source);
  return match ? [[match.index + Math.max(match[0].search(/[\t\u00a0]/), 0), describe(match[0])]] : [];
}

function mended(line: string): string {
  return plainText(line.slice(0, 80)).replaceAll("\t", "  ").replaceAll("\u00a0", " ");
}

/** A shell takes a no-break space for a part of a word. In quotes, it is taken to be meant. */
function pastedCommands(document: Document): [number, string][] {
  const found: [number, string][] = [];
  visit(document, {
    Scalar(_, { value, range, type }, path) {
      const isCommand = path.some((node) => isPair(node) && COMMAND_KEYS.includes(String(node.key)));
      if (isCommand && type === "PLAIN" && String(value).includes("\u00a0"))
        found.push([range?.[0] ?? 0, `a no-break space. Write "${mended(String(value))}", with plain ones`]);
    },
  });
  return found;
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
