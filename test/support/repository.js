// A real repository, for tests that call the git modules directly.

import { join } from "node:path";
import { execaSync } from "execa";
import { onTestFinished, vi } from "vitest";
import { checkoutAt } from "../../src/git/checkout.ts";
import { sandbox } from "./index.js";

/** `files` are its first commit. `sh` runs a script in it, and `clone` gives a second checkout with a git of its own. */
export async function repository(files = {}) {
  const box = sandbox({ git: true, files });
  vi.stubEnv("HOME", box.env.HOME);
  onTestFinished(() => vi.unstubAllEnvs());
  const env = { ...box.env, PATH: process.env.PATH };
  const sh = (script, cwd = box.dir) => execaSync("sh", ["-ec", script], { cwd, env, extendEnv: false }).stdout;
  sh("git config --global user.name Test; git config --global user.email test@example.com");
  const clone = () => {
    sh("git clone -q . ../workspace");
    return checkoutAt(join(box.base, "workspace"));
  };
  return { box, env, sh, clone, repo: await checkoutAt(box.dir) };
}
