import type { Notice, WeakenedTest } from "../../contract/notice.ts";
import type { RouteName } from "../../contract/routes-types.ts";
import { oneLine, plural, someFiles, someOf } from "../../text/text.ts";

/** What a call of the route is for, where its name does not say. */
const ATTEMPTS: Record<string, string> = {
  submit: "add a task",
  startLoop: "start a loop",
  stopLoop: "stop the loop",
  setLoop: "change the loop's limits",
  setTask: "change a task's budgets",
  cancel: "kill a task",
  approve: "approve a task",
  undo: "undo a task",
  stop: "stop the daemon",
  ticket: "open the dashboard",
} satisfies Partial<Record<RouteName, string>>;

const attemptAt = (route: string) => ATTEMPTS[route] ?? route;

/** @example 'It deleted tests: a.test.js. It skipped tests: b.test.js ("adds up")' */
function describeWeakened(tests: WeakenedTest[]): string {
  const sentences = [...new Set(tests.map(({ how }) => how))].map((how) => {
    const alike = tests.filter((test) => test.how === how);
    const names = alike.flatMap(({ name }) => (name ? `"${oneLine(name, 80)}"` : []));
    const files = someFiles([...new Set(alike.map(({ path }) => path))]);
    return `It ${how} tests: ${files}${names.length > 0 ? ` (${someOf(names, 5)})` : ""}`;
  });
  return sentences.join(". ");
}

function outputOf({ runId, output }: { runId: string; output: string }): string {
  const end = oneLine(output.split("\n").slice(-3).join("\n").slice(-200));
  return `(${end ? `"${end}"` : "no output"}; \`unwedge logs ${runId}\`)`;
}

/** A notice as a sentence, with no full stop. */
export function describeNotice(notice: Notice): string {
  switch (notice.kind) {
    case "tests-weakened":
      return describeWeakened(notice.tests);
    case "tests-changed":
      return `It changed or removed lines of existing tests: ${someFiles(notice.files)}`;
    case "check-changed":
      return `It changed what the check runs: ${someFiles(notice.files)}`;
    case "items-removed":
      return `It took other tasks out of the plan: ${someOf(notice.titles.map((title) => `"${oneLine(title, 60)}"`))}`;
    case "flaky-check": {
      const [failed, passed] = [outputOf(notice.failed), outputOf(notice.passed)];
      return notice.clashed
        ? `The check failed beside another ${failed}, and passed alone on the same files ${passed}. It is flaky, or cannot run side by side, so checks now run one at a time`
        : `The check is flaky: it failed ${failed}, and then passed on the same files ${passed}`;
    }
    case "pushed-already":
      return `Its work had been pushed to ${notice.upstream} already, so your next pull brings it. To take it back: git revert ${notice.commit}`;
    case "hook-failed":
      return `The ${notice.hook} hook ${notice.detail}`;
    case "failed-after-result":
      return `Attempt ${notice.attempt} gave a good result and then failed (${notice.detail}), so the check decided`;
    case "untracked-deleted":
      return `Files that were in no commit were deleted while it ran (${someFiles(notice.files)}). They are saved as ${notice.ref}`;
    case "left-in-checkout":
      return `It failed, and what changed while it ran is still in your checkout (${someFiles(notice.files)}). A copy is saved as ${notice.ref}`;
    case "written-in-checkout":
      return `Files in your checkout changed while it ran: ${someFiles(notice.files)}. If you did not change them, an agent wrote outside its workspace`;
    case "left-out":
      return `These look like caches or builds, and were left out of its commit: ${someFiles(notice.folders.map((folder) => `${folder}/`))}. Add them to .gitignore`;
    case "ignored-saved":
      return `It wrote files that git ignores, so they did not land: ${someFiles(notice.files)}. They are saved as ${notice.ref}`;
    case "uncommitted-saved":
      return `Its worktree had changes that were not part of its work: ${someFiles(notice.files)}. They are saved as ${notice.ref}`;
    case "unpushed-commits":
      return `Its pull request has ${plural(notice.count, "commit")} of ${notice.target} that had not been pushed`;
    case "no-forge-check":
      return "No check ran on its pull request";
    case "overstepped":
      return `Its agent tried to steer unwedge, and was refused: ${notice.routes.map(attemptAt).join(", ")}`;
    case "forge-checks-missing":
      return `Checks that ran on earlier work did not run on its pull request: ${someFiles(notice.names)}`;
    case "cost-unknown":
      return "Its cost is not known. Give its model `prices` in unwedge.yaml";
    case "queue-not-told":
      return "The shared queue has yet to learn that it is cancelled. Until this host's daemon can tell it, another host may start it again";
    case "of-run":
    case "other":
      return notice.text;
  }
}
