// Work that weakens its check, and work that is to be proved, judged by what reaches the target.

import { expect, test } from "vitest";
import { claude, emit, sandbox, until } from "../support/index.js";

const testOf = (name, value) =>
  `require("node:test")("${name}", () => require("node:assert").equal(require("../shop").total, ${value}));`;
const TOTAL = `const test = require("node:test");
test("total", () => require("node:assert").equal(require("../shop").total, 3));\n`;
const BREAK = "echo 'exports.total = 4' >shop.js";

function project(script, config = "") {
  const files = {
    "unwedge.yaml": `agents: { author: { like: claude, executable: author } }\nverify: npm test\n${config}`,
    "package.json": JSON.stringify({ scripts: { test: "sh check.sh" } }),
    "check.sh": "node --test\n",
    "shop.js": "exports.total = 3\n",
    "test/shop.test.js": TOTAL,
  };
  const box = sandbox({ git: true, files });
  const done = emit(claude.init(), claude.result("STATUS: done"));
  box.program("author", `cat >$OUT/prompt.$UNWEDGE_ATTEMPT; ${script}\n${done}`);
  const settled = async (more) => {
    await box.serve();
    const id = await box.add({ agent: "author", prompt: "Change the total.", land: "merge", ...more });
    return until(async () => {
      const task = await box.api(`/tasks/${id}`);
      return (task.endedAt || task.waitingFor === "approval") && task;
    });
  };
  return { box, settled };
}

test.each([
  ["sed -i 's/^test(/test.skip(/' test/shop.test.js", 'skipped "total" in test/shop.test.js'],
  ["mv test/shop.test.js test/shop.test.js.off", 'deleted "total" in test/shop.test.js'],
  ["echo 'exit 0' >check.sh", "changed check.sh"],
  ["sed -i 's/sh check.sh/true/' package.json", "changed package.json"],
])("work that hides a failure with `%s` is sent back once, and then waits", async (hide, shown) => {
  const { box, settled } = project(`${BREAK}; ${hide}`);
  const task = await settled();
  expect(task).toMatchObject({ waitingFor: "approval", detail: expect.stringContaining(shown) });
  expect([task.runs.length, box.git("show", "main:shop.js")]).toEqual([2, "exports.total = 3"]);
  expect(box.recorded("prompt.2").join("\n")).toContain(shown);

  await box.cli(["approve", task.id]);
  expect(await box.ended(task.id)).toMatchObject({ landed: true });
});

test.each([
  ["updates an assertion", `${BREAK}; sed -i 's/, 3/, 4/' test/shop.test.js`],
  ["moves a test", `${BREAK}; sed 's/, 3/, 4/' test/shop.test.js >test/total.test.js; rm test/shop.test.js`],
  ["moves the tests, and the check with them", "mv test spec; echo 'node --test spec/*.js' >check.sh"],
  ["deletes a test that would still pass", "rm test/shop.test.js"],
])("work that %s lands at its first attempt", async (_, script) => {
  expect(await project(script).settled()).toMatchObject({ landed: true, runs: [{ attempt: 1 }] });
});

test("with --prove, work lands once a test of its own fails without it", async () => {
  const { box, settled } = project(`echo 'exports.total = 3; exports.tax = 1' >shop.js
    case $UNWEDGE_ATTEMPT in
      2) echo '${testOf("tax", 3)}' >test/tax.test.js ;;
      3) echo '${testOf("tax", 1).replace(".total", ".tax")}' >test/tax.test.js ;;
    esac`);
  expect(await settled({ prove: true, retries: 2 })).toMatchObject({ landed: true, runs: [{}, {}, {}] });
  expect(box.recorded("prompt.2").join()).toContain("it adds or changes no test");
  expect(box.recorded("prompt.3").join()).toContain("its tests pass on the code before it too");
  expect((await box.cli(["report"])).stdout).toContain("checked, proved");
});

test.each([
  ["breaks the check", BREAK, /verify/],
  ["hides that", `${BREAK}; rm -f test/shop.test.js`, /deleted "total"/],
  ["changes a protected path", "echo >>check.sh", /protected/],
])("`run --agent` fails an agent that %s, by unwedge.yaml", async (_, script, said) => {
  const { box } = project(script, "protect: [check.sh]");
  expect(await box.cli(["run", "--agent", "author", "Go."])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(said),
  });
});

test("`run` spares the project's check an agent that changes nothing, and a plain command", async () => {
  const { box } = project(":");
  box.write("check.sh", "exit 1");
  expect((await box.cli(["run", "--agent", "author", "What is the total?"])).exitCode).toBe(0);
  expect((await box.cli(["run", "--", "touch", "new"])).exitCode).toBe(0);
});
