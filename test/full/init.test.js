import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { parseConfig } from "../../src/settings/parse.ts";
import { alive, sandbox, until } from "../support/index.js";

/** An npm project whose `npm` is a stand-in, with these scripts for `ci` and `test`. */
function project(ci, check, files = {}) {
  const manifest = '{"scripts": {"test": "vitest"}}';
  const ignored = ".env*\nnode_modules\ndata/\n";
  const box = sandbox({
    git: true,
    files: { "package.json": manifest, "package-lock.json": "", ".gitignore": ignored, ...files },
  });
  box.program("npm", `case $1 in ci) ${ci};; test) ${check};; esac`);
  return box;
}

test("`init` writes down what it finds, rehearses in a workspace, and leaves none behind", async () => {
  const box = project(
    "mkdir node_modules",
    'ls -d node_modules .env api/.env.local && [ ! -e .env.production ] && [ "$PORT" ]',
  );
  for (const name of [".env", ".env.production", "api/.env.local"]) box.write(name, "A=1\n");
  const { exitCode, stderr } = await box.cli(["init"]);
  expect([exitCode, stderr]).toEqual([
    0,
    expect.stringMatching(/lacks .env.production.*setup passed in.*check passed in/s),
  ]);
  expect(box.read(".worktreeinclude")).toMatch(/\n\/.env\n\/api\/.env.local\n$/);
  expect(box.read("unwedge.yaml")).toMatch(/^# +setup: npm ci +# chosen from the lock file$/m);
  expect(parseConfig(box.read("unwedge.yaml"), "").verify).toBe("npm test");
  expect(readdirSync(box.dir)).not.toContain("node_modules");
  expect(readdirSync(box.state).sort()).toEqual(["runs", "tasks"]);
});

test("a check that passes only in the checkout is explained by the ignored files that differ", async () => {
  const box = project("mkdir -p node_modules/declared", "cat .env data/seed.db");
  for (const name of ["data/seed.db", "node_modules/declared/a", "node_modules/undeclared/a"]) box.write(name, "");
  box.write(".env", "API_KEY=made-up-0123456789\n");
  const { stderr } = await box.cli(["init"]);
  expect(stderr).toMatch(/The check failed after .*API_KEY=\*{18}\n.*seed.db: No such file/s);
  expect(stderr).toContain("missing or different in a workspace: data/, node_modules/undeclared.");

  box.write(".worktreeinclude", ".env\ndata/\n");
  expect((await box.cli(["init"])).stderr).toMatch(/exists already.*check passed in/s);
});

test.each([
  [
    "a missing program",
    "no-such-program",
    "true",
    /setup needs a program that is missing.*no-such-program.*hooks.setup/s,
  ],
  ["a check that is red anyway", "true", "false", /fails in your checkout too/],
])("`init` names %s", async (_, ci, check, words) => {
  expect((await project(ci, check).cli(["init"])).stderr).toMatch(words);
});

test("Ctrl-C ends the rehearsal, with all that it started", async () => {
  const box = project("sleep 600 & echo $! >$OUT/pid; wait", "true");
  const init = box.cli(["init"]);
  const pid = await until(() => box.recorded("pid")[0]);
  init.kill("SIGINT");
  expect([(await init).exitCode, alive(pid), readdirSync(box.state).sort()]).toEqual([130, false, ["runs", "tasks"]]);
});

const uvLock = (table, list) =>
  `[[package]]\nname = "pytest"\n\n[[package]]\nsource = { editable = "." }\n\n[package.${table}]\n${list} = [\n    { name = "pytest" },\n]\n`;

test.each([
  [{ "uv.lock": uvLock("dev-dependencies", "dev") }, { verify: "uv run pytest" }],
  [{ "uv.lock": uvLock("dev-dependencies", "tests") }, { verify: "uv run --group tests pytest" }],
  [{ "uv.lock": uvLock("optional-dependencies", "test") }, { verify: "uv run --extra test pytest" }],
  [{ "bun.lock": "", "package.json": '{"scripts": {"test": "a"}}' }, { verify: "bun run test" }],
  [
    { "package.json": '{"scripts": {"test:unit": "a"}, "devDependencies": {"a": "1"}}' },
    { verify: "npm run test:unit", hooks: { setup: "npm install --no-package-lock" } },
  ],
])("case %#: `init` finds the project's commands", async (files, config) => {
  const box = sandbox({ files });
  await box.cli(["init"]);
  expect(parseConfig(box.read("unwedge.yaml"), "")).toMatchObject(config);
});
