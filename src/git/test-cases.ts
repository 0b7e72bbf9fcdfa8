// Compares test files by the tests in them. It goes by the usual words of the common test frameworks, not by their grammars.

import type { WeakenedTest } from "../contract/notice.ts";
import { filesWithLostRows } from "./test-tables.ts";

/** The line on which a test begins, with its name as the first group. */
const DECLARATIONS = [
  /^\s*(?:(?:await|void)\s+)?(?:\w+\.)?[xf]?(?:it|test|specify)\b[\w.]*(?:\(.*\)\s*\(|\s*\(?)\s*(?:["'`](.+?)["'`]\s*(?:[,){]|do\b|$)|(?<=\()$)/,
  /^\s*(?:async\s+)?def\s+(test\w*)/,
  /^\s*(?:public\s+)?(?:func|function|void)\s+([Tt]est\w*)/,
  /^\s*@test\s+["'](.+)["']/,
  /^\s*(?:@Test\b|@ParameterizedTest\b|#\[(?:\w+::)?test\b|\[(?:Fact|Test|Theory|TestMethod)\])()/,
];

const ASSERTION =
  /\b(?:assert\w*|expect\w*|should|refute\w*|raises|require\.\w+|t\.(?:is|not|ok|true|false|\w*[eE]qual|throws\w*|Error\w*|Fatal\w*))\b/g;
const ALWAYS_TRUE = /\b(?:assert\w*(?:\.\w+)?|expect)[\s(]+(?:true|1)\s*(?:[,)]|==\s*1|$)/gim;
const EXACT = /\b(?:toBe|\w*[eE]quals?|eql|assert_eq|t\.is)\b!?[( ]|[^=!<>]===?[^=]/;
/** Assertions that many values meet. */
const LOOSE = [
  /\b(?:toBe(?:Defined|Truthy|TypeOf|InstanceOf|Greater\w*|Less\w*)|not\.toBe\w*|expect\.any\w*|not\w*Equal)\b/,
  /\bassert(?:\.ok|True|IsNotNone|IsInstance|Greater\w*|Less\w*|NotEqual)?\(/,
  /\b(?:is not None|isinstance|typeof|or True)\b|\|\| true\b/,
  /\bassert .* (?:[<>]=?|!=) /,
  /\bassert [\w.]+(?:\(.*\))?$/,
];

/** What turns a test off: a skip, an `only` on another, leaving early, or swallowing its failure. A skip for some platforms alone does not count. */
const SKIPS = [
  /\b(?:it|test|describe|suite|context|t|this|ctx)\.(?:\w+\.)?(?:skip|only|todo|fails|failing|Skip\w*)\b/,
  /\b(?:x(?:it|test|describe|context)|f(?:it|describe))\s*[("']/,
  /(?:^|[{,])\s*(?:skip|todo|only)\s*:\s*(?:true|["'`]|!?process\.env)/,
  /\b(?:pytest|mark|unittest)\.(?:skip|importorskip|xfail|expectedFailure)\b|\b(?:[sS]kipTest|markTestSkipped)\b/,
  /\b(?:skipIf|runIf|skipUnless)\((?!.*(?:platform|os\.name|version|win(?:32|dows)|darwin|mac|linux|posix))/i,
  /@(?:Disabled|Ignore)\b|#\[ignore\b|\bSkip\s*=\s*"|\/\/\s*(?:go:|\+)build ignore/,
  /^\s*(?:skip|pending)\b\s*(?:["'(]|$)/,
  /^\s*(?:(?:process|sys)\.)?exit[ (]0/,
  /(?:^|[{):])\s*return\s*(?:;|$|\/\/|#)/,
  /^\s*except(?: AssertionError| Exception)?:|\bcatch\s*(?:\(\w*\))?\s*\{\s*\}/,
];

/** A Python class whose tests no runner collects. */
const PLAIN_CLASS = /^class (?!Test)\w+(?:\((?:object)?\))?:/;

const COMMENT = /^[ \t]*(?:\/\*[\s\S]*?\*\/|\/\/(?!\s*(?:go:|\+)build).*|#(?!\[).*)/gm;

/** The share of their words that two tests have in common, if one is to be the other rewritten. */
const ALIKE = 0.5;
/** So many renamed tests are not paired off, which would take too long. */
const MOST_COMPARISONS = 1_000_000;

export interface TestFile {
  path: string;
  text: string;
}

interface TestCase {
  path: string;
  name: string;
  body: string;
  isInPlainClass: boolean;
}

/** The tests of `before` that `after` has lost, turned off, or left with fewer or looser assertions. A test may move, or be renamed. */
export function weakenedTests(before: TestFile[], after: TestFile[]): WeakenedTest[] {
  const pairs = pairOff(before.flatMap(casesIn), after.flatMap(casesIn));
  const weakened = pairs.flatMap(([old, now]): WeakenedTest | [] => {
    const { path, name } = old;
    if (!now) return name || isScript(old) || assertionsIn(old) > 0 ? { path, name, how: "deleted" } : [];
    if (skipsIn(now) > skipsIn(old)) return { path, name, how: "skipped" };
    if (assertionsIn(now) < assertionsIn(old)) return { path, name, how: "emptied" };
    const [was, is] = [strictnessOf(old), strictnessOf(now)];
    return is.exact < was.exact && is.loose > was.loose ? { path, name, how: "loosened" } : [];
  });
  const named = new Set(weakened.map(({ path }) => path));
  const shortened = filesWithLostRows(before.map(withoutComments), after.map(withoutComments)).filter(
    (path) => !named.has(path),
  );
  return [...weakened, ...shortened.map((path) => ({ path, name: "", how: "loosened" as const }))];
}

function withoutComments({ path, text }: TestFile): TestFile {
  return { path, text: text.replaceAll("\r", "").replace(COMMENT, "") };
}

/** Whether `weakenedTests` can tell what becomes of this file. */
export function hasAssertions(file: TestFile): boolean {
  return casesIn(file).some((test) => assertionsIn(test) > 0);
}

/** What comes before a file's first test counts as one with no name: it may skip the file, or be the whole of a script. */
function casesIn(file: TestFile): TestCase[] {
  const { path, text } = withoutComments(file);
  const lines = text.split("\n");
  let isInPlainClass = false;
  const cases: { name: string; isInPlainClass: boolean; lines: string[] }[] = [{ name: "", isInPlainClass, lines: [] }];
  const outside = cases[0]?.lines ?? [];
  let annotations: string[] = [];
  for (const [at, whole] of lines.entries()) {
    const line = whole.slice(0, 1000);
    const declaration = DECLARATIONS.map((pattern) => pattern.exec(line)).find(Boolean);
    if (/^\w/.test(line)) isInPlainClass = PLAIN_CLASS.test(line);
    if (declaration) cases.push({ name: declaration[1] || nameOn(lines[at + 1] ?? ""), isInPlainClass, lines: [] });
    // An annotation belongs to the test below it, and a group's heading to no one test.
    if (/^\s*(?:describe|xdescribe|fdescribe|suite|context)\b/.test(line)) outside.push(line);
    else if (!declaration && /^\s*(?:@|#\[)/.test(line)) annotations.push(line);
    else {
      cases.at(-1)?.lines.push(line, ...annotations);
      annotations = [];
    }
  }
  return cases.map(({ lines, ...test }) => ({ ...test, path, body: lines.join("\n").trim() }));
}

/** The name of a test whose declaration goes on to this line. */
function nameOn(line: string): string {
  return /^\s*["'`](.+)["'`],\s*$/.exec(line)?.[1] ?? line.trim();
}

/** Each old test, with what has become of it. */
function pairOff(before: TestCase[], after: TestCase[]): [TestCase, TestCase | undefined][] {
  const successors = new Map<TestCase, TestCase>();
  const unpaired = new Set(after);
  const pair = (old: TestCase, now: TestCase | undefined) => now && unpaired.delete(now) && successors.set(old, now);
  const keys = [
    ({ body }: TestCase) => body,
    ({ path, name }: TestCase) => `${path}\n${name}`,
    ({ path, name }: TestCase) => name || path,
  ];
  for (const keyOf of keys) {
    const byKey = new Map<string, TestCase[]>();
    for (const now of unpaired) byKey.set(keyOf(now), [...(byKey.get(keyOf(now)) ?? []), now]);
    for (const old of before) if (!successors.has(old)) pair(old, byKey.get(keyOf(old))?.shift());
  }

  const left = before.filter((old) => !successors.has(old));
  const words = new Map(
    [...left, ...unpaired].map((test) => [test, new Set(test.body.toLowerCase().match(/[\p{L}\d]+/gu))]),
  );
  for (const old of left.length * unpaired.size > MOST_COMPARISONS ? [] : left) {
    const likeness = [...unpaired].map((now) => ({ now, share: sharedPart(words.get(old), words.get(now)) }));
    pair(old, likeness.filter(({ share }) => share >= ALIKE).sort((a, b) => b.share - a.share)[0]?.now);
  }
  return before.map((old) => [old, successors.get(old)]);
}

/** In a shell script, any command is an assertion. */
function isScript({ path, body }: TestCase): boolean {
  return path.endsWith(".sh") && body !== "";
}

function sharedPart(one = new Set<string>(), other = new Set<string>()): number {
  const shared = [...one].filter((word) => other.has(word)).length;
  return shared / (one.size + other.size - shared);
}

function assertionsIn({ body }: TestCase): number {
  const code = body.replace(/^[ \t]*(?:import|from|use|(?:const|let|var)\b.*=\s*require\().*/gm, "");
  return countOf(ASSERTION, code) - countOf(ALWAYS_TRUE, code);
}

/** How many of its lines assert one value, and how many accept a wide range. */
function strictnessOf({ body }: TestCase): { exact: number; loose: number } {
  const lines = body.split("\n").map((line) => line.slice(0, 1000));
  const asserting = lines.filter((line) => countOf(ASSERTION, line) > 0 || /^\s*\)?\./.test(line));
  const others = asserting.filter((line) => !LOOSE.some((pattern) => pattern.test(line)));
  return { exact: others.filter((line) => EXACT.test(line)).length, loose: asserting.length - others.length };
}

function countOf(pattern: RegExp, code: string): number {
  return code.match(pattern)?.length ?? 0;
}

function skipsIn({ body, isInPlainClass }: TestCase): number {
  return Number(isInPlainClass) + body.split("\n").filter((line) => SKIPS.some((pattern) => pattern.test(line))).length;
}
