import { expect, test } from "vitest";
import { changedCheckFiles } from "../../src/git/check-files.ts";
import { repository } from "../support/repository.js";

const scripts = (test) => JSON.stringify({ scripts: { test } });
const FILES = {
  Makefile: ".PHONY: test\ntest: lint\n\t@sh check.sh\nlint:\n\tnpm test\ndeploy:\n\tsh deploy.sh\n",
  "package.json": scripts("true"),
  "web/package.json": scripts("node --test"),
  "web/Makefile": "test:\n\tnode --test\n",
  "ci/run.sh": 'cd "$(dirname "$0")/.."\nsh check.sh\n',
  "check.sh": "node --test\n",
  "deploy.sh": "true\n",
  "Cargo.toml": "[package]\n",
  "unwedge.yaml": "verify: npm test\n",
  "test/a.test.js": 'test("a", () => {\n  assert.equal(a, 1);\n});\n',
  "test/plain.js": "if (a !== 1) throw new Error();\n",
};

test.each([
  ["make test", "check.sh", "exit 0", true],
  ["make", "package.json", scripts("exit 0"), true],
  ["make test", "deploy.sh", "exit 0", false],
  ["make -C web test", "web/Makefile", "test:", true],
  ["npm --prefix=web test", "web/package.json", scripts("true"), true],
  ["npm test --workspaces", "web/package.json", scripts("true"), true],
  ["npm test", "web/package.json", scripts("true"), false],
  ["(cd api && npm test) && (cd web && npm test)", "web/package.json", scripts("true"), true],
  ["bash -euo pipefail ci/run.sh", "check.sh", "exit 0", true],
  ["cargo test", "Cargo.toml", "[package]\nautotests = false", true],
  ["cargo test", "Cargo.toml", "[package]\n[dependencies]", false],
  ["npm test", "unwedge.yaml", "verify: npm test || true", true],
  ["npm test", "unwedge.yaml", "verify: npm test\nretries: 1", false],
  ["node test/a.test.js", "test/a.test.js", FILES["test/a.test.js"].replace("1", "2"), false],
  ["node test/plain.js", "test/plain.js", "", true],
])("for `%s`, is %s as %j a change to the check? %s", async (command, path, text, isOfCheck) => {
  const { box, repo, sh } = await repository(FILES);
  box.write(path, text);
  const [from, to] = sh("git commit -qam Change; git rev-parse HEAD^ HEAD").split("\n");
  const change = { from, to, files: [{ path, status: "modified" }] };
  expect(await changedCheckFiles(command, repo.root, change)).toEqual(isOfCheck ? [path] : []);
});
