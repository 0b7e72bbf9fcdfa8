// The review flow in Chromium, after a night of 500 landed tasks, one of which changed 20,000 lines.

import { execaSync } from "execa";
import { chromium } from "playwright-core";
import { Sandbox } from "../test/support/sandbox.js";
import { printTable, spread, timings } from "./measure.mjs";

const [TASKS, LINES] = [500, 20_000];
const WORK = `case $UNWEDGE_TASK_TITLE in
  large) for n in $(seq 20); do seq -f "line %g of a large change" ${LINES / 20} >large-$n.txt; done;;
  *) echo done >$UNWEDGE_TASK_TITLE;;
esac`;

export async function review() {
  const titles = ["large", ...Array.from({ length: TASKS - 1 }, (_, n) => `item-${n}`)];
  const box = new Sandbox({ git: true, files: { "PLAN.md": titles.map((title) => `- [ ] ${title}\n`).join("") } });
  const found = execaSync("sh", ["-c", "command -v chromium || command -v chromium-browser"]);
  const browser = await chromium.launch({ executablePath: found.stdout });
  try {
    await box.serve();
    const { exitCode, stderr } = await box.cli([
      "loop",
      "--plan",
      "PLAN.md",
      "--concurrency",
      "8",
      "--",
      "sh",
      "-c",
      WORK,
    ]);
    if (exitCode !== 0) throw new Error(stderr.slice(-2000));
    const page = await browser.newPage();
    await page.goto((await box.cli(["open", "--print"])).stdout);
    await page.getByRole("link", { name: "Go through the night" }).click();
    const shown = (place) =>
      page.locator(`main:has(.review-bar strong:text-matches("^${place} of")) .added`).first().waitFor();
    await shown(1);
    const first = await timings(5, () => page.reload().then(() => shown(1)));
    let place = 1;
    const next = await timings(10, () => page.keyboard.press("n").then(() => shown(++place)));
    const report = await timings(5, () => box.cli(["report"]));
    const night = await timings(1, () => box.cli(["diff", "--night", "0"]));
    const head = [`Loading it, on the ${LINES}-line diff`, "The next task", "`report`", "`diff --night 0`"];
    printTable(`The review flow, with ${TASKS} tasks (ms)`, head, [
      [first, next, report, night].map((times) => spread(times)),
    ]);
  } finally {
    await browser.close();
    await box.dispose();
  }
}
