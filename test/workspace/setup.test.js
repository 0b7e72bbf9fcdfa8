import { expect, test } from "vitest";
import { setupAt } from "../../src/workspace/setup.ts";
import { repository } from "../support/repository.js";

const filesNamed = (names) => Object.fromEntries(names.split(" ").map((name) => [name, ""]));

test.each([
  ["package-lock.json", "", "npm ci"],
  ["pnpm-lock.yaml package-lock.json", "", "pnpm install --frozen-lockfile"],
  ["yarn.lock .yarnrc.yml", "", "yarn install --immutable"],
  ["bun.lockb", "", "bun install --frozen-lockfile"],
  ["uv.lock package-lock.json", "", "npm ci && uv sync --locked --all-packages"],
  ["package-lock.json packages/a/package.json", "packages/a", "(cd ../.. && npm ci)"],
  ["pnpm-lock.yaml a/package-lock.json", "a", "npm ci"],
  ["package-lock.json site/package-lock.json", "", "npm ci"],
  ["web/package-lock.json web/old/package-lock.json", "", "(cd ./web && npm ci)"],
  ["$web/package-lock.json", "", "(cd './$web' && npm ci)"],
  ["web/package-lock.json api/uv.lock", "web", "npm ci"],
  ["examples/package-lock.json test/a/uv.lock a/b/c/uv.lock package.json", "", undefined],
])("with %s, the setup in %j is %s", async (names, folder, command) => {
  const { repo } = await repository(filesNamed(names));
  expect((await setupAt(repo, "HEAD", { folder }))?.command).toBe(command);
});

test("package.json decides between lock files, and the user's setting overrules both", async () => {
  const manifest = '\ufeff{\r\n"packageManager": "npm@10.0.0"}';
  const { repo } = await repository({ ...filesNamed("yarn.lock package-lock.json"), "package.json": manifest });
  const chosen = (setup) => setupAt(repo, "HEAD", { folder: "", setup });
  expect(await chosen()).toMatchObject({ command: "npm ci", lockFiles: ["package-lock.json"] });
  expect(await chosen("make")).toMatchObject({ command: "make", lockFiles: [] });
  expect(await chosen(false)).toBeNull();
});

test("the digest changes with what a setup depends on, and with nothing else", async () => {
  const { repo, sh } = await repository(filesNamed("package-lock.json"));
  const settings = { folder: "", setup: "./bin/setup && npm ci", setupWhen: ["db/*.sql", "proto"] };
  const digest = async (more) => (await setupAt(repo, "HEAD", { ...settings, ...more })).digest;
  const inputs = [
    "package-lock.json",
    "a/b/package.json",
    "requirements-dev.txt",
    "bin/setup",
    "db/a.sql",
    "proto/v1/a",
  ];
  const changedBy = [];
  for (const path of [...inputs, "src/a.js", "db/notes.md", "not-package.json"]) {
    const before = await digest();
    sh(`mkdir -p $(dirname ${path}); echo 1 >${path}; git add .; git commit -qm Change`);
    if ((await digest()) !== before) changedBy.push(path);
  }
  expect(changedBy).toEqual(inputs);
  expect(await digest({ setup: "./bin/setup && npm install" })).not.toBe(await digest());
});

test.each([
  ["a file that an install script runs", "package-lock.json", "echo 2 >scripts/post.js", true],
  ["that file's mode", "package-lock.json", "chmod +x scripts/post.js", true],
  ["a file that only another script runs", "package-lock.json", "echo 2 >scripts/test.js", false],
  ["a local package that pnpm copies", "pnpm-lock.yaml", "echo 2 >lib/index.js", true],
  ["one that npm links to", "package-lock.json", "echo 2 >lib/index.js", false],
  [
    "a submodule's commit",
    "package-lock.json",
    "mkdir sub; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub",
    true,
  ],
])("a change to %s, beside %s", async (_, lockFile, change, runsAgain) => {
  const scripts = { postinstall: "cd lib && cd .. && node ./scripts/post.js", test: "node scripts/test.js" };
  const { repo, sh } = await repository({
    ...filesNamed(`${lockFile} scripts/post.js scripts/test.js lib/index.js`),
    "package.json": JSON.stringify({ scripts, dependencies: { lib: "file:./lib/" } }),
  });
  const digest = async () => (await setupAt(repo, "HEAD", { folder: "" })).digest;
  const before = await digest();
  sh(`${change}; git commit -qam Change`);
  expect((await digest()) !== before).toBe(runsAgain);
});

test.each([
  [undefined, "npm run build", "npm run prepare"],
  [undefined, "husky", null],
  [undefined, "node build/hooks.js", null],
  ["npm ci --ignore-scripts", "tsc", null],
  ["pnpm install --frozen-lockfile && pnpm -r build", "husky", "pnpm -r build"],
  ["cd web && npm run build", "husky", null],
])("with the setup %s and the prepare script %s, each check is preceded by %s", async (setup, prepare, rebuild) => {
  const { repo } = await repository({
    "package-lock.json": "",
    "package.json": JSON.stringify({ scripts: { prepare } }),
  });
  expect((await setupAt(repo, "HEAD", { folder: "", setup })).rebuild).toBe(rebuild);
});
