import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { until, waitFor } from "../../support/index.js";
import { project, SUBMODULE, steps } from "./support.js";

/** Long names make the index large enough for the folder to be kept. */
const MANY = Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`many/${`${n}`.padStart(240, "x")}`, `${n}`]));
const FILES = { ...MANY, ".gitignore": "ignored\n", "lib/untouched": "u\n", "a/1": "1\n", "b/1": "2\n", "c/1": "3\n" };

const identityOf = ({ worktree }) => {
  const { ino, ctimeMs } = statSync(join(worktree.path, "lib/untouched"));
  return `${ino} ${ctimeMs}`;
};
const sparesOf = (p) => readdirSync(join(p.box.state, "spares"));
const LISTING = `find . ! -path ./.git ! -path ./vendor/lib/.git -printf '%p %y %m %n %l\\n' | sort
  find . -type f ! -name .git -exec cksum {} + | sort; git status --porcelain --ignored; git ls-files -v`;

/** Lands a task, runs `afterwards` in its worktree, and removes that. Returns the identity of a file that it left alone. */
async function leaveSpare(p, afterwards = "true") {
  onTestFinished(() => steps.cleanWorktrees(p.box.dir, p.box.state, () => true));
  const one = await p.task("one", "echo one >lib/one");
  await one.land();
  await (typeof afterwards === "string" ? one.sh(afterwards) : afterwards(one));
  const identity = identityOf(one);
  await steps.removeWorktree(one.worktree, p.box.state);
  return identity;
}

/** The second of two worktrees has no spare to take. */
async function expectAsFresh(p, task) {
  expect(task.sh(LISTING)).toBe((await p.task("three")).sh(LISTING));
}

describe.runIf(process.platform === "linux")("the folder of a task that has landed", () => {
  test("gives the next task its untouched files, and nothing else", async () => {
    const p = project({ ...FILES, "d/1": "4\n", "d/2": "5\n", "d/3": "6\n", "e/1": "7\n" }, SUBMODULE);
    const untouched = await leaveSpare(
      p,
      `mkdir -p ignored/deep lib/ignored lib/empty; echo key >lib/ignored/env; echo new >lib/new; mkfifo lib/pipe
      git init -q lib; mv a swap; mv b a; mv swap b; chmod 700 c; chmod 600 d/1; ln d/2 "$OUT/link"
      git update-index --assume-unchanged d/3; cp -p d/3 "$OUT/time"; echo X >d/3; touch -r "$OUT/time" d/3
      mv e "$OUT/e"; ln -s "$OUT/e" e`,
    );
    p.sh("echo mine >lib/mine; git rm -q f; git add .; git commit -qm Mine");
    const two = await p.task("two");
    expect([identityOf(two), p.sh('cat "$OUT/e/1"')]).toEqual([untouched, "7"]);
    await expectAsFresh(p, two);
    expect((await two.work("echo v >lib/untouched")).files).toMatchObject([{ path: "lib/untouched" }]);
    await until(() => sparesOf(p).length === 0);
  });

  test("is not used while a process is in it", async () => {
    const p = project(FILES);
    let stray;
    const untouched = await leaveSpare(p, ({ worktree }) => {
      stray = p.box.exec("sh", ["-c", `${waitFor("go")}; echo late >late`], { cwd: join(worktree.path, "lib") });
    });
    const two = await p.task("two");
    p.box.signal("go");
    await stray;
    expect(identityOf(two)).not.toBe(untouched);
    await expectAsFresh(p, two);
  });

  test.each([
    ["attributes", "true", "echo '* text eol=crlf' >lib/.gitattributes; git add .; git commit -qm CRLF"],
    ["settings", "true", "git config core.autocrlf true"],
    ["sparse patterns", "git sparse-checkout set lib many", "git sparse-checkout disable"],
  ])("is not used once the %s have changed", async (_, before, change) => {
    const p = project(FILES);
    p.sh(before);
    await leaveSpare(p);
    p.sh(change);
    await expectAsFresh(p, await p.task("two"));
  });

  test("is deleted by `clean`, and when the process that kept it dies", async () => {
    const p = project(FILES);
    await leaveSpare(p);
    p.sh(`mkdir -p ${p.box.state}/spares/left-by-a-power-cut/files`);
    expect(sparesOf(p)).toHaveLength(2);
    await steps.cleanWorktrees(p.box.dir, p.box.state, () => false);
    expect(sparesOf(p)).toEqual([]);

    const two = await p.task("two", "echo 2 >two");
    await two.land();
    const code = `await steps.removeWorktree(...${JSON.stringify([two.worktree, p.box.state])}); setInterval(() => {}, 1e6)`;
    const { child } = await p.inAnotherProcess(code);
    await until(() => !p.sh("git branch").includes("unwedge/"));
    expect(sparesOf(p)).toHaveLength(1);
    child.kill("SIGKILL");
    await until(() => sparesOf(p).length === 0);
  });
});
