// Makes a fresh clone ready to use: installs the dependencies if they are missing, then builds.
//
// package.json lists `bundleDependencies` only to keep `npm install -g --install-links GIT_URL` working. To prepare the
// clone, npm runs a second global install into the same folder, which can delete dependencies that the first is
// unpacking. When a package has `bundleDependencies`, npm finishes preparing it before it unpacks any dependency.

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
