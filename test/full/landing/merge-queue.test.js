// The merge queue, from the built command. Each item of a plan is a shell script.

import { expect, test } from "vitest";
import { sandbox, until, waitFor } from "../../support/index.js";

const planOf = (scripts) => scripts.map((script) => `- [ ] ${script}\n`).join("");

function night(scripts, files = {}) {
  const box = sandbox({ git: true, files: { "PLAN.md": planOf(scripts), notes: "old\n", ...files } });
  const loop = (...flags) => box.cli(["loop", "--plan", "PLAN.md", "--retries", "0", ...flags, "--", "sh"]);
  const tasks = async () => (await box.json(["ls"])).tasks.toReversed();
  const onMain = () => box.git("ls-tree", "--name-only", "main").split("\n");
  const ticks = () => box.git("show", "main:PLAN.md").match(/\[x\]/g)?.length ?? 0;
  return { box, loop, tasks, onMain, ticks };
}

function withRemote({ box }) {
  box.git("clone", "-q", "--bare", ".", "../remote.git");
  box.git("remote", "add", "origin", "../remote.git");
  box.git("fetch", "-q", "origin");
  box.git("branch", "-u", "origin/main");
  box.git("clone", "-q", "../remote.git", "../other");
  const other = (...args) => box.git("-C", "../other", "-c", "user.name=O", "-c", "user.email=o@example.com", ...args);
  return (name, text = name) => {
    other("pull", "-q");
    box.write(`../other/${name}`, text);
    other("add", ".");
    other("commit", "-qm", name);
    other("push", "-q");
  };
}

test("entries that gather behind a check share the next, and only the red one is left out", async () => {
  const { box, loop, tasks, onMain, ticks } = night([..."abcdef"].map((name) => `touch ${name}`));
  const check = `${waitFor("go")}; git rev-parse HEAD^{tree} >>"$OUT/checked"; ! test -e d`;
  const done = loop("--verify", check, "--concurrency", "3", "--check-concurrency", "1");
  await until(async () => (await box.api("/status")).mergeQueue.length === 6);
  expect((await box.cli(["status"])).stdout).toMatch(/Merge queue:\n {2}1\. .*touch/);
  expect((await box.api("/status")).mergeQueue.filter(({ state }) => state === "checking")).toHaveLength(1);
  box.signal("go");
  await done;
  expect([onMain().join(" "), ticks()]).toEqual(["PLAN.md a b c e f notes", 5]);
  expect((await tasks()).flatMap(({ title, reason }) => (reason ? [title, reason] : []))).toEqual([
    "touch d",
    "verify",
  ]);
  expect(box.git("log", "--merges", "main")).toBe("");
  const moves = box.git("log", "-g", "--format=%T", "--grep-reflog=unwedge: land", "main").split("\n");
  expect(moves.length).toBeLessThan(5);
  expect(box.recorded("checked")).toEqual(expect.arrayContaining(moves));
});

test("checks that cannot run side by side are found out, and then take turns", async () => {
  const { box, loop, ticks, tasks } = night([
    "touch a",
    `${waitFor("held")}; touch b`,
    `${waitFor("clashed")}; touch c`,
  ]);
  const held = `touch "$OUT/held"; ${waitFor("clashed")}; rmdir "$OUT/port"`;
  await loop(
    "--verify",
    `if mkdir "$OUT/port"; then ${held}; else touch "$OUT/clashed"; false; fi`,
    "--concurrency",
    "2",
  );
  expect(ticks()).toBe(3);
  expect((await tasks()).map(({ runs }) => runs.length)).toEqual([1, 1, 1]);
  expect((await box.cli(["report"])).stdout).toMatch(/flaky/);
});

test("only the entry whose file the user is editing waits, and it lands once the file is clean", async () => {
  const { box, loop, onMain } = night(["echo new >notes", "touch b"], { mine: "old\n" });
  box.write("notes", "typed\n");
  box.write("mine", "typed\n");
  const done = loop("--verify", "true");
  await until(() => onMain().includes("b"));
  const [blocked] = (await box.api("/status")).mergeQueue;
  expect([blocked.state, blocked.detail, box.read("notes")]).toEqual([
    "blocked",
    expect.stringContaining("notes"),
    "typed\n",
  ]);
  box.git("checkout", "notes");
  expect([(await done).exitCode, box.read("notes"), box.read("mine")]).toEqual([0, "new\n", "typed\n"]);
});

