// Takes a fresh clone to a built one: installs what is missing, then builds.

import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

const cwd = fileURLToPath(new URL("..", import.meta.url));

if (!existsSync(`${cwd}/node_modules/esbuild`)) {
  // In a global install from a git URL, npm's own settings would make this install global too, and leave the tools out.
  const local = ["--global=false", "--location=project", `--prefix=${cwd}`, "--include=dev", "--dry-run=false"];
  execFileSync("npm", ["ci", ...local, "--ignore-scripts", "--no-audit", "--no-fund"], {
    cwd,
    stdio: ["ignore", 2, 2],
  });
}
await import("./build.mjs");
