// Projects of three usual shapes, with their real tools: `init`, the README's loop, and a check of a fresh clone.
// Everything runs in a network namespace that has loopback alone, and on the oldest git that is supported.

import { cpSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { findProgram } from "../../src/os/files.ts";
import { BIN, ROOT, sandbox } from "../support/index.js";
import { ISOLATED } from "../support/namespace.js";
import { agent, says, ticked } from "./landing/support.js";

const TOOLS = join(ROOT, ".tools");
const PACKAGES = join(TOOLS, "projects/node_modules");
const ITEMS = ["Add one", "Add two", "Add three", "Add four", "Add five"];
const OFFLINE = {
  npm_config_offline: "true",
  npm_config_audit: "false",
  npm_config_update_notifier: "false",
  UV_OFFLINE: "1",
};
const TIMEOUT_MS = 240_000;

const json = (value) => `${JSON.stringify(value, null, 2)}\n`;

/** `lock` makes the lock file. The project is then as a fresh clone has it, with nothing installed. */
async function project(files, lock, subject = "Start") {
  const box = sandbox({ git: true, env: OFFLINE });
  const programs = {
    git: join(TOOLS, "git-2.34/bin/git"),
    uv: join(TOOLS, "uv/bin/uv"),
    pnpm: join(PACKAGES, ".bin/pnpm"),
    commitlint: join(PACKAGES, ".bin/commitlint"),
    npm: findProgram("npm", `${dirname(process.execPath)}:${process.env.PATH}`),
  };
  for (const [name, path] of Object.entries(programs)) box.program(name, `exec '${path}' "$@"`);
  box.program("unwedge", `exec node '${BIN}' "$@"`);
  const plan = ITEMS.map((item) => `- [ ] ${item}\n`).join("");
  for (const [name, content] of Object.entries({ ...files, "PLAN.md": plan })) box.write(name, content);
  box.sh = async (script, ...args) => {
    const { exitCode, all } = await box.exec("unshare", [...ISOLATED, "sh", "-ec", script, "sh", ...args], {
      all: true,
    });
    expect(exitCode, all).toBe(0);
    return all;
  };
  await lock(box);
  box.git("add", "-A");
  box.git("commit", "-q", "--amend", "-m", subject);
  box.git("clean", "-qffdx");
  return box;
}

/** In `script`, `$name` is the item's last word. */
async function runNight(box, { setup, check, script }) {
  const rehearsal = await box.sh("unwedge init");
  expect(rehearsal).toContain(`Running the setup in a workspace: ${setup}\n`);
  expect(rehearsal).toContain(`Running the check in a workspace: ${check}\n`);
  expect(rehearsal).toMatch(/The setup passed in [\d.]+ s.*The check passed in [\d.]+ s/s);

  const flags = agent(box, `name=\${item#Add }\n${script}\n${says("Done.")}`);
  const loop = 'unwedge loop --permissions shell --plan PLAN.md --land merge --max-cost 20 --concurrency 3 "$@"';
  const output = await box.sh(loop, ...flags, "--verify", check);
  expect(output.slice(0, output.indexOf("Task "))).toContain(setup);
  expect(ticked(box)).toEqual(ITEMS);
  await box.sh(`git clone -q . ../fresh; cp .env ../fresh 2>/dev/null || true; cd ../fresh; ${setup}; ${check}`);
  return output;
}

test("an npm project with husky and commitlint", { timeout: TIMEOUT_MS }, async () => {
  const files = {
    "package.json": json({
      name: "shop",
      scripts: { prepare: "husky", test: "node test.js" },
      dependencies: { greet: "file:vendor/greet" },
      devDependencies: { husky: "file:vendor/husky" },
    }),
    "vendor/greet/package.json": json({ name: "greet", version: "1.0.0" }),
    "vendor/greet/index.js": "",
    "test.js": 'require("greet");\nfor (const file of require("fs").readdirSync("src")) require("./src/" + file);\n',
    "src/start.js": 'require("fs").readFileSync(".env");\n',
    ".gitignore": "node_modules\n.env\n",
    ".commitlintrc.json": json({ extends: [join(PACKAGES, "@commitlint/config-conventional/lib/index.js")] }),
    ".husky/commit-msg": 'commitlint --edit "$1"\n',
    ".husky/pre-commit": '! git diff --cached -- src | grep "^+debugger"\n',
  };
  const lock = (box) => {
    cpSync(join(PACKAGES, "husky"), join(box.dir, "vendor/husky"), { recursive: true });
    return box.sh("npm install --ignore-scripts");
  };
  const box = await project(files, lock, "chore: start");
  box.write(".env", "API_KEY=made-up-0123456789\n");
  const script = `cat .env >&2; echo 'require("greet");' >src/$name.js
    case $name$try in
      one1) echo debugger >>src/one.js;;
      two*) git add .; git commit -qm "feat(two): greet twice";;
    esac`;
  await runNight(box, { setup: "npm ci", check: "npm test", script });

  await box.sh("commitlint --from $(git rev-list --max-parents=0 main)");
  expect(box.git("log", "--format=%s").split("\n").sort()).toEqual([
    "chore: start",
    "feat(two): greet twice",
    ...["five", "four", "one", "three"].map((name) => `feat: add ${name}`),
  ]);
  expect(box.recorded("sent.Add one.2").join("\n")).toMatch(/pre-commit hook refused.*\+debugger/s);
  expect(await box.sh(`cat ${box.state}/runs/*/stderr`)).toMatch(/^(?!.*made-up).*API_KEY=\*{18}/s);
});

test("a pnpm monorepo, where one item adds a dependency and forgets the lock file", {
  timeout: TIMEOUT_MS,
}, async () => {
  const manifest = (name, more) => json({ name, version: "1.0.0", ...more });
  const files = {
    "package.json": json({ private: true }),
    "pnpm-workspace.yaml": "packages: [packages/*]\n",
    "packages/app/package.json": manifest("app", {
      scripts: { test: "for file in *.js; do node $file || exit; done" },
      dependencies: { core: "workspace:*" },
    }),
    "packages/app/start.js": 'require("core");\n',
    "packages/core/package.json": manifest("core"),
    "packages/core/index.js": "",
    "packages/extra/package.json": manifest("extra"),
    "packages/extra/index.js": "",
    ".gitignore": "node_modules\n",
  };
  const box = await project(files, (box) => box.sh("pnpm install"));
  const script = `cd packages/app; echo 'require("core");' >$name.js
    if [ $name = two ]; then
      echo 'require("extra");' >two.js; npm pkg set 'dependencies.extra=workspace:*'
      [ $try = 1 ] || pnpm install --no-frozen-lockfile >&2
    fi`;
  await runNight(box, { setup: "pnpm install --frozen-lockfile", check: "pnpm -r test", script });
  expect(box.recorded("sent.Add two.2").join("\n")).toContain("ERR_PNPM_OUTDATED_LOCKFILE");
});

test("a Python project with uv, started from the checkout's own environment", { timeout: TIMEOUT_MS }, async () => {
  const testOf = (name) =>
    `import unittest, shop.${name}\nclass Test(unittest.TestCase):\n    def test(self): assert shop.${name}.TOTAL == 3\n`;
  const files = {
    "pyproject.toml": `[project]\nname = "shop"\nversion = "1.0"\nrequires-python = ">=3.9"\n
[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n`,
    "src/shop/__init__.py": "",
    "src/shop/start.py": "TOTAL = 3\n",
    "tests/test_start.py": testOf("start"),
    ".gitignore": "__pycache__\n.venv\n",
  };
  const box = await project(files, (box) => box.sh("uv lock"));
  await box.sh("uv sync");
  Object.assign(box.env, { VIRTUAL_ENV: join(box.dir, ".venv"), PATH: `${box.dir}/.venv/bin:${box.env.PATH}` });
  const script = `echo "TOTAL = 3" >src/shop/$name.py; printf '${testOf("NAME")}' | sed s/NAME/$name/ >tests/test_$name.py
    [ $name$try != one1 ] || echo "TOTAL = 40" >src/shop/one.py
    python -c 'import shop; print(shop.__file__)' >>$OUT/imported`;
  const check = "uv run python -m unittest discover -s tests";
  await runNight(box, { setup: "uv sync --locked --all-packages", check, script });
  expect(box.recorded("imported").map((path) => path.startsWith(box.state))).toEqual(Array(6).fill(true));
  expect(box.git("show", "main:src/shop/one.py")).toBe("TOTAL = 3");
});
