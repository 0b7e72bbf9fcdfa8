// Each runner at its best settings. `prepare` writes its plan and returns its shell command, and `done` lists the ids
// that it says are done. Every time limit is the longest healthy case and the same margin.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { commandOf, SECOND } from "../../test/support/releases.js";
import { BIN, ROOT } from "../../test/support/sandbox.js";
import { callMs, LONGEST_PAUSE, SLOW_TOOL, titleOf } from "./plan.mjs";

const MARGIN = 1500;
const MODULES = join(ROOT, ".tools/runners/node_modules");
const PLATFORM = `${process.platform}-${process.arch}`;
const BUN = `@oven/bun-${PLATFORM.replace("arm64", "aarch64")}`;

/** ralph-tui needs Bun. No install script runs, so it is taken straight from its platform's package. */
export async function installPeers() {
  if (existsSync(join(MODULES, "ralph-tui"))) return;
  const flags = ["--prefix", join(MODULES, ".."), "--ignore-scripts", "--no-audit", "--no-fund"];
  await execa("npm", ["install", ...flags, "ralph-tui@0.11.0", "ralphy-cli@4.7.2", `${BUN}@1.5.0`]);
}

const callLimitMs = (items) => Math.max(...items.map(callMs)) + MARGIN;

function checklist(items) {
  const lines = items.map((item, index) => {
    const heading = item.phase === items[index - 1]?.phase ? "" : `\n## Phase ${item.phase}\n\n`;
    return `${heading}- [ ] ${titleOf(item).replace(" ", " [P] ")}${item.needs ? ` (depends on ${item.needs})` : ""}\n`;
  });
  return `# The night's plan\n${lines.join("")}`;
}

const ticked = (box) => box.read("PLAN.md").match(/(?<=^- \[x\] )T\d+/gm) ?? [];

const unwedge = (bin) => ({
  prepare(box, items, concurrency, { checkMs, flags = "" }) {
    if (existsSync(join(box.dir, "setup.sh"))) box.write("unwedge.yaml", "hooks: { setup: sh setup.sh }\n");
    box.write("PLAN.md", checklist(items));
    const pause = `${Math.max(LONGEST_PAUSE, checkMs) + MARGIN}ms`;
    const budgets = ["first-token", "no-progress", "thinking", "provider", "blocked", "idle-tool"];
    return `node ${bin} loop --agent claude --permissions full --plan PLAN.md --verify 'sh check.sh' --land merge \
      --concurrency ${concurrency} ${budgets.map((name) => `--${name} ${pause}`).join(" ")} \
      --tool ${SLOW_TOOL + MARGIN}ms --linger ${MARGIN}ms --grace 1s --backoff 500ms ${flags}`;
  },
  done: ticked,
});

const bash = {
  prepare(box, items, concurrency) {
    box.write("PLAN.md", checklist(items));
    return `bash ${join(ROOT, "bench/night/loop.sh")} ${concurrency} ${callLimitMs(items) / 1000}`;
  },
  done: ticked,
};

/**
 * Both peers can end with work left, so they are started again for as long as that gets an agent called. Both fail to
 * merge if git tracks their plan, so it is ignored.
 */
const untilDone = (command, open) => `: >>$OUT/calls
for round in $(seq 30); do
  before=$(wc -l <$OUT/calls)
  ${command}
  grep -q '${open}' plan.json && [ $(wc -l <$OUT/calls) -gt $before ] || break
  sleep 1
done`;

const ralphTui = {
  prepare(box, items, concurrency) {
    const userStories = items.map((item, index) => ({
      id: item.id,
      title: titleOf(item),
      acceptanceCriteria: ["sh check.sh passes"],
      priority: index + 1,
      passes: false,
      dependsOn: items.filter(({ id, phase }) => phase === item.phase - 1 || id === item.needs).map(({ id }) => id),
    }));
    box.write("plan.json", JSON.stringify({ name: "night", userStories }, null, 2));
    box.write(".gitignore", "plan.json\n.ralph-tui/\n");
    box.write(
      ".ralph-tui/config.toml",
      `configVersion = "2.1"
autoCommit = true
iterationDelay = 0
errorHandling = { strategy = "retry", maxRetries = 10, retryDelayMs = 500 }
rateLimitHandling = { maxRetries = 10, baseBackoffMs = 500 }
agents = [{ name = "claude", plugin = "claude", default = true, timeout = ${callLimitMs(items)} }]
`,
    );
    const mode = concurrency > 1 ? `--parallel ${concurrency} --direct-merge` : "--serial";
    const program = `${MODULES}/${BUN}/bin/bun ${MODULES}/ralph-tui/dist/cli.js`;
    const flags = `--prd plan.json --headless --no-setup --no-notify --force --iterations 0 ${mode}`;
    // It stops if a branch of an earlier try is still there.
    const tidy = "rm -rf ../.ralph-worktrees; git worktree prune; git branch | grep ralph- | xargs -r git branch -D";
    return untilDone(`${tidy}; ${program} run ${flags}`, '"passes": false');
  },
  done: (box) => JSON.parse(box.read("plan.json")).userStories.flatMap(({ id, passes }) => (passes ? [id] : [])),
};

const ralphy = {
  prepare(box, items, concurrency) {
    const tasks = items
      .map((item) => ({
        title: titleOf(item),
        completed: false,
        parallel_group: item.phase * 2 + (item.needs ? 1 : 0),
      }))
      .toSorted((a, b) => a.parallel_group - b.parallel_group);
    box.write("plan.json", JSON.stringify({ tasks }, null, 2));
    box.write(".gitignore", "plan.json\n.ralphy*/\n");
    // It has no time limit of its own, and tries again only after an error that has a word such as "timeout".
    const limited = `timeout -k 1 ${callLimitMs(items) / 1000} ${join(box.base, "bin/claude")} "$@"`;
    const script = `#!/bin/sh\n${limited}; code=$?; [ $code -lt 124 ] || echo timeout >&2; exit $code\n`;
    const shim = box.write("../limited/claude", script, 0o755);
    const mode = concurrency > 1 ? `--parallel --max-parallel ${concurrency}` : "";
    const flags = `--json plan.json --no-browser --max-retries 30 --retry-delay 1 ${mode}`;
    const program = `PATH=${join(shim, "..")}:$PATH ${MODULES}/ralphy-cli/dist/ralphy-${PLATFORM}`;
    return untilDone(`${program} ${flags}`, '"completed": false');
  },
  done: (box) =>
    JSON.parse(box.read("plan.json")).tasks.flatMap(({ title, completed }) => (completed ? [title.slice(0, 4)] : [])),
};

export const RUNNERS = {
  unwedge: unwedge(BIN),
  [SECOND]: unwedge(commandOf(SECOND)),
  bash,
  "ralph-tui": ralphTui,
  ralphy,
};
