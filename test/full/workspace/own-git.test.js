// An agent's git is its own: it has all that the user's has, and changes none of it.

import { expect, test } from "vitest";
import { waitFor } from "../../support/index.js";
import { filesOn, history, landed, project, recorded, sh, tasksOf, work } from "./support.js";

const STATE =
  "git stash list; git for-each-ref refs/tags refs/remotes refs/heads/keep; cat .git/config ~/.gitconfig; ls .git/hooks";

test("no git command in a workspace changes the user's stash, branches, tags, config or hooks", async () => {
  const box = await project(["one"]);
  await sh(box, "git branch keep; git tag v1; git remote add origin ../none; echo private >README; git stash -q");
  box.git("config", "--global", "my.setting", "mine");
  const before = await sh(box, STATE);
  const damage = `git stash pop; git stash clear; git branch -D keep; git tag -d v1; git tag v2; git config user.name X
    git remote remove origin; git update-ref -d refs/heads/main; touch "$(git rev-parse --git-path hooks)/pre-push"
    git reflog expire --all --expire=now; git gc -q --prune=now; true`;
  await work(
    box,
    `git config --global my.setting >one; git config --global my.setting X; git add .; git commit -qm Work; ${damage}`,
    "--verify",
    damage,
  );
  expect([await sh(box, STATE), box.read("README"), box.read("one")]).toEqual([before, "hello\n", "mine\n"]);
});

test("it sees the user's history, tags, remotes and settings, conditional ones too", async () => {
  const box = await project(["one"]);
  await sh(
    box,
    `git tag -a v1 -m One; git update-ref refs/remotes/origin/main main; git config --unset user.email
    git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main; git config 'a.b "c".d' 'say "x\\y" #z'
    git config --file ~/work user.email work@example.com; git config --global "includeIf.gitdir:$PWD/.path" ~/work`,
  );
  const look = `{ git describe --abbrev=0; git rev-parse --abbrev-ref origin/HEAD; git config user.email; git config 'a.b "c".d'; }`;
  await work(box, `${look} >>$OUT/seen; echo 1 >one`, "--verify", `${look} >>$OUT/seen`);
  const seen = ["v1", "origin/main", "work@example.com", 'say "x\\y" #z'];
  expect(box.recorded("seen")).toEqual([...seen, ...seen]);
});

test("the user's `git gc` takes nothing from an agent at work", async () => {
  const box = await project(["one"]);
  await sh(box, "echo same | git hash-object -w --stdin");
  const loop = work(box, `echo same >one; git add .; git commit -qm Work; touch $OUT/at; ${waitFor("go")}; git fsck`);
  await recorded(box, "at");
  box.git("gc", "-q", "--prune=now");
  box.signal("go");
  await loop;
  expect([box.git("show", "main:one"), box.git("fsck", "--no-dangling")]).toEqual(["same", ""]);
});

const NUMBERS = `${Array.from({ length: 20 }, (_, n) => n).join("\n")}\n`;
const FETCH = 'git fetch -q "$SANDBOX/project" main:main';

test.each([
  ["a soft reset", "git reset -q --soft main; git commit -qm Squashed"],
  ["a mixed reset", "git reset -q main"],
  ["a reset and a commit of one new file", "git reset -q main; touch own; git add own; git commit -qm Squashed"],
  ["a merge that takes nothing", "git merge -q -s ours main -m Merged"],
  ["a rebase", "git rebase -q main"],
  ["a merge", "git merge -q main -m Merged"],
])("%s onto a target that has moved undoes nothing of another item", async (_, command) => {
  // Once for a file that only the other item changes, and once for a file that both do.
  for (const theirs of ["echo 1 >added", "sed -i.b s/^19$/quick/ numbers; rm numbers.b"]) {
    const box = await project(["slow", "quick"], { files: { numbers: NUMBERS } });
    const slow = `sed -i.b s/^0$/slow/ numbers; rm numbers.b; git commit -qam Wip; touch $OUT/begun
      until grep -q 'x. quick' "$SANDBOX/project/PLAN.md" && ${FETCH} && git log main | grep -q quick; do sleep 0.05; done
      ${command}`;
    const script = `if [ $item = slow ]; then ${slow}; else ${waitFor("begun")}; ${theirs}; fi`;
    const { stdout } = await work(box, script, "--concurrency", "2", "--retries", "0");
    expect(history(box), stdout).toEqual(["quick", command.includes("Squashed") ? "Squashed" : "slow"]);
    expect(box.git("diff", "main^", "main", "--", ":!PLAN.md").match(/^[-+]\w+/gm)).toEqual(["-0", "+slow"]);
  }
});

test("its commits come home though a branch of the user's cannot be read, as while one is being deleted", async () => {
  const box = await project(["one"]);
  await work(
    box,
    "touch one; git add .; git commit -qm one; : >$SANDBOX/project/.git/refs/heads/going",
    "--retries",
    "0",
  );
  expect(history(box)).toEqual(["one"]);
});

