// The files from which test runners and linters take their settings, and the part of each that decides a check.

import { posix } from "node:path";
import { CONFIG_FILE } from "../settings/config-file.ts";

/** The files from which each tool takes what it runs. */
export const CONFIGS = new Map([
  ["make", "{Makefile,makefile,GNUmakefile}"],
  ["just", "{justfile,Justfile}"],
  ["rake", "Rakefile"],
  ["vitest", "{vitest,vite}.{config,workspace}.*"],
  ["jest", "jest.config.*"],
  ["mocha", ".mocharc*"],
  ["playwright", "playwright.config.*"],
  ["pytest", "{pytest.ini,tox.ini,pyproject.toml,setup.cfg,**/conftest.py}"],
  ["tox", "tox.ini"],
  ["cargo", "Cargo.toml"],
  ["phpunit", "phpunit.xml*"],
  ["rspec", ".rspec"],
  ["tsc", "tsconfig*.json"],
  ["eslint", "{eslint.config.*,.eslintrc*,.eslintignore}"],
  ["biome", "biome.json*"],
]);

/** The keys of package.json that say how the project is checked, apart from its scripts. */
export const RUNNER_KEYS = ["jest", "mocha", "ava", "eslintConfig"];
const PYTHON_MANIFEST = /(^|\/)(pyproject\.toml|setup\.cfg)$/;
const PYTEST_SECTION = /^\[tool[.:]pytest\b.*(?:\r?\n(?!\[).*)*/m;
/** Of these files, only such lines decide a check. */
const DECIDING_LINES = new Map([
  ["Cargo.toml", /^\s*(?:autotests|test|doctest|harness|default-members)\s*=.*/gm],
  [CONFIG_FILE, /^[^#\n]*\b(?:verify|protect|prove|review|approve)\b.*/gm],
]);
/** A new config file, or a conftest.py, is mostly something else, and counts for its lines with these words alone. */
const SELECTS_TESTS =
  /^.*(?:skip|xfail|ignore|exclude|include|select|addopts|testpaths|norecursedirs|python_(?:files|classes|functions)|testMatch|modifyitems|makereport|exitstatus).*/gim;

/** The text of a file that the check runs, with its check as it was. Of a manifest, the rest is the work's to change. */
export function withCheckOf(path: string, old: string, now: string): string {
  if (PYTHON_MANIFEST.test(path)) return `${now.replace(PYTEST_SECTION, "")}\n${PYTEST_SECTION.exec(old)?.[0] ?? ""}`;
  if (posix.basename(path) !== "package.json") return old;
  const [before, after] = [manifestIn(old), manifestIn(now)];
  const ofRunners = Object.fromEntries(RUNNER_KEYS.map((key) => [key, before[key]]));
  return JSON.stringify({ ...after, ...ofRunners, scripts: { ...after.scripts, ...before.scripts } }, null, 2);
}

/** The part of a tool's config file that can make its check easier to pass. */
export function checkIn(path: string, text: string | null, isNew: boolean): string {
  if (PYTHON_MANIFEST.test(path)) return PYTEST_SECTION.exec(text ?? "")?.[0].trim() ?? "";
  const deciding = DECIDING_LINES.get(posix.basename(path));
  if (deciding) return (text?.match(deciding) ?? []).join("\n");
  return isNew || path.endsWith("conftest.py") ? (text?.match(SELECTS_TESTS) ?? []).join("\n") : (text ?? "");
}

export function manifestIn(text: string | null): { scripts?: Record<string, unknown>; [key: string]: unknown } {
  try {
    return { ...JSON.parse(text?.trim() ?? "") };
  } catch {
    return {};
  }
}
