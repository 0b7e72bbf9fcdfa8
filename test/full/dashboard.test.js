import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { button, go, linkOf, list, lit, panel, shows, withBrowser } from "../support/browser.js";
import { alive, claude, emit, sandbox, until, waitFor } from "../support/index.js";

const MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script><b>bold</b>';

const visit = withBrowser();

test("follows a worker through the live chart to killed, and steps back through it", async () => {
  const box = sandbox();
  await box.serve();
  const script = [
    waitFor("speak"),
    emit(claude.text(MARKUP)),
    waitFor("call"),
    emit(claude.call("1", "npm run watch")),
    `trap '' TERM`,
    waitFor("never"),
  ];
  const id = await box.add(script.join("; "), {
    agent: "claude",
    prompt: MARKUP,
    retries: 0,
    budgets: { tool: "1s", grace: "10m", firstToken: "50s" },
  });
  const { pid } = await box.worker(id);
  const page = await visit(await linkOf(box));
  await list(page, "Supervision tree").getByRole("link", { name: "first-token" }).click();

  await lit(page, "first-token");
  const countdown = async () => Number.parseFloat(await page.locator('[data-timer$=".first-token"]').textContent());
  const before = await until(countdown);
  await until(async () => (await countdown()) < before);

  box.signal("speak");
  await lit(page, "streaming");
  await shows(panel(page, "Statechart"), "first-token → streaming observed [is streaming]");
  await shows(panel(page, "Output"), MARKUP);

  box.signal("call");
  await lit(page, "terminating");
  process.kill(pid, "SIGKILL");
  await lit(page, "killed");
  expect(await page.locator(".active").count()).toBe(1);
  await shows(panel(page, "Diagnosis"), /a tool call stayed open.*npm run watch/);
  await shows(panel(page, "Timeline"), /lost to 1 wedged run/);
  await shows(list(page, "History"), MARKUP);
  expect(await page.locator("body :is(b, script, img[src=x])").count()).toBe(0);

  await shows(panel(page, "Statechart"), "→ killed");
  await page.getByRole("slider", { name: "Step" }).press("Home");
  await lit(page, "spawning");
  await shows(panel(page, "Output"), "No output yet.");
  await page.keyboard.press("]");
  await lit(page, "first-token");
  await page.keyboard.press("]");
  await lit(page, "streaming");
  await shows(panel(page, "Output"), MARKUP);
  expect(await panel(page, "Output").textContent()).not.toContain("npm run watch");
  await page.keyboard.press("]");
  await lit(page, "tool");
  await shows(panel(page, "Output"), "npm run watch");
});

test("signs in with a link that works once, and keeps the token out of every address", async () => {
  const box = sandbox();
  await box.serve();
  const { url, token } = box.address;
  const link = await linkOf(box);
  const page = await visit(url);
  await page.getByText("This tab is not signed in.").waitFor();
  const requested = [];
  page.on("request", (request) => requested.push(request.url()));
  page.on("websocket", (socket) => requested.push(socket.url()));

  await page.goto(link);
  await page.getByText("Nothing needs you.").waitFor();
  await page.reload();
  await page.getByText("Nothing needs you.").waitFor();
  const { entries } = await (await page.context().newCDPSession(page)).send("Page.getNavigationHistory");
  const history = entries.map((entry) => entry.url).join(" ");
  expect(history).toContain(url);
  expect(history).not.toContain("ticket");
  expect([link, history, ...requested].join(" ")).not.toContain(token);
  expect(requested.filter((address) => new URL(address).host !== new URL(url).host)).toEqual([]);

  await (await visit(link)).getByText("This link has been used").waitFor();
});

test("with no `serve`, a printed link still gives a page once an idle daemon would have left", async () => {
  const [box, other] = [sandbox(), sandbox()];
  const link = await linkOf(box);
  expect((await other.cli(["run", "--", "true"])).exitCode).toBe(0);
  await until(() => !other.address, "the other project's idle daemon to leave");
  await (await visit(link)).getByText("Nothing needs you.").waitFor();
});

test("marks all as stale without its daemon, gives a stranger no token, and reconnects", async () => {
  const box = sandbox();
  const daemon = await box.serve();
  const run = await box.worker(
    await box.add(`printf '\\033[31mbefore\\033[0m\\n'; ${waitFor("go")}; echo after >&2; sleep 600`),
  );
  const page = await visit(await linkOf(box));
  await go(page, `#run?id=${run.id}`);
  await shows(panel(page, "Output").locator(".ansi-red"), /^before$/);
  const { port } = new URL(box.address.url);

  await daemon.crash();
  await page.getByText(/stale: it was true .* ago/).waitFor();
  expect(await page.getByRole("button", { name: "Kill" }).isDisabled()).toBe(true);
  expect(await panel(page, "Output").locator("header").textContent()).toBe("Outputstale");

  const heard = [];
  const stranger = createServer((request, response) => {
    heard.push(JSON.stringify([request.url, request.headers]));
    response.end('{"ok":true,"proof":"none"}');
  }).listen(port, "127.0.0.1");
  onTestFinished(() => stranger.close());
  await until(() => heard.length >= 5);
  expect(heard.join()).not.toContain(box.address.token);
  await page.getByText("Something else answers at this address.").waitFor();
  stranger.close().closeAllConnections();
  await once(stranger, "close");

  box.signal("go");
  await box.serve();
  await page.getByRole("alert").waitFor({ state: "detached" });
  await shows(panel(page, "Output").locator("pre"), "after");
  await lit(page, "streaming");
});

test("pauses, adds, resumes, explains, kills and retries from the keyboard", async () => {
  const box = sandbox();
  await box.serve();
  const page = await visit(await linkOf(box));
  await page.getByRole("link", { name: "Statechart" }).click();
  await lit(page, "open");

  await page.keyboard.press("p");
  await lit(page, "paused");
  await page.keyboard.press("a");
  await page.getByLabel("Shell command").waitFor();
  await page.keyboard.type("echo typed; sleep 600");
  await page.getByLabel("Verify with").press("Enter");
  await shows(list(page, "Queue"), "echo typed");
  await page.locator("dialog").waitFor({ state: "detached" });
  await page.keyboard.press("p");
  await shows(panel(page, "Story"), "Attempt 1");
  await button(page, "Statechart").click();
  await lit(page, "attempt");
  const [{ id }] = (await box.api("/tasks")).tasks;
  const { pid } = await box.worker(id);

  await shows(list(page, "Supervision tree"), "streaming");
  await page.keyboard.press("j");
  await lit(page, "streaming");
  await page.keyboard.press("e");
  await shows(panel(page, "Diagnosis"), "Still running");

  const answer = async (...keys) => {
    await page.getByRole("button", { name: "Kill", exact: true }).waitFor();
    await page.keyboard.press("x");
    await page.getByRole("dialog").waitFor();
    for (const key of keys) await page.keyboard.press(key);
    await page.locator("dialog").waitFor({ state: "detached" });
  };
  await answer("Enter");
  expect((await box.api(`/tasks/${id}`)).status).toBe("running");
  await answer("Tab", "Enter");
  expect((await box.ended(id)).status).toBe("cancelled");
  expect(alive(pid)).toBe(false);

  await page.getByRole("button", { name: "Retry" }).waitFor();
  await page.locator("main:focus-within").waitFor();
  await page.keyboard.press("r");
  await shows(panel(page, "Story"), "Attempt 2");

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.keyboard.press("t");
  expect(await background()).not.toBe(light);
});
