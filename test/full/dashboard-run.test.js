import { expect, test } from "vitest";
import { button, go, linkOf, lit, PHONE, panel, shows, withBrowser } from "../support/browser.js";
import { claude, emit, sandbox, until, waitFor } from "../support/index.js";

const visit = withBrowser();

test("a hang passes through wedged, its diagnosis keeps up, and stepping back survives a reload", async () => {
  const box = sandbox({ git: true });
  await box.serve();
  const id = await box.add("echo half > work.txt; sleep 600", { retries: 0, land: "merge" });
  const run = await box.worker(id);
  const page = await visit(await linkOf(box));
  await go(page, `#run?id=${run.id}`);
  await lit(page, "first-token");
  await shows(page.locator(".stepper"), "→ first-token");
  await page.evaluate(() => {
    window.seen = [];
    const note = () => window.seen.push(document.querySelector(".state.main")?.dataset.state);
    new MutationObserver(note).observe(document.querySelector(".drawing"), { subtree: true, attributes: true });
  });

  await box.fetch(`/tasks/${id}`, { method: "PATCH", body: JSON.stringify({ budgets: { firstToken: "1ms" } }) });
  await lit(page, "killed");
  expect((await page.evaluate(() => window.seen)).join()).toMatch(/\.wedged\..*killed/);
  await shows(panel(page, "Diagnosis"), /Saved work.*refs\/unwedge\/saved/);
  await shows(page.locator(".subject"), new RegExp(`${run.id}.*Started.*${new Date().getFullYear()}.*Lost`));
  const spilt = await page.locator(".drawing text:is(.name, .note)").evaluateAll((labels) =>
    labels
      .filter((label) => {
        const box = label.parentElement.querySelector(":scope > rect").getBoundingClientRect();
        return label.getBoundingClientRect().right > box.right + 2;
      })
      .map((label) => label.textContent),
  );
  expect(spilt).toEqual([]);
  const outline = await page
    .locator(".lanes [aria-current]")
    .evaluate((bar) => getComputedStyle(bar, "::after").border);
  expect(outline).toMatch(/^2px solid/);

  await button(page, "12h").click();
  const count = Number(/of (\d+)/.exec(await page.locator(".stepper").textContent())[1]);
  await button(page, "Previous step").scrollIntoViewIfNeeded();
  const { x, y } = await button(page, "Previous step").boundingBox();
  for (let step = count - 1; step >= 2; step--) {
    await page.mouse.click(x + 5, y + 5);
    await shows(page.locator(".stepper"), `step ${step} of`);
  }
  await page.reload();
  await shows(page.locator(".stepper"), "step 2 of");
  expect(await button(page, "12h").getAttribute("aria-pressed")).toBe("true");
});

test("a check that fails after the run has ended changes its open diagnosis", async () => {
  const box = sandbox();
  await box.serve();
  const id = await box.add("echo done", { verify: `${waitFor("judge")}; exit 1`, retries: 0 });
  await box.worker(id, ({ role }) => role === "verify");
  const page = await visit(await linkOf(box));
  await go(page, `#run?id=${(await box.api(`/tasks/${id}`)).runs[0].id}`);
  await button(page, "Explain").click();
  await shows(panel(page, "Diagnosis"), "Succeeded");
  box.signal("judge");
  await shows(panel(page, "Diagnosis"), /Failed after.*the check failed/);
});

test("output stands still while it is read, and keeps its colours and its redrawn lines", async () => {
  const box = sandbox();
  await box.serve();
  const script = [
    "seq -f 'old error %g' 200 >&2; seq 30000",
    String.raw`printf '10%%\r\033[32mbuilt\r\033[0m\n\033[38;5;196mbright\033[0m\n'`,
    `${waitFor("more")}; seq 40000 70000; echo second; ${waitFor("last")}; echo third; sleep 600`,
  ];
  const run = await box.worker(await box.add(script.join("; ")));
  const page = await visit(await linkOf(box));
  await go(page, `#run?id=${run.id}`);
  const stdout = panel(page, "Output").locator(".stdout .scroll");
  const newer = button(page, "Show newer output");
  const view = () => stdout.evaluate((frame) => [frame.scrollTop, frame.textContent]);

  await shows(stdout.locator(".ansi-green"), "built");
  const bright = stdout.getByText("bright");
  expect(await bright.evaluate((span) => span.style.getPropertyValue("--ansi"))).toBe("rgb(255, 0, 0)");
  const onTop = (span) =>
    document.elementFromPoint(span.getClientRects()[0].x + 4, span.getClientRects()[0].y + 4) === span;
  expect(await bright.evaluate(onTop)).toBe(true);

  await stdout.evaluate((frame) => frame.scrollTo(0, 5000));
  const before = await view();
  box.signal("more");
  await newer.waitFor();
  expect(await view()).toEqual(before);
  await newer.click();
  await shows(stdout, "second");

  await stdout.locator("pre").evaluate((pre) => getSelection().selectAllChildren(pre));
  box.signal("last");
  await newer.waitFor();
  expect(await page.evaluate(() => getSelection().toString())).toMatch(/second\s*$/);
  await page.evaluate(() => getSelection().removeAllRanges());
  await shows(stdout, "third");
});

test("on a phone, a looping run's bar opens in sight, and all is legible and large enough to tap", async () => {
  const box = sandbox();
  await box.serve();
  const title = `Mend ${"the very long name of something ".repeat(3)}at last`;
  const again = emit(claude.call("1", "npm test"), claude.answer("1", "1 failing"));
  const id = await box.add(`${emit(claude.init())}; while :; do ${again}; sleep 0.2; done`, {
    ...{ agent: "claude", prompt: title, retries: 0, budgets: { repeats: 6 } },
  });
  const { runs } = await box.ended(id);
  expect(runs[0].reason).toBe("looping");
  expect(runs[0].lostMs).toBeGreaterThanOrEqual(600);
  const page = await visit(await linkOf(box), PHONE);

  await panel(page, "Timeline").getByRole("link").tap();
  const heading = page.getByRole("heading", { name: title });
  await until(async () => (await heading.boundingBox()).y > 0);
  const { y, height } = await heading.boundingBox();
  expect(y + height).toBeLessThan(PHONE.viewport.height);
  expect(await heading.evaluate((text) => text.scrollWidth - text.clientWidth)).toBe(0);
  await lit(page, "killed");

  const boxesOf = (selector) =>
    page.locator(selector).evaluateAll((all) => all.map((one) => one.getBoundingClientRect().toJSON()));
  expect(Math.min(...(await boxesOf("button")).map((box) => box.height))).toBeGreaterThanOrEqual(44);
  const ticks = await boxesOf(".axis span");
  expect(ticks.length).toBeGreaterThan(0);
  expect(ticks.filter((tick, index) => tick.right > (ticks[index + 1]?.left ?? Infinity))).toEqual([]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.viewport.width);
});
