// A setup may build the project's source. A check must not judge new work by what was built from an earlier commit.

import { posix } from "node:path";
import type { Checkout } from "../git/git.ts";
import { entryAt } from "../git/trees.ts";
import { INSTALL_SCRIPTS, readManifest } from "./manifests.ts";

const BUILDS = /(?<![\w/.-])(build|compile|tsc|tsup|tsdown|tshy|unbuild|rollup|esbuild|webpack|babel|swc)(?![\w/.-])/;
const BUILD_STEP = /^(npm|pnpm|yarn|bun|npx|tsc|turbo)\b/;
const INSTALL_STEP = /^(npm|pnpm|yarn|bun)(?: (?:ci|i|install)\b|(?= -|$))(?!.*--ignore-scripts)/;
/** After these, a step would not do the same by itself. */
const NOT_SIMPLE = /[;|\n()]|(^|&&)\s*(cd|pushd|export|source|\.) /;

/** The steps of `setup`, and the install scripts that it runs, which build. Null if there are none. */
export async function rebuildCommand(checkout: Checkout, commit: string, folder: string, setup: string) {
  const steps = NOT_SIMPLE.test(setup.trim()) ? [] : setup.split("&&").map((step) => step.trim());
  const builds: string[] = [];
  for (const step of steps) {
    const manager = INSTALL_STEP.exec(step)?.[1];
    if (BUILD_STEP.test(step) && BUILDS.test(step)) builds.push(step);
    else if (manager)
      builds.push(...(await scriptsThatBuild(checkout, commit, folder)).map((name) => `${manager} run ${name}`));
  }
  return builds.join(" && ") || null;
}

async function scriptsThatBuild(checkout: Checkout, commit: string, folder: string): Promise<string[]> {
  const file = await entryAt(checkout, commit, posix.join(folder, "package.json"));
  const scripts = file ? (await readManifest(checkout, file)).scripts : {};
  return INSTALL_SCRIPTS.filter((name) => BUILDS.test(scripts[name] ?? ""));
}