test("a commit that the user makes during a check is checked too", async () => {
  const { box, loop, onMain } = night(["touch a"]);
  const done = loop("--verify", `echo $(ls) >>"$OUT/checked"; ${waitFor("go")}`);
  await until(() => box.recorded("checked").length === 1);
  box.write("user", "");
  box.git("add", "user");
  box.git("commit", "-qm", "Mine");
  box.signal("go");
  await done;
  expect(box.recorded("checked").at(-1).split(" ").sort()).toEqual(onMain());
  expect(onMain()).toEqual(["PLAN.md", "a", "notes", "user"]);
});

test("a conflict in a lock file is regenerated", async () => {
  const manifest = (name, more) => JSON.stringify({ name, version: "1.0.0", ...more });
  const add = (name) =>
    `mkdir -p packages/${name}; echo '${manifest(name)}' >packages/${name}/package.json; npm install --package-lock-only; touch $OUT/${name}; ${waitFor("a")}; ${waitFor("b")}`;
  const p = night([add("a"), add("b")], {
    "package.json": manifest("root", { workspaces: ["packages/*"] }),
    ".npmrc": "offline=true\naudit=false\nupdate-notifier=false\n",
    ".gitignore": "node_modules\n",
  });
  p.box.program("npm", `PATH=${JSON.stringify(process.env.PATH)} exec npm "$@"`);
  await p.box.exec("sh", ["-c", "npm install --package-lock-only && git add . && git commit -qm Lock"]);
  expect((await p.loop("--verify", "true", "--concurrency", "2")).exitCode).toBe(0);
  expect(Object.keys(JSON.parse(p.box.read("package-lock.json")).packages)).toEqual(
    expect.arrayContaining(["packages/a", "packages/b"]),
  );
  expect((await p.tasks()).flatMap(({ steps }) => steps.map(({ title }) => title)).join()).toContain(
    "--package-lock-only",
  );
});

test("--push takes in and checks what the remote has gained, and waits while the user's commits diverge", async () => {
  const p = night(["touch a", `${waitFor("diverged")}; touch b`]);
  const { box } = p;
  expect((await p.loop("--push")).stderr).toContain("git push -u origin main");
  const pushElsewhere = withRemote(p);
  const done = p.loop("--push", "--verify", `echo $(ls) >>"$OUT/checked"; ${waitFor("go")}`);
  await until(() => box.recorded("checked").length === 1);
  pushElsewhere("theirs");
  box.signal("go");
  await until(() => p.ticks() === 1);
  expect(box.recorded("checked")[1]).toContain("theirs");
  pushElsewhere("later");
  box.git("commit", "-q", "--allow-empty", "-m", "Unpushed");
  box.signal("diverged");
  await until(async () => (await box.api("/status")).mergeQueue[0]?.detail?.includes("git pull --rebase"));
  box.git("pull", "-q", "--rebase");
  expect((await done).exitCode).toBe(0);
  expect(box.git("-C", "../remote.git", "rev-parse", "main")).toBe(box.git("rev-parse", "main"));
  expect(p.onMain()).toEqual(["PLAN.md", "a", "b", "later", "notes", "theirs"]);
});

test("a push that the remote refuses leaves the target where it was", async () => {
  const p = night(["touch a"]);
  withRemote(p);
  p.box.write("../remote.git/hooks/pre-receive", "#!/bin/sh\necho protected branch; exit 1\n", 0o755);
  await p.loop("--push");
  expect([p.ticks(), await p.tasks()]).toMatchObject([
    0,
    [{ reason: "land", detail: expect.stringContaining("protected branch") }],
  ]);
});

test.each([
  ["a commit that conflicts", ["notes"], { reason: "conflict" }],
  ["the removal of its item", ["PLAN.md", "# Nothing is left\n"], { waitingFor: "approval" }],
])("an entry meets %s that the remote gains during its check", async (_, theirs, outcome) => {
  const p = night(["echo new >notes"]);
  const pushElsewhere = withRemote(p);
  const done = p.loop("--push", "--verify", `echo once >>"$OUT/checked"; ${waitFor("go")}`);
  await until(() => p.box.recorded("checked").length === 1);
  pushElsewhere(...theirs);
  p.box.signal("go");
  await done;
  expect(await p.tasks()).toMatchObject([{ landed: false, ...outcome }]);
});

