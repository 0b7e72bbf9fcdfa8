// Finds which of a change's files the verify command runs, so that the check can be run as it was.

import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import picomatch from "picomatch";
import type { Change } from "../workspace/model.ts";
import { checkoutAround } from "./checkout.ts";
import { ask } from "./git.ts";
import { pathFrom } from "./paths.ts";

/** How far scripts that call other scripts are followed. */
const DEEPEST = 4;

/** Words that stand before a command without being its program. */
const PREFIX = /^(\w+=.*|-.*|\d+[smh]?|!|if|then|else|elif|do|while|until|env|exec|time|timeout|nice|npx|command)$/;
const SHELL = /^(sh|bash|dash|zsh|\.|source)$/;
const INTERPRETER = /^(node|tsx|ts-node|deno|python[\d.]*|ruby|perl|php)$/;
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun)$/;

/** The files from which each tool takes what it runs. */
const CONFIGS = new Map([
  ["make", "{Makefile,makefile,GNUmakefile}"],
  ["just", "{justfile,Justfile}"],
  ["rake", "Rakefile"],
  ["vitest", "{vitest,vite}.{config,workspace}.*"],
  ["jest", "jest.config.*"],
  ["mocha", ".mocharc*"],
  ["playwright", "playwright.config.*"],
  ["pytest", "{pytest.ini,tox.ini,pyproject.toml,setup.cfg,**/conftest.py}"],
  ["tox", "tox.ini"],
  ["phpunit", "phpunit.xml*"],
  ["rspec", ".rspec"],
  ["tsc", "tsconfig*.json"],
  ["eslint", "{eslint.config.*,.eslintrc*,.eslintignore}"],
  ["biome", "biome.json*"],
]);

/** The keys of package.json that say how the project is checked, apart from its scripts. */
const RUNNER_KEYS = ["jest", "mocha", "ava", "eslintConfig"];
const PYTHON_MANIFEST = /(^|\/)(pyproject\.toml|setup\.cfg)$/;
const PYTEST_SECTION = /^\[tool[.:]pytest\b.*(?:\r?\n(?!\[).*)*/m;
/** A new config file, or a conftest.py, is mostly something else, and counts for its lines with these words alone. */
const SELECTS_TESTS =
  /^.*(?:skip|xfail|ignore|exclude|include|select|addopts|testpaths|testMatch|modifyitems|makereport|exitstatus).*/gim;

/** The text of a file that the check runs, with its check as it was. Of a manifest, the rest is the work's to change. */
export function withCheckOf(path: string, old: string, now: string): string {
  if (PYTHON_MANIFEST.test(path)) return `${now.replace(PYTEST_SECTION, "")}\n${PYTEST_SECTION.exec(old)?.[0] ?? ""}`;
  if (posix.basename(path) !== "package.json") return old;
  const [before, after] = [manifestIn(old), manifestIn(now)];
  const ofRunners = Object.fromEntries(RUNNER_KEYS.map((key) => [key, before[key]]));
  return JSON.stringify({ ...after, ...ofRunners, scripts: { ...after.scripts, ...before.scripts } }, null, 2);
}

/** The part of a tool's config file that can make its check easier to pass. */
function checkIn(path: string, text: string | null, isNew: boolean): string {
  if (PYTHON_MANIFEST.test(path)) return PYTEST_SECTION.exec(text ?? "")?.[0].trim() ?? "";
  return isNew || path.endsWith("conftest.py") ? (text?.match(SELECTS_TESTS) ?? []).join("\n") : (text ?? "");
}

/** The command is followed through the scripts as they were before the change, since the change may have emptied them. */
export async function changedCheckFiles(command: string, cwd: string, change: Change): Promise<string[]> {
  const checkout = await checkoutAround(cwd);
  if (!checkout || change.files.length === 0) return [];
  const changed = change.files.filter(({ status }) => status !== "added").map(({ path }) => path);
  const read = (tree: string, path: string) => ask(checkout, ["cat-file", "blob", `${tree}:${path}`]);
  const found = new Set<string>();
  const visited = new Set<string>();

  async function follow(script: string, start: string, depth: number): Promise<void> {
    if (depth > DEEPEST || visited.has(script)) return;
    visited.add(script);
    let dir = start;
    for (const words of commandsIn(script)) {
      const [program = "", ...args] = words;
      if (program === "cd") dir = posix.join(dir, args[0] ?? "");
      for (const glob of words.flatMap((word) => CONFIGS.get(posix.basename(word)) ?? [])) {
        const matches = picomatch(posix.join(dir, glob), { dot: true });
        for (const { path } of change.files) if (matches(path)) await compareConfig(path);
      }
      if (PACKAGE_MANAGER.test(program)) await followPackageScripts(args, dir, depth);

      const runsArgument = SHELL.test(program) || INTERPRETER.test(program);
      const file = runsArgument ? args.find((arg) => !arg.startsWith("-")) : program.includes("/") && program;
      if (!file || file.startsWith("/")) continue;
      const path = posix.join(dir, file);
      if (changed.includes(path)) found.add(path);
      if (!INTERPRETER.test(program)) await follow((await read(change.from, path)) ?? "", dir, depth + 1);
    }
  }

  async function compareConfig(path: string): Promise<void> {
    const [before, after] = [await read(change.from, path), await read(change.to, path)];
    if (checkIn(path, before, before === null) !== checkIn(path, after, before === null)) found.add(path);
  }

  /** package.json changes with every new dependency, so it counts only if a script that the check runs has changed. */
  async function followPackageScripts(args: string[], dir: string, depth: number): Promise<void> {
    const path = posix.join(dir, "package.json");
    const [before, after] = [manifestIn(await read(change.from, path)), manifestIn(await read(change.to, path))];
    for (const name of args
      .map((arg) => (arg === "t" ? "test" : arg))
      .flatMap((arg) => [`pre${arg}`, arg, `post${arg}`])) {
      const script = before.scripts?.[name];
      if (typeof script !== "string") continue;
      const runners = RUNNER_KEYS.some((key) => !isDeepStrictEqual(before[key], after[key]));
      if (runners || script !== after.scripts?.[name]) found.add(path);
      await follow(script, dir, depth + 1);
    }
  }

  await follow(command, pathFrom(checkout.root, cwd) ?? "", 0);
  return [...found];
}

/** The simple commands of a shell script, each as its words. It need only be right for scripts as people write them. */
function commandsIn(script: string): string[][] {
  return script
    .slice(0, 20_000)
    .split(/[;&|\n(){}`]+/)
    .map((part) => {
      const words = part.replace(/["']/g, "").trim().split(/\s+/);
      const start = words.findIndex((word) => !PREFIX.test(word));
      return start < 0 || part.trim().startsWith("#") ? [] : words.slice(start);
    });
}

function manifestIn(text: string | null): { scripts?: Record<string, unknown>; [key: string]: unknown } {
  try {
    return { ...JSON.parse(text?.trim() ?? "") };
  } catch {
    return {};
  }
}