test("what an agent deletes after it has pulled stays deleted", async () => {
  const box = await project(["slow", "quick"]);
  const slow = `touch slow $OUT/begun; git add .; git commit -qm Wip; ${landed("quick")}
    until ${FETCH} && git cat-file -e main:quick; do sleep 0.05; done; git rebase -q main; rm quick`;
  await work(box, `if [ $item = slow ]; then ${slow}; else ${waitFor("begun")}; touch quick; fi`, "--concurrency", "2");
  expect(filesOn(box, "main")).toEqual(["PLAN.md", "README", "slow"]);
});

test("its stash, its side branch and an unfinished rebase are there for the next attempt", async () => {
  const box = await project(["one"]);
  const first = `git checkout -qb side; echo side >README; git commit -qam Side; git checkout -q -; echo mine >README
    git commit -qam Mine; echo later >stashed; git stash -uq; git rebase side; exit 1`;
  const second = "echo both >README; git add .; GIT_EDITOR=true git rebase --continue; git stash pop";
  await work(box, `if [ $try = 1 ]; then ${first}; else ${second}; fi`);
  expect([box.read("README"), box.read("stashed"), box.git("branch", "--list", "side")]).toEqual([
    "both\n",
    "later\n",
    "",
  ]);
});

test("a file that the agent stops tracking, or stages by force, lands so", async () => {
  const box = await project(["one"], { files: { local: "1\n" } });
  await work(
    box,
    "printf 'local\\nforced\\n' >.gitignore; git rm -q --cached local; echo f >forced; git add -f forced",
  );
  expect(filesOn(box, "main")).toEqual([".gitignore", "PLAN.md", "README", "forced"]);
});

/** A project whose `a.key` is encrypted, and holds what `command` prints. Without git-crypt, the test is skipped. */
async function encryptedProject(context, items, command) {
  const box = await project(items);
  const program = await sh(box, "command -v git-crypt || true", { env: { PATH: process.env.PATH } });
  if (!program) context.skip();
  box.program("git-crypt", `exec ${program} "$@"`);
  await sh(
    box,
    `git-crypt init; echo '*.key filter=git-crypt' >.gitattributes; ${command} >a.key; git add .; git commit -qm Crypt`,
  );
  return box;
}

test("in a git-crypt project, files are plain in the workspaces and never in a commit", async (context) => {
  const box = await encryptedProject(context, ["by-us", "by-agent"], "echo plain");
  const script = "grep plain a.key && echo plain >$item.key; [ $item = by-us ] || { git add .; git commit -qm Mine; }";
  await work(box, script, "--verify", "grep plain by-us.key", "--retries", "0");
  expect([box.read("by-us.key"), box.read("by-agent.key")]).toEqual(["plain\n", "plain\n"]);
  expect(box.git("log", "--all", "-p", "--text")).not.toContain("plain");
});

test("in a git-crypt project, edits to one file are merged, and a conflict has its markers", async (context) => {
  const box = await encryptedProject(context, ["first", "apart", "same"], "seq 9");
  const edit = (line) => `sed -i.b '${line}' a.key; rm a.key.b`;
  const script = `touch $OUT/$item; case $item$try in
    first1) ${waitFor("apart")}; ${waitFor("same")}; ${edit("s/1/first/")}; touch first;;
    apart1) ${landed("first")}; ${edit("s/9/apart/")}; touch apart;;
    same1) ${landed("apart")}; ${edit("s/1/same/")};;
    same2) ${edit("/^[<=>]/d")}; git add a.key;; esac`;
  await work(box, script, "--concurrency", "3", "--retries", "0");
  expect(box.read("a.key").match(/[a-z]+/g)).toEqual(["same", "first", "apart"]);
  expect(box.git("log", "--all", "-p", "--text", "--format=", "--", "a.key")).not.toContain("first");
});

test.each([
  ["shallow", "--depth 1"],
  ["partial", "--filter=blob:none"],
  ["borrowing", '--reference "$SANDBOX/origin"'],
])("a %s clone works", async (_, flags) => {
  const box = await project(["one"]);
  await sh(
    box,
    `echo 2 >README; git commit -qam Two; git clone -q --bare . ../origin; git -C ../origin config uploadpack.allowFilter true
    git clone -q ${flags} "file://$SANDBOX/origin" ../clone; rm -rf .git; mv ../clone/.git .; git reset -q`,
  );
  const script =
    "git log -p && echo 1 >one && git add . && git -c user.name=a -c user.email=a@example.com commit -qm One";
  await work(box, script, "--verify", "git log -p", "--retries", "0");
  expect((await tasksOf(box)).one).toMatchObject({ landed: true, detail: null });
});
