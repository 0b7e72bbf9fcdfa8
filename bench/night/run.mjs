// One runner's night, in a network namespace of its own.

import { cpSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ISOLATED } from "../../test/support/namespace.js";
import { build, SECOND } from "../../test/support/releases.js";
import { ROOT, Sandbox, until } from "../../test/support/sandbox.js";
import { checkScript } from "./plan.mjs";
import { installPeers, RUNNERS } from "./runners.mjs";
import { score } from "./score.mjs";

/** A runner that has not ended by this many times the ideal is stopped. */
const MORNING = 6;
/** How long a runner's own processes may take to exit once its command has. */
const SETTLING_MS = 20_000;

export async function install(runners) {
  if (runners.some((name) => name.startsWith("ralph"))) await installPeers();
  if (runners.includes(SECOND)) await build(SECOND);
}

/** `ratio` is the whole night over the ideal, and `landedRatio` the time of its last landing. */
export async function runNight(name, { label, items, concurrency, checkMs, setupMs, ideal, flags }, keep) {
  const files = { "check.sh": checkScript(checkMs), "registry.txt": "The parts:\n" };
  if (setupMs) files["setup.sh"] = `echo ran >>"$OUT/setups"; sleep ${setupMs / 1000}\n`;
  const box = new Sandbox({ git: true, files });
  try {
    box.env.TMPDIR = box.base;
    writeFileSync(join(box.out, "items.json"), JSON.stringify(items));
    writeFileSync(join(box.base, "bin/claude"), `#!/bin/sh\nexec node ${ROOT}bench/night/agent.mjs "$@"\n`, {
      mode: 0o755,
    });
    const command = RUNNERS[name].prepare(box, items, concurrency, { checkMs, flags });
    box.git("add", "-A");
    box.git("commit", "-q", "-m", "Plan the night");

    const began = Date.now();
    const logged = `exec >"$OUT/runner.log" 2>&1; ${command}`;
    await box.exec("unshare", [...ISOLATED, "timeout", "-k", "1", `${(MORNING * ideal) / 1000}`, "sh", "-c", logged]);
    const ratio = (Date.now() - began) / ideal;
    const landedRatio = (statSync(join(box.dir, ".git/logs/refs/heads/main")).mtimeMs - began) / ideal;
    await until(() => box.processes().length === 0, "no process", SETTLING_MS).catch(() => {});
    const scored = await score(box, items, RUNNERS[name].done(box));
    const result = { ...scored, left: box.processes().length, ratio, landedRatio };
    console.error(JSON.stringify({ name, label, ideal, ...result }));
    if (keep) cpSync(box.base, join(keep, `${name}-${label}`), { recursive: true });
    return result;
  } finally {
    await box.dispose();
  }
}
