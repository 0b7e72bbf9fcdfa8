// Finds which of a change's files the verify command runs, so that a check which was made to pass can be pointed out.

import { posix } from "node:path";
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
  ["pytest", "{pytest.ini,tox.ini,**/conftest.py}"],
  ["tox", "tox.ini"],
  ["phpunit", "phpunit.xml*"],
  ["rspec", ".rspec"],
  ["tsc", "tsconfig*.json"],
  ["eslint", "{eslint.config.*,.eslintrc*,.eslintignore}"],
  ["biome", "biome.json*"],
]);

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
        for (const path of changed) if (matches(path)) found.add(path);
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

  /** package.json changes with every new dependency, so it counts only if a script that the check runs has changed. */
  async function followPackageScripts(args: string[], dir: string, depth: number): Promise<void> {
    const path = posix.join(dir, "package.json");
    const [before, after] = [scriptsIn(await read(change.from, path)), scriptsIn(await read(change.to, path))];
    for (const name of args
      .map((arg) => (arg === "t" ? "test" : arg))
      .flatMap((arg) => [`pre${arg}`, arg, `post${arg}`])) {
      if (before.get(name) !== after.get(name) && changed.includes(path)) found.add(path);
      await follow(before.get(name) ?? "", dir, depth + 1);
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

function scriptsIn(manifest: string | null): Map<string, string> {
  try {
    return new Map(Object.entries(JSON.parse(manifest ?? "").scripts).map(([name, script]) => [name, String(script)]));
  } catch {
    return new Map();
  }
}
