// Finds which of a change's files the verify command runs, so that the check can be run as it was.

import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import picomatch from "picomatch";
import { CONFIG_FILE } from "../settings/config-file.ts";
import type { Change } from "../workspace/model.ts";
import { readObject } from "./cat-file.ts";
import { CONFIGS, checkIn, manifestIn, RUNNER_KEYS } from "./check-configs.ts";
import { checkoutAround } from "./checkout.ts";
import { pathFrom } from "./paths.ts";
import { hasAssertions } from "./test-cases.ts";
import { isTest } from "./tests.ts";
import { entryAt } from "./trees.ts";

/** How far scripts that call other scripts are followed, and in how many folders. */
const DEEPEST = 5;
const MOST_FOLDERS = 50;

/** Words that stand before a command without being its program. */
const PREFIX = /^(\w+=.*|-.*|\d+[smh]?|!|if|then|else|elif|do|while|until|env|exec|time|timeout|nice|npx|command)$/;
const SHELL = /^(sh|bash|dash|zsh|\.|source)$/;
const INTERPRETER = /^(node|tsx|ts-node|deno|python[\d.]*|ruby|perl|php)$/;
const RUNS_PACKAGE_SCRIPTS = /^(npm|pnpm|yarn|bun|turbo|lerna|nx)$/;
const NAMES_FOLDER = /^(cd|pushd|-C|--prefix|--dir|--cwd|--directory)$/;
const IN_EACH_PACKAGE = /^(turbo|lerna|nx|workspaces?|--workspaces?|-ws?|--recursive|-r|--filter|-F)$/;

/** The command is followed through the scripts as they were before the change, since the change may have emptied them. */
export async function changedCheckFiles(command: string, cwd: string, change: Change): Promise<string[]> {
  const checkout = await checkoutAround(cwd);
  if (!checkout || change.files.length === 0) return [];
  const changed = change.files.filter(({ status }) => status !== "added").map(({ path }) => path);
  const read = async (tree: string, path: string) => {
    const entry = await entryAt(checkout, tree, path);
    return entry?.mode.startsWith("100") ? (await readObject(checkout, entry.id)).content.toString() : null;
  };
  const found = new Set<string>();
  const visited = new Set<string>();

  /** Only a shell could tell where each command runs, so it is looked for in every folder that the script has named. */
  async function follow(script: string, start: string[], depth: number): Promise<void> {
    const key = JSON.stringify([script, start]);
    if (depth > DEEPEST || visited.has(key)) return;
    visited.add(key);
    const dirs = new Set(start);
    for (const words of commandsIn(script)) {
      for (const named of words.filter((_, at) => NAMES_FOLDER.test(words[at - 1] ?? "")))
        for (const dir of [...dirs].slice(0, MOST_FOLDERS)) dirs.add(posix.join(dir, named));
      const packages = words.some((word) => IN_EACH_PACKAGE.test(word)) ? foldersAround(changed) : [];
      const all = RUNS_PACKAGE_SCRIPTS.test(words[0] ?? "") ? new Set([...dirs, ...packages]) : dirs;
      for (const dir of [...all].slice(0, MOST_FOLDERS)) await followCommand(words, dir, depth);
    }
  }

  async function followCommand(words: string[], dir: string, depth: number): Promise<void> {
    const [program = "", ...args] = words;
    for (const glob of words.flatMap((word) => CONFIGS.get(posix.basename(word)) ?? [])) {
      const matches = picomatch(posix.join(dir, glob), { dot: true });
      for (const { path } of change.files) if (matches(path)) await compareConfig(path);
    }
    if (RUNS_PACKAGE_SCRIPTS.test(program)) await followPackageScripts(args, dir, depth);
    if (program === "make" || program === "just") {
      const rules = await read(change.from, posix.join(dir, program === "make" ? "Makefile" : "justfile"));
      await follow(recipesOf(rules ?? "", args), [dir], depth + 1);
    }

    const runsArgument = SHELL.test(program) || INTERPRETER.test(program);
    const file = runsArgument ? args.find((arg) => !/^(-|pipefail$)/.test(arg)) : program.includes("/") && program;
    if (!file || file.startsWith("/")) return;
    const path = posix.join(dir, file);
    const text = (await read(change.from, path)) ?? "";
    // A test that is run by its name may have an assertion updated, like any other.
    const isPlainTest = INTERPRETER.test(program) && isTest(path) && hasAssertions({ path, text });
    if (changed.includes(path) && !isPlainTest) found.add(path);
    if (!INTERPRETER.test(program)) await follow(text, [dir, posix.dirname(path)], depth + 1);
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
      await follow(script, [dir], depth + 1);
    }
  }

  await follow(command, [pathFrom(checkout.root, cwd) || "."], 0);
  // This night keeps its check, but the next would have the work's.
  for (const path of changed) if (posix.basename(path) === CONFIG_FILE) await compareConfig(path);
  return [...found];
}

/** The simple commands of a shell script, each as its words. It need only be right for scripts as people write them. */
function commandsIn(script: string): string[][] {
  return script
    .slice(0, 20_000)
    .split(/[;&|\n(){}`]+/)
    .map((part) => {
      const words = part
        .replace(/["']/g, "")
        .replace(/(?<= --[a-z]+)=/g, " ")
        .trim()
        .split(/\s+/);
      const start = words.findIndex((word) => !PREFIX.test(word));
      return start < 0 || part.trim().startsWith("#") ? [] : words.slice(start);
    });
}

/** The commands that make or just runs for these targets, or else for the first, and for those that they depend on. */
function recipesOf(rules: string, targets: string[]): string {
  const all = [...rules.matchAll(/^(\w[\w .-]*):(?!=)(.*)((?:\r?\n[\t ].*)*)/gm)].map(
    ([, names = "", needs = "", recipe = ""]) => ({
      names: names.split(" "),
      needs: needs.trim().split(/\s+/),
      recipe: recipe.replace(/^\s+[@+-]*/gm, "\n").replaceAll("$(MAKE)", "make"),
    }),
  );
  const named = (wanted: string[]) => all.filter(({ names }) => names.some((name) => wanted.includes(name)));
  const reached = new Set(named(targets).length > 0 ? named(targets) : all.slice(0, 1));
  for (const { needs } of reached) for (const rule of named(needs)) reached.add(rule);
  return [...reached].map(({ recipe }) => recipe).join("\n");
}

/** Those nearest to the root come first. */
function foldersAround(paths: string[]): string[] {
  const folders = paths.flatMap((path) => path.split("/").map((_, at, names) => names.slice(0, at).join("/") || "."));
  return [...new Set(folders)].sort((a, b) => a.split("/").length - b.split("/").length);
}
