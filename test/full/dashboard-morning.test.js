import { expect, test } from "vitest";
import { button, confirm, go, linkOf, list, panel, shows, withBrowser } from "../support/browser.js";
import { claude, emit, sandbox, until, waitFor } from "../support/index.js";

const visit = withBrowser();
const WORKS = `cat > /dev/null; echo "$$" >> "work-$$.txt"; ${emit(claude.init(), claude.result("Wrote it."))}`;

test("the first screen leads to a failed task's story and last work, and to an approval", async () => {
  const box = sandbox({ git: true });
  box.program("claude", `n=$(cat n.txt); echo "$n-more" > n.txt; ${emit(claude.init(), claude.result("Wrote it."))}`);
  await box.serve();
  const work = { agent: "claude", land: "merge", backoff: "1ms" };
  const verify = 'test ! -e n.txt || { echo "2 tests fail"; exit 1; }';
  const prompt = `Mend the parser\n\n${"Some detail. ".repeat(50)}The last line.`;
  const failed = await box.ended(await box.add({ ...work, id: "parser", prompt, verify, retries: 2 }));
  await box.add({ ...work, id: "docs", prompt: "Write the docs", approve: true });
  const page = await visit(await linkOf(box));

  const needs = panel(page, "Needs you");
  await shows(needs, /approval.*Write the docs.*failure.*Mend the parser/);
  await needs.getByRole("link", { name: "Mend the parser" }).click();
  await shows(panel(page, "Prompt"), "The last line.");
  await shows(panel(page, "Story"), /Attempt 1.*Attempt 2.*Attempt 3/);
  await shows(panel(page, "Story").locator("pre"), "2 tests fail");
  await shows(panel(page, "Outcome"), failed.worktree);
  await shows(panel(page, "Diff").locator(".added"), "-more-more-more");

  await page.keyboard.press("o");
  await needs.getByRole("link", { name: "Review", exact: true }).click();
  await shows(panel(page, "Diff").locator(".added"), /^1-more$/);
  await button(page, "Approve").click();
  await confirm(page, "Approve it");
  expect(await box.ended("docs")).toMatchObject({ status: "succeeded", landed: true });
  await page.keyboard.press("o");
  await shows(panel(page, "Done"), /1 succeeded, 1 failed.*\$1\.00.*Write the docs.*Landed on main as.*Wrote it/);

  await panel(page, "Done").getByRole("link").click();
  await button(page, "Retry").click();
  await shows(page.getByRole("dialog"), "It has succeeded already.");
  await confirm(page, "Cancel");
  expect((await box.api("/tasks/docs")).status).toBe("succeeded");
});

test("a halted loop keeps its spend and its notice, and goes on only when asked, after a word on its key", async () => {
  const box = sandbox({ git: true, files: { "PLAN.md": "- [ ] One\n- [ ] Two\n- [ ] Three\n- [ ] Four\n" } });
  box.program("claude", `[ -e "$OUT/slow" ] && { ${waitFor("finish")}; }; ${WORKS}`);
  const loop = ["loop", "--agent", "claude", "--plan", "PLAN.md", "--max-iterations", "2"];
  await box.cli(loop, { env: { ANTHROPIC_API_KEY: "a-key-of-this-shell" } });
  await box.cli(["stop"]);
  await box.serve();
  const page = await visit(await linkOf(box));
  const lastLoop = async () => (await box.api("/status")).lastLoop;

  await shows(page.getByRole("banner"), "$0.50");
  await shows(panel(page, "Progress"), /2 of 4 done.*1\. Three.*2\. Four/);
  await box.worker(await box.add("sleep 600", { now: true }));
  await shows(page.getByRole("banner"), "1 active");
  await shows(panel(page, "Needs you"), "The loop halted (max-iterations)");

  for (const next of ["Unpause", "Pause"]) {
    await page.keyboard.press("p");
    await button(page, next).waitFor();
  }
  expect(await lastLoop()).toMatchObject({ stopped: "max-iterations", iterations: 2 });
  await box.api(`/tasks/${(await box.api("/status")).workers[0].taskId}/cancel`, {});

  box.signal("slow");
  await button(page, "Resume the loop").click();
  await confirm(page, "Resume it");
  await shows(page.getByRole("dialog"), "ANTHROPIC_API_KEY");
  expect((await lastLoop()).stopped).toBe("max-iterations");
  await confirm(page, "Go on without them");
  await shows(panel(page, "Progress"), /At work.*1\. Three.*running2\. Four/);

  await button(page, "Stop the loop").click();
  await confirm(page, "Stop it");
  box.signal("finish");
  await shows(panel(page, "Needs you"), "The loop halted (cancelled)");
  await shows(page.getByRole("banner"), "$0.75");
  await button(page, "Dismiss").click();
  await confirm(page, "Dismiss it");
  await page.getByText("Nothing needs you.").waitFor();
});