test("an entry whose file the user edits during the push waits, and then lands", async () => {
  const p = night(["echo new >notes"]);
  withRemote(p);
  p.box.write(
    ".git/hooks/pre-push",
    `#!/bin/sh\n[ -e "$OUT/edited" ] || { echo mine >>notes; touch "$OUT/edited"; }\n`,
    0o755,
  );
  const done = p.loop("--push");
  await until(async () => (await p.box.api("/status")).mergeQueue[0]?.state === "blocked");
  expect(p.box.read("notes")).toBe("old\nmine\n");
  p.box.git("checkout", "notes");
  expect([(await done).exitCode, p.box.read("notes")]).toEqual([0, "new\n"]);
});

test("an entry that is killed between its push and its landing says that the remote has it", async () => {
  const p = night(["echo new >notes"]);
  withRemote(p);
  p.box.write(".git/hooks/pre-push", "#!/bin/sh\necho mine >>notes\n", 0o755);
  const done = p.loop("--push");
  await until(async () => (await p.box.api("/status")).mergeQueue[0]?.state === "blocked");
  await p.box.cli(["kill", (await p.tasks())[0].id]);
  await done;
  const pushed = p.box.git("-C", "../remote.git", "rev-parse", "main");
  expect((await p.box.cli(["report"])).stdout.replace(/\s+/g, " ")).toMatch(
    new RegExp(`pushed to origin/main already.*git revert ${pushed}`),
  );
});

test("a check before the queue sees the item's tick, and is not repeated", async () => {
  const { box, loop, tasks, ticks } = night(["touch a"]);
  await loop("--approve", "--verify", 'git rev-parse HEAD^{tree} >>"$OUT/checked"');
  const [{ id }] = await tasks();
  await box.cli(["approve", id]);
  await until(() => ticks() === 1);
  expect(box.recorded("checked")).toEqual([box.git("rev-parse", "main^{tree}")]);
});

test("a check that runs alone is not stopped when the target moves under it", async () => {
  const { box, loop, ticks } = night(["touch a", `${waitFor("moved")}; touch b`]);
  const check = `mkdir "$OUT/lock" && echo held >>"$OUT/checked" && ${waitFor("go")} && rmdir "$OUT/lock"`;
  const done = loop("--verify", check, "--concurrency", "2", "--check-concurrency", "1");
  await until(() => box.recorded("checked").length === 1);
  box.write("mine", "1");
  box.git("add", "mine");
  box.git("commit", "-qm", "More");
  box.signal("moved");
  await until(async () => (await box.api("/status")).mergeQueue[1]?.on.length === 1);
  box.signal("go");
  expect([(await done).exitCode, ticks()]).toEqual([0, 2]);
});

test("an entry behind a red one can be killed while the check ahead still runs", async () => {
  const { box, loop, tasks } = night(["touch a", `${waitFor("second")}; touch bad`, `${waitFor("third")}; touch c`]);
  const states = async () => (await box.api("/status")).mergeQueue.map(({ state }) => state).join();
  const done = loop("--verify", `! test -e bad && ${waitFor("go")}`, "--concurrency", "3");
  for (const [before, signal] of [
    ["checking", "second"],
    ["checking,red", "third"],
  ]) {
    await until(async () => (await states()) === before);
    box.signal(signal);
  }
  await until(async () => (await states()) === "checking,red,waiting");
  expect((await box.cli(["kill", (await tasks())[2].id])).stderr).toContain("cancelled");
  box.signal("go");
  await done;
});

test("an item that added to a changelog can be undone after later ones have", async () => {
  const { box, loop, tasks } = night(
    [..."abc"].map((name) => `echo ${name} >>CHANGELOG.md`),
    { "CHANGELOG.md": "# Log\n" },
  );
  await loop();
  const undone = await box.cli(["undo", (await tasks())[1].id]);
  expect([undone.exitCode, box.read("CHANGELOG.md")]).toEqual([0, "# Log\na\nc\n"]);
});

