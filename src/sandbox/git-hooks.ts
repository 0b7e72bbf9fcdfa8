// With `gitHooks`, our own commits run the repository's hooks, and those run the task's code: its tests, or its linter.

import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Env } from "../secrets/environments.ts";
import { shellLine } from "../text/text.ts";
import { sandboxFor } from "./bubblewrap.ts";
import type { Needs } from "./layout.ts";

const COMMIT_HOOKS = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"];

/** Calls `step` with an environment in which git finds stand-ins for the hooks. Each runs the real one in the sandbox. */
export async function withConfinedHooks<T>(needs: Needs, step: (env: Env) => Promise<T>): Promise<T> {
  const { env, stateDir } = needs;
  const count = Number(env.GIT_CONFIG_COUNT) || 0;
  const sandbox = await sandboxFor(needs, ["--die-with-parent"]);
  // Within, git is to find the real hooks. Our `-c` flags reach a hook in GIT_CONFIG_PARAMETERS, and stay.
  const run = [...sandbox, "env", `GIT_CONFIG_COUNT=${count}`, "git", "hook", "run", "--ignore-missing"];
  await mkdir(join(stateDir, "hooks"), { recursive: true });
  const folder = await mkdtemp(join(stateDir, "hooks", "commit-"));
  try {
    for (const hook of COMMIT_HOOKS)
      await writeFile(join(folder, hook), `#!/bin/sh\nexec ${shellLine([...run, hook])} -- "$@"\n`, { mode: 0o700 });
    return await step({
      ...env,
      GIT_CONFIG_COUNT: String(count + 1),
      [`GIT_CONFIG_KEY_${count}`]: "core.hooksPath",
      [`GIT_CONFIG_VALUE_${count}`]: folder,
    });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
