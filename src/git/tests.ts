// What a change does to a project's tests, and the trees with which the old tests meet the new code, and the new tests the old.

import picomatch from "picomatch";
import type { WeakenedTest } from "../contract/notice.ts";
import { readObject } from "./cat-file.ts";
import { withCheckOf } from "./check-configs.ts";
import { type Checkout, git } from "./git.ts";
import { type TestFile, weakenedTests } from "./test-cases.ts";
import { ABSENT, type Difference, differences, type TreeEntry, treeWith } from "./trees.ts";

type Range = { from: string; to: string };

const NAMES = ["**/*[._-]{test,spec}.*", "**/test[_-]*.*", "**/{test,tests}.*", "**/*{Test,Tests}.*"];
const hasTestName = picomatch(NAMES, { dot: true });
const isInTestFolder = picomatch("**/{test,tests,spec,specs,__tests__}/**", { dot: true });
const isFixture = picomatch("**/{fixtures,__fixtures__,testdata,__mocks__,__snapshots__}/**", { dot: true });
const PUT_ASIDE = /(^|\/)[._]*(disabled|quarantined?|skip(ped)?|ignored?|broken|flaky|archived?)_*\//i;
const SOURCE = /\.([cm]?[jt]sx?|py|rb|go|rs|java|kt|scala|cs|swift|php|exs?|dart|c|cc|cpp|lua|sh|bats)$/;

export function isTest(path: string): boolean {
  return isInTestFolder(path) || (hasTestName(path) && SOURCE.test(path));
}

/** The tests that a change deletes, skips or empties. */
export async function testsWeakenedBy(checkout: Checkout, { from, to }: Range): Promise<WeakenedTest[]> {
  const changed = (await differences(checkout, from, to)).filter(({ path }) => isTest(path));
  const [before, after] = [present(changed, "before"), present(changed, "after")];
  // A runner that finds its tests by name no longer finds one that has lost that name.
  const areFoundByName = changed.some(({ path, after }) => after.mode === ABSENT && hasTestName(path));
  const isNew = new Set(changed.flatMap(({ path, before }) => (before.mode === ABSENT ? path : [])));
  const isFound = (path: string) => (!areFoundByName || hasTestName(path)) && !PUT_ASIDE.test(path);
  const running = after.filter(({ path }) => !isNew.has(path) || isFound(path));
  const old = await sourcesOf(checkout, before);
  const inSources = old.length > 0 ? weakenedTests(old, await sourcesOf(checkout, running)) : [];

  // Each file of data may be a test.
  const kept = new Set(after.flatMap(({ path, id }) => [path, id]));
  const lostData = before.filter(({ path, id }) => !SOURCE.test(path) && !kept.has(path) && !kept.has(id));
  return [...inSources, ...lostData.map(({ path }) => ({ path, name: "", how: "deleted" as const }))];
}

/**
 * The changed tree, with `tests` and the `checkFiles` as they were. An old check is not given the new tests, which
 * may need the new one, and finds the old ones where they were.
 */
export async function withOldTests(checkout: Checkout, { from, to }: Range, tests: string[], checkFiles: string[]) {
  const [isWeakened, isOfCheck] = [new Set(tests), new Set(checkFiles)];
  const entries: TreeEntry[] = [];
  for (const difference of await differences(checkout, from, to)) {
    const { path, before, after } = difference;
    const isNewOrGone = [before.mode, after.mode].includes(ABSENT) && hasTestName(path) && SOURCE.test(path);
    if (isOfCheck.has(path)) entries.push(await oldCheckFile(checkout, difference));
    else if (isWeakened.has(path) || (isOfCheck.size > 0 && isNewOrGone)) entries.push(before);
  }
  return treeWith(checkout, to, entries);
}

/** The tree before the change, with the change's tests and their fixtures. */
export async function withNewTests(checkout: Checkout, { from, to }: Range): Promise<string> {
  const changed = (await differences(checkout, from, to)).filter(({ path }) => isTest(path) || isFixture(path));
  return treeWith(
    checkout,
    from,
    changed.map(({ after }) => after),
  );
}

async function oldCheckFile(checkout: Checkout, { path, before, after }: Difference): Promise<TreeEntry> {
  if (before.mode === ABSENT || after.mode === ABSENT) return before;
  const [old = "", now = ""] = await textsOf(checkout, [before, after]);
  const input = withCheckOf(path, old, now);
  return input === old ? before : { ...before, id: await git(checkout, ["hash-object", "-w", "--stdin"], { input }) };
}

/** The plain files on one side of a change. */
function present(changed: Difference[], side: "before" | "after"): TreeEntry[] {
  return changed.map((difference) => difference[side]).filter(({ mode }) => mode.startsWith("100"));
}

async function sourcesOf(checkout: Checkout, entries: TreeEntry[]): Promise<TestFile[]> {
  const sources = entries.filter(({ path }) => SOURCE.test(path));
  const texts = await textsOf(checkout, sources);
  return sources.map(({ path }, at) => ({ path, text: texts[at] ?? "" }));
}

function textsOf(checkout: Checkout, entries: TreeEntry[]): Promise<string[]> {
  return Promise.all(entries.map(async ({ id }) => (await readObject(checkout, id)).content.toString()));
}
