// The morning: one flow through what needs the user, and then through what landed.

import { expect, test } from "vitest";
import { button, confirm, DESKTOP, linkOf, list, PHONE, panel, shows, withBrowser } from "../support/browser.js";
import { until, waitFor } from "../support/index.js";
import { agent, project, runPlan, says, sentTo, tasksOf } from "./landing/support.js";

const visit = withBrowser();
const QUESTION =
  "There are two ways.\n\nCursors are stable.\n\nSTATUS: blocked Cursors or pages?\n\nPages are simpler.";

async function night() {
  const files = { "old.txt": "kept\n".repeat(20), "dos.txt": "one two three\r\nend\r\n" };
  const box = await project(["quiet", "fine", "fails", "asks"], { files });
  const flags = agent(
    box,
    `case $item$try in
      fine1) seq 3000 >Cargo.lock; mv old.txt größe.txt; printf 'one 2 three\\r\\nend\\r\\n' >dos.txt; seq 300 | xargs >wide.txt; ${says("STATUS: done")};;
      fails*) exit 1;;
      asks1) echo half >asks; ${says(QUESTION)};;
      *) echo $try >$item; ${says("Written.")};;
    esac`,
  );
  await runPlan(box, flags, "--verify", "true", "--retries", "0");
  return box;
}

const heading = (page, title) => page.getByRole("heading", { name: title, exact: true }).waitFor();

test("by keyboard: a whole question and its answer box, a failure, then what landed, the riskiest first", async () => {
  const box = await night();
  const page = await visit(await linkOf(box));
  await shows(panel(page, "Needs you"), "Cursors or pages?");
  await page.keyboard.press("v");
  await heading(page, "asks");
  await shows(panel(page, "Needs you"), /Cursors or pages\?.*Pages are simpler/s);
  expect(await page.getByRole("article").getByRole("button").first().textContent()).toBe("Answer");
  await page.getByLabel("Your answer").fill("Cursors.");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await until(async () => (await tasksOf(box)).asks.landed);
  expect(sentTo(box, "asks", 2)).toContain("Cursors.");

  await page.keyboard.press("n");
  await heading(page, "fails");
  await page.keyboard.press("d");
  await until(async () => (await tasksOf(box)).fails.settled);
  await page.keyboard.press("n");
  await heading(page, "quiet");
  await shows(page.getByRole("article"), /no status.*Behind it\s*checked/s);
  await page.keyboard.press("U");
  await confirm(page, "Undo it");
  await until(async () => (await tasksOf(box)).quiet.undoneBy);
  await page.keyboard.press("n");
  await heading(page, "fine");
  await shows(page.getByRole("navigation", { name: "Review" }), /^4 of/);
});

test.each([
  ["a desktop", DESKTOP],
  ["a phone", PHONE],
])("on %s, the diff is readable, and a note on a line reaches the agent", async (_, screen) => {
  const box = await night();
  const page = await visit(await linkOf(box), screen);
  await page.getByRole("link", { name: "Go through the night" }).click();
  for (const title of ["asks", "fails", "quiet"]) {
    await heading(page, title);
    await page.getByRole("link", { name: "Next" }).click();
  }
  const diff = panel(page, "Diff");
  await shows(list(diff, "Files"), /Cargo.lock.*dos.txt.*größe.txt.*wide.txt/s);
  await shows(diff.locator("summary"), "größe.txt renamed from old.txt");
  expect(await diff.locator("details:not([open]) strong").allTextContents()).toEqual(["Cargo.lock"]);
  const dos = diff.locator("details", { hasText: "dos.txt" });
  expect(await dos.locator("mark").allTextContents()).toEqual(["two", "2"]);
  expect(await dos.locator(".added code").first().textContent()).toBe("one 2 three");
  expect(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)).toBe(true);

  await dos.getByLabel("Note on line 1").click();
  await page.getByRole("dialog").getByRole("textbox").fill("Spell it out.");
  await confirm(page, "Send");
  await until(() => sentTo(box, "fine", 2).includes("A note on dos.txt:1:\n> one 2 three\n\nSpell it out."));
});

test("`diff --night` is a patch of all that landed, and an earlier night can be read", async () => {
  const box = await night();
  const { stdout: patch } = await box.cli(["diff", "--night", "0"], { stripFinalNewline: false });
  expect(patch).toMatch(/^# \w+ {2}quiet\n.*^# \w+ {2}fine\n.*rename to größe.txt/ms);
  await box.cli(["loop", "--max-iterations", "1", "--", "true"]);
  expect((await box.cli(["diff", "--night", "1"], { stripFinalNewline: false })).stdout).toBe(patch);
  expect((await box.json(["report", "--night", "1"])).tasks.map(({ title }) => title)).toEqual([
    "quiet",
    "fine",
    "fails",
    "asks",
  ]);
  const { stdout } = await box.cli(["report"]);
  for (const left of ["# (earlier) fails", "# (earlier) asks"]) expect(stdout).toContain(left);
  expect((await box.cli(["diff", "--night", "5"])).stderr).toContain("There is no night 5");
});

test("a statechart shows one level, which follows the actor until another is opened", async () => {
  const box = await project([]);
  await box.worker(await box.add(`echo hi; ${waitFor("never")}`), ({ state }) => state === "progressing");
  const page = await visit(await linkOf(box));
  await page
    .getByRole("link", { name: /progressing|streaming/ })
    .first()
    .click();
  const chart = panel(page, "Statechart");
  const states = () =>
    chart.locator("[data-state]:not([data-state=''])").evaluateAll((all) => all.map(({ dataset }) => dataset.state));
  await chart.locator(".main").waitFor();
  expect(await states()).not.toContain("killed");
  await button(chart, "worker").click();
  await expect.poll(states).toEqual(["live", "killed", "exited", "detached"]);
  await chart.locator("[data-state=live]").press("Enter");
  await expect.poll(states).toContain("live.watchdog");
});
