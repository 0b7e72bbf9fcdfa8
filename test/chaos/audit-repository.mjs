import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { CHECK } from "./plan-project.mjs";

const repeated = (list) => list.filter((entry, index) => list.indexOf(entry) !== index);
const missingFrom = (list, wanted) => wanted.filter((entry) => !list.includes(entry));

/** Compares the repository itself with what the agents and the user did, and with what the daemon says. */
export async function auditRepository(box, userCommits) {
  const lines = (...args) =>
    box
      .git(...args)
      .split("\n")
      .filter(Boolean);
  const ticksAt = (commit) => lines("show", `${commit}:PLAN.md`).flatMap((line) => /\[x\] (.*)/.exec(line)?.[1] ?? []);
  const begun = box.recorded("begun");
  const commits = lines("log", "--first-parent", "--reverse", "--format=%H %s", "main").map((line) => ({
    id: line.slice(0, line.indexOf(" ")),
    subject: line.slice(line.indexOf(" ") + 1),
  }));
  const landed = commits.slice(1).flatMap(({ subject }) => (subject.startsWith("user-") ? [] : subject));
  const { tasks } = await box.api("/report");
  const succeeded = tasks.filter(({ status }) => status === "succeeded");

  const [red, wronglyTicked] = [[], []];
  for (const [index, { id, subject }] of commits.entries()) {
    if (!(await isGreen(box, id))) red.push(subject);
    const soFar = commits
      .slice(1, index + 1)
      .flatMap((commit) => (landed.includes(commit.subject) ? commit.subject : []));
    if (ticksAt(id).sort().join() !== soFar.sort().join()) wronglyTicked.push(subject);
  }

  const holds = (ref, file, line) =>
    lines("ls-tree", "--name-only", ref, "--", file).length > 0 &&
    lines("show", `${ref}:${file}`).filter((text) => text === line).length === 1;
  const filesOf = (item) => [
    `items/${item}`,
    ...(item.startsWith("shares-") ? ["shared.txt"] : []),
    ...(item.startsWith("filters-") ? [`${item}.bin`] : []),
  ];
  const sideBranches = lines("for-each-ref", "--format=%(refname)", "refs/heads/side-*");

  return {
    "items that did not land": missingFrom(landed, begun).map((item) => {
      const task = tasks.findLast(({ title }) => title === item);
      return `${item} (${task?.status}, ${task?.reason}: ${task?.detail})`;
    }),
    "items landed twice, or commits that are nobody's": [...repeated(landed), ...missingFrom(begun, landed)],
    "items or attempts started twice": [...repeated(begun), ...repeated(box.recorded("starts"))],
    "files or lines lost": [
      ...lines("log", "--first-parent", "-m", "--no-renames", "--diff-filter=D", "--name-only", "--format=", "main"),
      ...landed.flatMap((item) =>
        filesOf(item).flatMap((file) => (holds("main", file, item) ? [] : `${item} in ${file}`)),
      ),
      ...userCommits.flatMap(({ branch, file }) => (holds(branch, file, file) ? [] : `${file} on ${branch}`)),
    ],
    "red commits on the target": red,
    "commits whose ticks are not the items landed so far": wronglyTicked,
    "work on the wrong branch": [
      ...lines("log", "--format=%s", ...sideBranches, "^main").filter((subject) => !subject.startsWith("user-")),
      ...userCommits.flatMap(({ branch, file }) => (branch !== "main" && holds("main", file, file) ? file : [])),
    ],
    "outcomes that disagree with the target": [
      ...missingFrom(
        succeeded.map(({ title }) => title),
        landed,
      ),
      ...succeeded.flatMap(({ title, commit }) =>
        commits.some(({ id, subject }) => id === commit && subject === title) ? [] : title,
      ),
    ],
    "left in the checkout": lines("status", "--porcelain"),
    "worktrees or branches left by landed tasks": succeeded.flatMap(
      ({ worktree, branch }) => worktree ?? lines("for-each-ref", "--format=%(refname)", `refs/heads/${branch}`),
    ),
    orphans: box.processes(true),
  };
}

async function isGreen(box, commit) {
  const dir = mkdtempSync(join(box.base, "commit-"));
  const script = `git -c filter.slow.smudge=cat archive ${commit} | tar -xC "$1" && cd "$1" && ${CHECK}`;
  return (await box.exec("sh", ["-c", script, "sh", dir])).exitCode === 0;
}
