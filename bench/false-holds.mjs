// Replays a project's last 100 commits as tasks, and counts those that are held for weakening its check.
// Usage: node bench/false-holds.mjs REPOSITORY CHECK [SETUP]. The repository is only read.

import { Sandbox, until } from "../test/support/sandbox.js";

const [repository, check, setup] = process.argv.slice(2);
// The project's setup and check need the tools and the package settings of whoever runs this.
const { PATH, HOME, NODE_EXTRA_CA_CERTS } = process.env;
const box = new Sandbox({ git: true, env: { PATH, HOME, NODE_EXTRA_CA_CERTS } });

/** The task that makes `commit` on top of its parent, once it has ended or is held. */
async function replay(commit, settings) {
  box.git("branch", "-f", "before", `${commit}^`);
  const command = ["git", "read-tree", "--reset", "-u", commit];
  const id = await box.add({ command, workspace: "worktree", target: "before", gitHooks: false, ...settings });
  const settled = async () => {
    const task = await box.api(`/tasks/${id}`);
    return (task.endedAt || task.waitingFor === "approval") && task;
  };
  return until(settled, commit, 3_600_000);
}

try {
  box.git("fetch", "-q", repository, "HEAD:theirs");
  const commits = box.git("rev-list", "--first-parent", "-100", "theirs").split("\n");
  await box.serve();
  const counts = { commits: commits.length, tried: 0, held: 0, red: 0 };
  for (const commit of commits) {
    // A check that is read but not run shows, at little cost, which commits the gate asks about.
    const quick = await replay(commit, { verify: `true || ${check}`, hooks: { setup: false } });
    if (!quick.verdicts.some(({ gate }) => gate === "tests")) continue;
    const { waitingFor, status, detail } = await replay(commit, { verify: check, hooks: { setup: setup ?? false } });
    counts.tried++;
    if (waitingFor) counts.held++;
    if (status === "failed") counts.red++;
    console.log(box.git("log", "-1", "--format=%h %s", commit), `\n  ${waitingFor ? "held" : status}: ${detail ?? ""}`);
  }
  console.log(counts);
} finally {
  await box.dispose();
}
