// Guesses from a project's files how its tests are run.

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { entriesOf } from "../../git/writers.ts";
import { readIfThere } from "../../os/files.ts";

const NODE_MANAGERS = ["npm", "pnpm", "yarn", "bun"];
/** The first of these that package.json has is the check. */
const TEST_SCRIPTS = ["test", "test:ci", "test:unit", "test:e2e"];
/** Runs the tests of every package of a monorepo. */
const IN_EACH_PACKAGE: Record<string, string> = {
  npm: "npm test --workspaces --if-present",
  pnpm: "pnpm -r test",
  bun: "bun run --filter '*' test",
};

const Manifest = z.object({
  scripts: z.record(z.string(), z.string()).optional(),
  workspaces: z.unknown().optional(),
  dependencies: z.object({}).optional(),
  devDependencies: z.object({}).optional(),
});

/** The first file that is there, and holds its pattern if it has one, decides. */
const OTHER_FILES: [file: string, test: string | ((text: string) => string), holds?: RegExp][] = [
  ["Makefile", "make test", /^test\s*:(?!=)/m],
  ["Cargo.toml", "cargo test"],
  ["go.mod", "go test ./..."],
  ["uv.lock", pytestWithUv, /^name = "pytest"/m],
  ["poetry.lock", "poetry run pytest", /^name = "pytest"/m],
  ["pyproject.toml", "pytest", /pytest/],
  ["pytest.ini", "pytest"],
  ["gradlew", "./gradlew test"],
  ["pom.xml", "mvn test"],
  ["mix.exs", "mix test"],
  [".rspec", "bundle exec rspec"],
];

/** `managers` are the names of the package managers whose lock files are in `root`. */
export function findTestCommand(root: string, managers: string[]): string | undefined {
  const manager = managers.find((name) => NODE_MANAGERS.includes(name)) ?? "npm";
  const script = testScriptIn(root);
  // `bun test` is bun's own runner, and not the script.
  if (script) return script === "test" && manager !== "bun" ? `${manager} test` : `${manager} run ${script}`;
  for (const [file, test, holds] of OTHER_FILES) {
    const text = readIfThere(join(root, file));
    if (text !== null && (!holds || holds.test(text))) return typeof test === "string" ? test : test(text);
  }
  const python = managers.find((name) => !NODE_MANAGERS.includes(name));
  const hasUnitTests = entriesOf(join(root, "tests")).some((path) => /\/test\w*\.py$/.test(path));
  if (python && hasUnitTests) return `${python} run python -m unittest discover -s tests`;
  const isMonorepo = manifestIn(root)?.workspaces || existsSync(join(root, "pnpm-workspace.yaml"));
  const folders = isMonorepo ? foldersIn(root).flatMap((folder) => [folder, ...foldersIn(folder)]) : [];
  return folders.some((folder) => testScriptIn(folder) === "test") ? IN_EACH_PACKAGE[manager] : undefined;
}

/** Whether package.json names anything to install. */
export function hasNodeDependencies(root: string): boolean {
  const manifest = manifestIn(root);
  return Boolean(manifest?.dependencies ?? manifest?.devDependencies);
}

/** `npm init` writes a test script that only fails. */
function testScriptIn(folder: string): string | undefined {
  const scripts = manifestIn(folder)?.scripts ?? {};
  return TEST_SCRIPTS.find((name) => scripts[name] && !scripts[name].includes("no test specified"));
}

function manifestIn(folder: string): z.infer<typeof Manifest> | null {
  try {
    return Manifest.parse(JSON.parse(readIfThere(join(folder, "package.json"))?.trim() ?? ""));
  } catch {
    return null;
  }
}

function foldersIn(parent: string): string[] {
  return readdirSync(parent, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name))
    .map(({ name }) => join(parent, name));
}

/** uv installs the `dev` group unasked, and no other group or extra. */
function pytestWithUv(lock: string): string {
  const project = lock.split("[[package]]").find((entry) => /^source = \{ (editable|virtual) = "\." \}/m.test(entry));
  const listsWithPytest = (table: string) => {
    const text = project?.split(`[package.${table}]`)[1]?.split(/^\[/m)[0] ?? "";
    const lists = Array.from(text.matchAll(/^([\w-]+) = \[(.*?)^\]/gms));
    return lists.flatMap(([, name = "", members = ""]) => (members.includes('name = "pytest"') ? name : []));
  };
  const [groups, [extra]] = [listsWithPytest("dev-dependencies"), listsWithPytest("optional-dependencies")];
  if (groups[0] && !groups.includes("dev")) return `uv run --group ${groups[0]} pytest`;
  return extra && groups.length === 0 ? `uv run --extra ${extra} pytest` : "uv run pytest";
}
