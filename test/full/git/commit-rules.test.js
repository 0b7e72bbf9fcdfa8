import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { checkSigning } from "../../../src/git/signing.ts";
import { checkGitVersion } from "../../../src/git/version.ts";
import { Secrets } from "../../../src/secrets/secrets.ts";
import { commitStaged } from "../../../src/workspace/commit-staged.ts";
import { repository } from "../../support/repository.js";

const NO_DEBUGGER = '! git diff --cached -- app.js | grep "^+debugger"';
const NEEDS_A_TYPE = `head -1 "$1" | grep -qE '^(feat|fix): ' || { echo "it needs a type"; exit 1; }`;

/** `setUp` runs in the checkout, and what it leaves is committed. `work` runs a script in a workspace, and commits it. */
async function project(setUp = "") {
  const { box, env, repo, sh, clone } = await repository();
  sh(`hook() { mkdir -p "$(dirname "$1")"; { echo '#!/bin/sh'; cat; } >"$1"; chmod +x "$1"; }
${setUp}
git add -A; git -c core.hooksPath=/dev/null commit -q --allow-empty -m Rules`);
  const workspace = await clone();
  const base = sh("git rev-parse HEAD");
  const inWorkspace = (script) => sh(script, workspace.root);
  const task = { id: "7", title: "Add a", summary: "Did it.", signoff: false, gitHooks: true };
  const place = {
    repo,
    base,
    target: base,
    env,
    inOwnGit: (step) => step(workspace),
    confine: async (command) => command,
  };
  const work = (script, more) => {
    inWorkspace(`${script}\ngit add -A`);
    return commitStaged(workspace, inWorkspace("git write-tree"), {
      ...task,
      ...place,
      secrets: new Secrets({ KEY: "made-up-key" }),
      ...more,
    });
  };
  return { box, env, repo, sh, inWorkspace, work };
}

const hook = (path, script) => `hook ${path} <<'END'\n${script}\nEND`;
const HUSKY_9 = `mkdir .husky; echo '${NO_DEBUGGER}' >.husky/pre-commit`;

test.each([
  [".git/hooks", hook(".git/hooks/pre-commit", NO_DEBUGGER)],
  [
    "a tracked folder",
    `${hook("tools/hooks/pre-commit", '. "$(dirname "$0")/../lint"')}
    echo '${NO_DEBUGGER}' >tools/lint; git config core.hooksPath tools/hooks`,
  ],
  [
    "an ignored folder",
    `${hook("mine/pre-commit", NO_DEBUGGER)}\necho mine >.gitignore; git config core.hooksPath mine`,
  ],
  ["the user's home", `${hook("~/hooks/pre-commit", NO_DEBUGGER)}\ngit config core.hooksPath '~/hooks'`],
  ["husky 9", `${HUSKY_9}; git config core.hooksPath .husky/_`],
  ["husky 9, never installed", HUSKY_9],
  [
    "husky 8",
    `${hook(".husky/pre-commit", `. "$(dirname -- "$0")/_/husky.sh"\n${NO_DEBUGGER} || false\ntrue`)}
    git config core.hooksPath .husky`,
  ],
])("a hook in %s judges the whole change, in the target's version", async (_, setUp) => {
  const { work, inWorkspace } = await project(setUp);
  const disarm = "for hook in .husky/pre-commit tools/hooks/pre-commit; do [ ! -e $hook ] || echo true >$hook; done";
  const refused = await work(`${disarm}; echo debugger >app.js; git add .; git commit -qm Mine`);
  expect(refused).toEqual({ refusal: "the pre-commit hook refused the commit:\n+debugger" });
  expect(inWorkspace("git log -1 --format=%s; git status --porcelain --ignored")).toBe("Mine");
  expect(await work("true", { gitHooks: false })).toHaveProperty("accepted");
  expect(await work("echo fine >app.js")).toHaveProperty("accepted");
});

test.each(["true", "exit 1"])("what a formatter rewrites is committed, if it then does `%s`", async (then) => {
  const { work, inWorkspace } = await project(hook(".git/hooks/pre-commit", `grep -q A a || { echo A >a; ${then}; }`));
  expect(await work("echo a >a")).toHaveProperty("accepted");
  expect(inWorkspace("git show HEAD:a; git status --porcelain")).toBe("A");
});