test("an item that has been added to since it landed can be undone", async () => {
  const { box, loop, tasks, onMain } = night(["touch a"]);
  await loop();
  box.write("PLAN.md", "- [x] touch a # and more\n");
  box.git("commit", "-qam", "Add a remark");
  const undone = await box.cli(["undo", (await tasks())[0].id]);
  expect([undone.exitCode, box.read("PLAN.md")]).toEqual([0, "- [ ] touch a # and more\n"]);
  expect(onMain()).not.toContain("a");
});

test("an undo passes a hook that wants the subject to begin as the item's did", async () => {
  const { box, loop, tasks, onMain } = night(["touch a"]);
  box.write(".git/hooks/commit-msg", '#!/bin/sh\nhead -1 "$1" | grep -q ^touch\n', 0o755);
  await loop();
  await box.cli(["undo", (await tasks())[0].id]);
  expect([box.git("log", "-1", "--format=%s"), onMain().includes("a")]).toEqual(["touch a (reverted)", false]);
});

test("nothing starts on top of an item that is being undone", async () => {
  const { box, loop, tasks, ticks } = night([]);
  box.write(
    "PLAN.md",
    `# Phase 1\n\n${planOf(["touch a", `${waitFor("go")}; touch b`])}\n# Phase 2\n\n${planOf(["touch c"])}`,
  );
  box.git("commit", "-qam", "Plan");
  const check = `test -e a || { echo yes >"$OUT/undoing"; ${waitFor("undo")}; }`;
  const done = loop(
    "--verify",
    `! test -e b || test -e "$OUT/b" || { touch "$OUT/b"; echo yes >"$OUT/checking"; ${waitFor("land")}; }; ${check}`,
    "--concurrency",
    "2",
  );
  await until(async () => (await tasks())[0]?.endedAt);
  box.signal("go");
  await until(() => box.recorded("checking").length > 0);
  const undone = box.cli(["undo", (await tasks())[0].id]);
  await until(() => box.recorded("undoing").length > 0);
  box.signal("land");
  await done;
  box.signal("undo");
  expect([(await undone).exitCode, ticks(), (await tasks()).map(({ title }) => title)]).toEqual([
    0,
    1,
    expect.not.arrayContaining(["touch c"]),
  ]);
});

test("undo names the tasks that were built on one, and reverts them all when told to", async () => {
  const { box, loop, tasks, onMain, ticks } = night([]);
  box.write("PLAN.md", `# Phase 1\n\n${planOf(["touch a.test.js", "touch b"])}\n# Phase 2\n\n${planOf(["touch c"])}`);
  box.git("commit", "-qam", "Plan");
  await loop("--verify", `echo >>"$OUT/checked" x`);
  const [a, b, c] = await tasks();
  const refused = await box.cli(["undo", a.id]);
  expect([refused.exitCode !== 0, refused.stderr, ticks()]).toEqual([true, expect.stringContaining(c.id), 3]);
  expect((await box.cli(["undo", a.id, "--with-dependants"])).exitCode).toBe(0);
  expect([onMain(), ticks(), box.recorded("checked").length]).toEqual([["PLAN.md", "b", "notes"], 1, 4]);
  expect(box.git("log", "-1", "--format=%B")).toContain(`Revert "touch a.test.js"\n\nThis reverts commit ${c.commit}.`);
  const undoable = (await tasks()).flatMap(({ id, actions }) => (actions.includes("undo") ? id : []));
  expect([undoable.includes(a.id), undoable.includes(b.id), undoable.includes(c.id)]).toEqual([false, true, false]);
});

test("an undo that fails the check, or that later work is in the way of, changes nothing", async () => {
  const { box, loop, tasks } = night(["touch a", "echo 1 >notes", "echo 2 >notes"]);
  await loop("--verify", "test -e a");
  const [[a, first], before] = [await tasks(), box.git("rev-parse", "main")];
  expect(await box.cli(["undo", a.id])).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("not undone") });
  expect((await box.cli(["undo", first.id])).stderr).toContain("same lines of notes");
  expect([box.git("rev-parse", "main"), (await tasks())[0].actions]).toEqual([
    before,
    expect.arrayContaining(["undo"]),
  ]);
});
