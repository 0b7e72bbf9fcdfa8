// Takes a fresh clone to a built one: installs what is missing, then builds.
//
// For a global install from a git URL, npm prepares the clone with a second global install into the same folder, which
// races with the unpacking of our dependencies. It unpacks a package that has `bundleDependencies` before any of those,
// and that is the one reason why package.json lists one.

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