test("the message is the first that the hook accepts, as the hook leaves it", async () => {
  const { work, box } = await project(`${hook(".git/hooks/commit-msg", `${NEEDS_A_TYPE}; echo "Seen: yes" >>"$1"`)}
${hook(".git/hooks/prepare-commit-msg", "exec </dev/tty")}
${hook(".git/hooks/post-commit", "git log -1 --format=%s >>$OUT/committed")}`);
  const messageOf = async (...args) => (await work(...args)).accepted.message;
  expect(await messageOf("echo 1 >a")).toBe("feat: add a\n\nDid it.\n\nUnwedge-Task: 7\nSeen: yes\n");
  expect(await messageOf("echo 2 >a; git commit -qam wip")).toMatch(/^feat: add a\n/);
  expect(await messageOf("echo 3 >a; git commit -qam 'fix: use made-up-key'")).toMatch(/^fix: use \*{11}\n/);
  expect(await messageOf("true", { subject: "feat: proposed", signoff: true })).toBe(
    "feat: proposed\n\nDid it.\n\nUnwedge-Task: 7\nSigned-off-by: Test <test@example.com>\nSeen: yes\n",
  );
  expect(box.recorded("committed")).toEqual(["feat: add a"]);
});

test("a hook that accepts no message of ours is quoted to the agent, whose own message then passes", async () => {
  const { work } = await project(
    hook(".git/hooks/commit-msg", 'grep -q ^SHOP- "$1" || { echo Name a ticket; exit 1; }'),
  );
  expect((await work("echo 1 >a")).refusal).toMatch(/Name a ticket\nThe subject was: Add a\nCommit the work yourself/);
  expect((await work("git commit -qm 'SHOP-1 Add a'")).accepted.message).toMatch(/^SHOP-1 Add a\n/);
});

const sshKey = (passphrase) => `ssh-keygen -q -t ed25519 -N '${passphrase}' -f ~/key
  git config --global gpg.format ssh; git config --global user.signingKey ~/key`;
const gpgKey = (passphrase) =>
  `gpg -q --batch --pinentry-mode loopback --passphrase '${passphrase}' --quick-gen-key 'Test <test@example.com>' ed25519`;

/** A prompt for a passphrase would be recorded, and never answered. */
async function signingProject(makeKey) {
  const p = await project();
  p.box.program("prompt", "echo asked >>$OUT/prompts; sleep 600");
  const prompt = join(p.box.base, "bin/prompt");
  mkdirSync(join(p.env.HOME, ".gnupg"), { mode: 0o700 });
  writeFileSync(join(p.env.HOME, ".gnupg/gpg-agent.conf"), `pinentry-program ${prompt}\ns2k-count 65536\n`);
  Object.assign(p.env, { SSH_ASKPASS: prompt, DISPLAY: ":none" });
  onTestFinished(() => p.sh("gpgconf --kill gpg-agent"));
  p.sh(`${makeKey}; git config --global commit.gpgsign yes`);
  return p;
}

test.each([
  ["ssh", sshKey],
  ["gpg", gpgKey],
])("commits are signed with %s", async (_, key) => {
  const { repo, env, work, inWorkspace } = await signingProject(key(""));
  expect(await checkSigning(repo, env)).toBeNull();
  await work("echo 1 >a");
  expect(inWorkspace("git cat-file commit HEAD")).toMatch(/^gpgsig -----BEGIN/m);
});

test.each([
  ["ssh", sshKey],
  ["gpg", gpgKey],
])("a key of %s that needs its passphrase is found without a prompt", async (_, key) => {
  const { box, repo, env } = await signingProject(`${key("made up")}; gpgconf --reload gpg-agent`);
  await expect(checkSigning(repo, env)).rejects.toThrow(/cannot sign .*git config commit.gpgsign false/);
  expect(box.recorded("prompts")).toEqual([]);
});

test("a passphrase that gpg-agent will forget gets a warning", async () => {
  const unlock = "echo | gpg --batch --pinentry-mode loopback --passphrase 'made up' --sign >/dev/null";
  const { repo, env } = await signingProject(`${gpgKey("made up")}; ${unlock}`);
  expect(await checkSigning(repo, env)).toMatch(/max-cache-ttl/);
});

test("a git that is too old is named", async () => {
  const { box } = await repository();
  vi.stubEnv("PATH", box.env.PATH);
  for (const version of ["2.34.1", "2.39.5 (Apple Git-154)", "3.0.0"]) {
    box.program("git", `echo 'git version ${version}'`);
    await checkGitVersion();
  }
  box.program("git", "echo git version 2.9.5");
  await expect(checkGitVersion()).rejects.toThrow("needs git 2.34 or later, and this is git 2.9.5");
});
