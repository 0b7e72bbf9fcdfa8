// Each control of the page does what it says.

import { expect, test } from "vitest";
import { button, confirm, go, linkOf, PHONE, panel, shows, withBrowser } from "../support/browser.js";
import { claude, emit, sandbox, until, waitFor } from "../support/index.js";
import { answersHeard, installLiveAgent } from "../support/live.js";

const visit = withBrowser();
const live = (steps, more) => ({ agent: "claude", prompt: steps.join("\n"), allowNoChange: true, ...more });

test("on a phone, a long request keeps Deny in sight, and leaves what needs you once it is denied", async () => {
  const box = installLiveAgent(sandbox());
  await box.serve();
  const id = await box.add(live([`ask echo ${"a long request ".repeat(400)}`], { ask: "5m" }));
  const page = await visit(await linkOf(box), PHONE);
  const { y, height } = await button(page, "Deny").boundingBox();
  expect(y + height).toBeLessThan(PHONE.viewport.height);
  await button(page, "Deny").click();
  await box.ended(id);
  expect(answersHeard(box)).toMatchObject([{ behavior: "deny" }]);
  await page.getByText("Nothing needs you.").waitFor();
});

test("a message's receipt reaches a page that is open", async () => {
  const box = installLiveAgent(sandbox());
  await box.serve();
  const id = await box.add(live([`run ${waitFor("go")}`, `run ${waitFor("never")}`]));
  await box.worker(id, (run) => run.tool);
  const page = await visit(await linkOf(box));
  await go(page, `#task?id=${id}`);
  await box.cli(["tell", id, "Use tabs."]);
  await shows(panel(page, "Messages"), "Use tabs.");
  box.signal("go");
  await shows(panel(page, "Messages"), /Use tabs\.read$/);
});

test("Extend forgets one budget's value for another, and asks before it ends the run", async () => {
  const box = sandbox();
  await box.serve();
  const id = await box.add("echo one; sleep 600");
  await box.worker(id, ({ deadline }) => deadline?.budget === "noProgress");
  const page = await visit(await linkOf(box));
  await go(page, `#task?id=${id}`);
  await button(page, "Extend").click();
  await page.getByRole("dialog").getByRole("combobox").selectOption("wall");
  expect(await page.getByLabel("New limit").inputValue()).toBe("");
  await page.getByLabel("New limit").fill("soon");
  await button(page, "Set it").click();
  expect(await page.getByRole("alert").textContent()).not.toMatch(/budgets\.|`/);
  await page.getByLabel("New limit").fill("1ms");
  await button(page, "Set it").click();
  await shows(page.getByRole("dialog"), "End its run?");
  expect((await box.api(`/tasks/${id}`)).status).toBe("running");
  await confirm(page, "Set it, and end the run");
  expect((await box.ended(id)).reason).toBe("wall");
});

test("a double click pauses once, a cancelled Resume resumes nothing, and Stop shows that it is stopping", async () => {
  const box = sandbox();
  await box.serve();
  await box.api("/loop", { command: ["sh", "-c", waitFor("go")] });
  const page = await visit(await linkOf(box));
  await button(page, "Stop the loop").click();
  await confirm(page, "Stop it");
  await page.getByText("The loop is stopping, once").waitFor();
  box.signal("go");
  await button(page, "Resume the loop").waitFor();

  await button(page, "Pause").dblclick({ delay: 150 });
  await button(page, "Unpause").waitFor();
  await button(page, "Resume the loop").click();
  await confirm(page, "Cancel");
  expect(await box.api("/status")).toMatchObject({ intake: "paused", lastLoop: { stopped: "cancelled" } });
});

test("Enter goes to a result of the search that was typed, and Back to the place in the list", async () => {
  const box = sandbox();
  await box.serve();
  await box.api("/pause", {});
  for (let n = 0; n < 60; n++) await box.add("true", { prompt: `Chore ${n}x` });
  const page = await visit(await linkOf(box), PHONE);
  await go(page, "#tasks");
  await shows(panel(page, "Tasks"), "50 tasks, and older ones");
  const late = panel(page, "Tasks").getByRole("link", { name: "Chore 20x" });
  await late.click();
  await shows(panel(page, "Prompt"), "Chore 20x");
  await page.goBack();
  await until(async () => (await late.boundingBox()).y < PHONE.viewport.height);

  await page.getByRole("searchbox").fill("chore 33x");
  await page.keyboard.press("Enter");
  await shows(page.locator("a:focus"), "Chore 33x");
});

test("a run's page keeps Raw over a reload, and tells of its adoption", async () => {
  const box = sandbox();
  box.program("claude", `${emit(claude.init(), claude.text("Hello."))}; ${waitFor("never")}`);
  const daemon = await box.serve();
  const id = await box.add({ agent: "claude", prompt: "Work." });
  const run = await box.worker(id, ({ state }) => state === "progressing");
  await daemon.crash();
  await box.serve();
  const page = await visit(await linkOf(box));
  await go(page, `#run?id=${run.id}`);
  await button(page, "Raw").click();
  await page.reload();
  await shows(panel(page, "Output"), '"type":"assistant"');
  expect((await panel(page, "Output").boundingBox()).width).toBeGreaterThan(800);
  await go(page, `#task?id=${id}`);
  await shows(panel(page, "Story"), "adopted run");
});