test("an interrupted loop needs you, and goes on from the page", async () => {
  const box = sandbox({ git: true, files: { "PLAN.md": "- [ ] One\n- [ ] Two\n" } });
  box.program("claude", `echo started >>$OUT/starts; ${waitFor("go")}; ${WORKS}`);
  const loop = box.cli(["loop", "--agent", "claude", "--plan", "PLAN.md"]);
  await until(() => box.recorded("starts").length === 1);
  loop.kill("SIGKILL");
  process.kill(box.address.pid, "SIGKILL");
  box.signal("go");
  const page = await visit(await linkOf(box));

  await shows(panel(page, "Needs you"), "The loop was interrupted");
  await shows(panel(page, "Progress"), "Interrupted: 1 of 2 done");
  await button(page, "Resume the loop").click();
  await confirm(page, "Resume it");
  await shows(panel(page, "Progress"), "Done: 2 of 2 done");
});

test("finds any task, pages through all, lists the queue in turn, and keeps an early wedge on the timeline", async () => {
  const box = sandbox();
  await box.serve(["--concurrency", "4"]);
  await box.ended(await box.add("sleep 600", { budgets: { firstToken: "300ms" }, retries: 0 }));
  const add = (prompt, id) => box.add({ id, prompt, command: ["true"] });
  for (let n = 1; n <= 115; n++) await add(n === 12 ? "Mend the old parser" : `Chore ${n}`, `d${n}`);
  await until(async () => (await box.api("/status")).queue.done === 116);
  await box.api("/pause", {});
  for (let n = 1; n <= 120; n++) await add(`Queued ${n}.`, `q${n}`);
  const page = await visit(await linkOf(box));

  await shows(list(page, "Queue").getByRole("link").first(), "Queued 1.");
  await shows(list(page, "Queue"), "90 more");
  await shows(panel(page, "Progress"), /1\. Queued 1\..*2\. Queued 2\./);
  await shows(panel(page, "Needs you"), "first-token");
  await shows(panel(page, "Timeline"), "lost to 1 wedged run");

  await page.keyboard.press("/");
  await page.keyboard.type("PARSER mend ");
  await shows(panel(page, "Tasks"), /^Tasks1 task.*Mend the old parser/);
  await page.keyboard.press("Enter");
  await page.locator("a:focus").press("Enter");
  await shows(page.getByRole("article", { name: "Task", exact: true }), "d12");

  await page.keyboard.press("/");
  await page.keyboard.type("chore");
  await shows(panel(page, "Tasks"), /50 tasks, and older ones.*Chore 115/);
  await page.keyboard.press("Escape");
  await page.locator("main:focus").waitFor();
  for (const first of ["Chore 65", "Chore 15"]) {
    await page.getByRole("link", { name: "Older" }).click();
    await shows(panel(page, "Tasks").getByRole("link").first(), first);
  }
  await page.reload();
  await shows(panel(page, "Tasks"), /^Tasks14 tasks/);
});

test("Add offers the project's agent, keeps its text, and says that it waits for a frozen daemon", async () => {
  const box = sandbox({ files: { "unwedge.yaml": "agent: codex\n" } });
  for (const agent of ["claude", "codex"]) box.program(agent, "sleep 600");
  const daemon = await box.serve();
  await box.api("/pause", {});
  const page = await visit(await linkOf(box));

  await button(page, "Add task").click();
  expect(await page.getByLabel("Run with").inputValue()).toBe("codex");
  await page.getByLabel("Prompt").fill("A long thought");
  await page.keyboard.press("Escape");
  await button(page, "Add task").click();
  expect(await page.getByLabel("Prompt").inputValue()).toBe("A long thought");

  process.kill(daemon.pid, "SIGSTOP");
  await button(page, "Queue it").click();
  await shows(page.getByRole("dialog"), "Waiting for the daemon");
  process.kill(daemon.pid, "SIGCONT");
  await shows(panel(page, "Prompt"), "A long thought");
  expect((await box.api("/tasks")).tasks).toMatchObject([{ agent: "codex" }]);
});

test("extends a running task's nearest budget", async () => {
  const box = sandbox();
  await box.serve();
  const id = await box.add("echo one; sleep 600", { budgets: { noProgress: "5m" } });
  await box.worker(id, ({ deadline }) => deadline?.budget === "noProgress");
  const page = await visit(await linkOf(box));
  await go(page, `#task?id=${id}`);

  await button(page, "Extend").click();
  expect(await page.getByLabel("New limit").inputValue()).toBe("10m");
  await page.getByLabel("New limit").fill("soon");
  await button(page, "Set it").click();
  await shows(page.getByRole("alert"), "expected a duration");
  await page.getByLabel("New limit").fill("20m");
  await confirm(page, "Set it");
  await box.worker(id, ({ deadline }) => deadline.limitMs === 1_200_000);
});
