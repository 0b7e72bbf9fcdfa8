// Guesses from a project's files how its tests are run.

import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { readIfThere } from "../../os/files.ts";

export interface Commands {
  test: string;
  /** What a fresh checkout needs before its tests can run. */
  install?: string;
}

const NODE_LOCK_FILES: [file: string, commands: Commands][] = [
  ["pnpm-lock.yaml", { test: "pnpm test", install: "pnpm install --frozen-lockfile" }],
  ["yarn.lock", { test: "yarn test", install: "yarn install" }],
  ["bun.lock", { test: "bun run test", install: "bun install" }],
  ["bun.lockb", { test: "bun run test", install: "bun install" }],
  ["package-lock.json", { test: "npm test", install: "npm ci" }],
];

/** `npm init` writes a test script that only fails. */
const WithTests = z.object({
  scripts: z.object({ test: z.string().refine((test) => !test.includes("no test specified")) }),
});

/** The first file that is there, and holds its pattern if it has one, decides. */
const OTHER_FILES: [file: string, test: string, holds?: RegExp][] = [
  ["Makefile", "make test", /^test\s*:(?!=)/m],
  ["Cargo.toml", "cargo test"],
  ["go.mod", "go test ./..."],
  ["uv.lock", "uv run pytest", /^name = "pytest"/m],
  ["poetry.lock", "poetry run pytest", /^name = "pytest"/m],
  ["pyproject.toml", "pytest", /pytest/],
  ["pytest.ini", "pytest"],
  ["gradlew", "./gradlew test"],
  ["pom.xml", "mvn test"],
  ["mix.exs", "mix test"],
  [".rspec", "bundle exec rspec"],
];

export function findTestCommand(root: string): Commands | undefined {
  const has = (file: string, holds?: RegExp) =>
    holds ? holds.test(readIfThere(join(root, file)) ?? "") : existsSync(join(root, file));
  if (hasTestScript(readIfThere(join(root, "package.json")) ?? ""))
    return NODE_LOCK_FILES.find(([file]) => has(file))?.[1] ?? { test: "npm test", install: "npm install" };
  const test = OTHER_FILES.find(([file, , holds]) => has(file, holds))?.[1];
  return test ? { test } : undefined;
}

function hasTestScript(packageJson: string): boolean {
  try {
    return WithTests.safeParse(JSON.parse(packageJson.trim())).success;
  } catch {
    return false;
  }
}
