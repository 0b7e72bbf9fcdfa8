// A real repository, and the git steps called on it as an iteration calls them.

import { copyFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { build, stop } from "esbuild";
import { execaSync } from "execa";
import { onTestFinished, vi } from "vitest";
import { Secrets } from "../../../src/secrets/secrets.ts";
import { ROOT, sandbox, until, waitFor } from "../../support/index.js";
import * as steps from "./steps.js";

export { steps };
export const SECRET = "made-up-0123456789";
export const PLAN = "- [ ] one\n- [ ] two\n- [ ] three\n";
export const SUBMODULE = `git init -q ../lib; (cd ../lib; echo 1 >lib; git add .; git commit -qm Lib)
  git -c protocol.file.allow=always submodule -q add "$SANDBOX/lib" vendor/lib; mv ../lib ../unreachable`;

/** `setUp` is a shell script that runs in the checkout. Whatever it leaves is committed. */
export function project(files = {}, setUp = null) {
  const box = sandbox({ git: true, files: { "PLAN.md": PLAN, f: "base\n", ...files } });
  for (const name of ["HOME", "OUT", "SANDBOX"]) vi.stubEnv(name, box.env[name]);
  onTestFinished(() => vi.unstubAllEnvs());
  const env = { ...box.env, PATH: process.env.PATH };
  const sh = (script, cwd = box.dir) => execaSync("sh", ["-ec", script], { cwd, env, extendEnv: false }).stdout;
  sh("git config --global user.name Test; git config --global user.email test@example.com");
  if (setUp) sh(`${setUp}\ngit add -A; git commit -q --allow-empty --amend -m Start`);
  const plan = join(box.dir, "PLAN.md");
  const request = (title) => ({
    id: `id-${title}`,
    title,
    cwd: box.dir,
    target: "main",
    stateDir: box.state,
    salt: "",
    keeper: steps.keeperAt(join(box.base, `notes-${title}`)),
  });
  const optionsFor = (title) => ({
    id: `id-${title}`,
    title,
    summary: `Did ${title}.`,
    planItem: { file: plan, text: title, occurrence: 0 },
    gitHooks: true,
    env,
  });

  /** Opens a task's worktree. With `script`, an agent runs it there, and its work is committed. */
  async function task(title, script) {
    const workspace = await steps.openWorktree(request(title));
    const worktree = { ...workspace.worktree, keeper: request(title).keeper };
    const options = {
      ...optionsFor(title),
      secrets: new Secrets({ API_KEY: SECRET }),
      confine: async (words) => words,
    };
    const self = {
      workspace,
      worktree,
      sh: (script) => sh(script, worktree.path),
      /** As if whatever the branch has now had passed the gates. */
      landing: () => ({ ...optionsFor(title), tip: sh(`git rev-parse ${worktree.branch}`) }),
      land: (more) => steps.land(worktree, { ...self.landing(), ...more }),
      async setUp(command) {
        self.sh(await steps.beforeAttempt(worktree, { folder: "", setup: command }));
        await steps.afterSetup(worktree, true);
      },
      async work(script, more) {
        await steps.beforeAttempt(worktree, { folder: "", setup: false });
        await steps.afterSetup(worktree, true);
        self.sh(script);
        return steps.commitWork(worktree, { ...options, ...more });
      },
    };
    if (script) self.change = await self.work(script);
    return self;
  }

  /** Makes git stop when it next writes a `.bin` file, until the signal "go". */
  function stallCheckouts() {
    box.program(
      "stall",
      `if mkdir "$OUT/stalled" 2>/dev/null; then ps -o pgid= $$ >"$OUT/group"; ${waitFor("go")}; fi; echo noise >&2; cat`,
    );
    sh(`echo '*.bin filter=slow' >.git/info/attributes; git config filter.slow.smudge ${box.base}/bin/stall`);
  }

  /** Runs code that uses `steps` in a process of its own. */
  async function inAnotherProcess(code) {
    const outfile = join(box.base, "steps.mjs");
    const js =
      'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);';
    const entryPoints = [join(ROOT, "test/full/git/steps.js")];
    await build({
      entryPoints,
      outfile,
      bundle: true,
      platform: "node",
      mainFields: ["module", "main"],
      format: "esm",
      banner: { js },
    });
    await stop();
    copyFileSync(join(ROOT, "dist/markdown-worker.js"), join(box.base, "markdown-worker.mjs"));
    box.write("../package.json", JSON.stringify({ imports: { "#markdown-worker": "./markdown-worker.mjs" } }));
    const program = `const steps = await import(${JSON.stringify(outfile)}); ${code}`;
    return { child: box.exec(process.execPath, ["--input-type=module", "-e", program], { env }) };
  }

  /** Calls a step in another process, and kills that once git has stalled. `withGit` kills git too, as a power cut would. */
  async function crashDuring(step, args, withGit) {
    const { child } = await inAnotherProcess(
      `steps.${step}(...steps.parseArguments(${JSON.stringify(JSON.stringify(args))}))`,
    );
    const ended = child.then(({ stderr }) => Promise.reject(new Error(`${step} ended before git stalled: ${stderr}`)));
    const group = await Promise.race([until(() => Number(box.recorded("group")[0])), ended]);
    child.kill("SIGKILL");
    await child;
    if (withGit) process.kill(-group, "SIGKILL");
  }

  const log = () => sh("git log --first-parent --format=%s refs/heads/main").split("\n");
  const onMain = () => sh("git ls-tree -r --name-only refs/heads/main").split("\n");
  const has = (path) => existsSync(join(box.dir, path));
  return { box, sh, plan, request, optionsFor, task, stallCheckouts, inAnotherProcess, crashDuring, log, onMain, has };
}
