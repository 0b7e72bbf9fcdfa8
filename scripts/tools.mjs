// Installs the pinned agent CLIs that `npm run test:full` runs, and puts a launcher for each in .tools/bin.
// It also installs GitHub's `gh`, GitLab's `glab`, the oldest git that is supported, and the tools of the sample projects.

import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const TOOLS = fileURLToPath(new URL("../.tools", import.meta.url));
const PLATFORM = `${process.platform}-${process.arch}`;

// No install script runs, so a native program is taken straight from its platform's package.
const ALWAYS = {
  claude: { pin: "@anthropic-ai/claude-code@2.1.358", native: `@anthropic-ai/claude-code-${PLATFORM}/claude` },
  codex: { pin: "@openai/codex@0.177.3" },
  pi: { pin: "@earendil-works/pi-coding-agent@1.10.0" },
};
const ON_DEMAND = {
  opencode: { pin: "opencode-ai@1.19.5", native: `opencode-${PLATFORM}/bin/opencode` },
  gemini: { pin: "@google/gemini-cli@0.72.0" },
};

const FROM_CONDA_FORGE = {
  gh: "gh=2.102.0",
  glab: "glab=1.91.0",
  "git-2.34": "git=2.34.1",
  prometheus: "prometheus=2.34.0",
  uv: "uv=0.12.21",
};
const FOR_PROJECTS = [
  "pnpm@10.33.0",
  "husky@9.1.7",
  "@commitlint/cli@19.8.1",
  "@commitlint/config-conventional@19.8.1",
];

const node = recentNode();
const wanted = { ...ALWAYS, ...(process.env.UNWEDGE_TEST_AGENTS === "all" ? ON_DEMAND : {}) };
mkdirSync(join(TOOLS, "bin"), { recursive: true });
for (const [name, { pin, native }] of Object.entries(wanted)) {
  const dir = join(TOOLS, "agents", name);
  makeOnce(dir, pin, () => fromNpm(dir, [pin]));
  const program = join(dir, "node_modules", native ?? `.bin/${name}`);
  if (!existsSync(program)) fail(`${pin} has no program for ${PLATFORM}: ${program} is missing.`);
  const command = (native ? [program] : [node, program]).map(quoted).join(" ");
  writeFileSync(join(TOOLS, "bin", name), `#!/bin/sh\nexec ${command} "$@"\n`, { mode: 0o755 });
}

for (const [name, pin] of Object.entries(FROM_CONDA_FORGE)) {
  const dir = join(TOOLS, name);
  makeOnce(dir, pin, () => fromCondaForge(dir, pin, `The tests get ${name} with it. Install micromamba.`));
}
const projects = join(TOOLS, "projects");
makeOnce(projects, FOR_PROJECTS.join(" "), () => fromNpm(projects, FOR_PROJECTS));

/** pi needs Node 22.19 or later. */
function recentNode() {
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (major > 22 || (major === 22 && minor >= 19)) return process.execPath;
  const dir = join(TOOLS, "node24");
  const advice = `pi needs Node 22.19 or later, and this is ${process.version}. Use a newer Node, or install micromamba, which then fetches one.`;
  makeOnce(dir, "nodejs=24", () => fromCondaForge(dir, "nodejs=24", advice));
  return join(dir, "bin/node");
}

function fromNpm(dir, pins) {
  run("npm", ["install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", ...pins]);
}

function fromCondaForge(dir, pin, advice) {
  run("micromamba", ["create", "-y", "-q", "-p", dir, "-c", "conda-forge", pin], advice);
}

/** Runs `make` unless `dir` has a marker file for `what`. The marker is written last, so a broken install is redone. */
function makeOnce(dir, what, make) {
  const stamp = join(dir, `.has-${encodeURIComponent(what)}`);
  if (existsSync(stamp)) return;
  console.error(`Installing ${what} into ${dir}`);
  rmSync(dir, { recursive: true, force: true });
  make();
  writeFileSync(stamp, "");
}

function run(program, args, advice = "") {
  try {
    execFileSync(program, args, { stdio: ["ignore", 2, 2] });
  } catch (error) {
    fail(error.code === "ENOENT" ? `${program} is not on PATH. ${advice}` : error.message);
  }
}

function fail(message) {
  console.error(message);
  process.exit(1);
}

function quoted(word) {
  return `'${word.replaceAll("'", `'\\''`)}'`;
}
