// Finds which of some values a commit's files hold.

import { inTurn } from "./checkout.ts";
import { type Checkout, LITERAL_PATHS, tryGit } from "./git.ts";
import { differences, MOST_PATHS } from "./trees.ts";

const MOST_SEARCHES = 8;

interface Search {
  commit: string;
  /** The matches in each file that has any. */
  matches: Map<string, Set<string>>;
}

/** The last search for each repository and set of values. The next one reads only the files that have changed since. */
const searches = new Map<string, Search>();

/** No value may be empty, or have a line break. */
export function valuesHeldAt(repo: Checkout, commit: string, values: string[]): Promise<string[]> {
  const key = [repo.commonDir, ...values.toSorted()].join("\n");
  return inTurn(`search of ${repo.commonDir}`, async () => {
    const search = await searchAgain(repo, commit, values, searches.get(key));
    searches.delete(key);
    searches.set(key, search);
    for (const old of [...searches.keys()].slice(0, -MOST_SEARCHES)) searches.delete(old);
    const matches = [...new Set([...search.matches.values()].flatMap((found) => [...found]))];
    // Where one value is part of another, git gives only the longer.
    return values.filter((value) => matches.some((match) => match.includes(value)));
  });
}

async function searchAgain(repo: Checkout, commit: string, values: string[], last?: Search): Promise<Search> {
  // The earlier commit may have been pruned.
  const changed = last && (await differences(repo, last.commit, commit).catch(() => undefined));
  if (!last || !changed || changed.length > MOST_PATHS)
    return { commit, matches: await grep(repo, commit, values, []) };
  const paths = changed.map(({ path }) => path);
  const unchanged = [...last.matches].filter(([path]) => !paths.includes(path));
  const fresh = paths.length > 0 ? await grep(repo, commit, values, paths) : [];
  return { commit, matches: new Map([...unchanged, ...fresh]) };
}

async function grep(repo: Checkout, commit: string, values: string[], paths: string[]): Promise<Search["matches"]> {
  const flags = ["--fixed-strings", "--only-matching", "--text", "-z", "--no-line-number", "--no-column", "--no-color"];
  // The values go in on stdin, since anyone can read a command line.
  const { stdout } = await tryGit(repo, ["grep", ...flags, "-f", "-", commit, "--", ...paths], {
    input: values.join("\n"),
    ...LITERAL_PATHS,
  });
  const matches: Search["matches"] = new Map();
  for (const [, name = "", match = ""] of stdout.toString().matchAll(/([^\0]+)\0([^\n]*)\n/gy)) {
    const path = name.slice(`${commit}:`.length);
    matches.set(path, (matches.get(path) ?? new Set<string>()).add(match));
  }
  return matches;
}
