import { join } from "node:path";
import { execaSync } from "execa";
import Sqlite from "libsql";
import { chromium } from "playwright-core";
import { Sandbox, until } from "../test/support/sandbox.js";
import { printTable, spread } from "./measure.mjs";

const TASKS = 10_000;
const SAMPLES = 7;

/** Times the dashboard in Chromium, on the page's own clock: its first screen from navigation, and a search from input. */
export async function dashboard() {
  const found = execaSync("sh", ["-c", "command -v chromium || command -v chromium-browser"]);
  const browser = await chromium.launch({ executablePath: found.stdout });
  try {
    const rows = [await timeScreens(browser, "queued one by one"), await timeScreens(browser, "of one loop")];
    printTable("The dashboard", [`${TASKS} finished tasks`, "First screen (ms)", "Search for the oldest (ms)"], rows);
  } finally {
    await browser.close();
  }
}

async function timeScreens(browser, origin) {
  const box = new Sandbox();
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  try {
    await fillHistory(box, origin === "of one loop");
    await page.addInitScript(watchForText);
    await page.goto((await box.cli(["open", "--print"])).stdout);
    await page.getByRole("searchbox").waitFor();
    const [loads, searches] = [[], []];
    while (loads.length < SAMPLES) {
      await page.evaluate(() => location.assign("#overview"));
      await page.reload();
      loads.push(await page.evaluate(() => window.firstScreen));
      await page.getByText(/^\d+ runs: the latest/).waitFor();
      searches.push(await page.getByRole("searchbox").evaluate(search));
    }
    return [origin, spread(loads), spread(searches)];
  } finally {
    await page.close();
    await box.dispose();
  }
}

/** One real task, copied with its run. One copy in 100 has failed. */
async function fillHistory(box, inLoop) {
  await box.serve();
  const work = { command: ["echo", "a"], prompt: "The very first task" };
  await (inLoop ? box.api("/loop", { ...work, maxIterations: 1 }) : box.add(work));
  await until(async () => (await box.api("/status")).queue.done === 1);
  await box.cli(["stop"]);
  const db = new Sqlite(join(box.state, "unwedge.db"));
  const copy = (table, changes) => {
    const columns = db.prepare(`SELECT name FROM pragma_table_info('${table}')`).all();
    db.exec(`INSERT INTO ${table} SELECT ${columns.map(({ name }) => changes[name] ?? name)} FROM ${table}, n`);
  };
  db.exec(
    `CREATE TEMP TABLE n AS WITH RECURSIVE c(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM c WHERE i < ${TASKS}) SELECT i FROM c`,
  );
  copy("tasks", { seq: "i", id: "id || '-' || i", title: "'Chore ' || i", status: "iif(i % 100, status, 'failed')" });
  copy("runs", { seq: "i", id: "id || i", task_id: "task_id || '-' || i", facts: "json_set(facts, '$.id', id || i)" });
  db.exec("PRAGMA wal_checkpoint(TRUNCATE)");
  await box.serve();
  if ((await box.api("/status")).queue.done !== TASKS) throw new Error("the history is not all there");
}

/** Runs in the page. `painted(text)` resolves to the time of the first frame after the main area holds that text. */
function watchForText() {
  window.painted = (text) =>
    new Promise((resolve) => {
      const look = () =>
        requestAnimationFrame(() =>
          document.querySelector("main")?.textContent.includes(text)
            ? setTimeout(() => resolve(performance.now()))
            : look(),
        );
      look();
    });
  window.firstScreen = window.painted("Needs you");
}

/** Runs in the page. */
async function search(input) {
  const began = performance.now();
  input.value = "first very";
  input.dispatchEvent(new Event("input"));
  return (await window.painted("1 taskall")) - began;
}
