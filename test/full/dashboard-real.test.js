import { once } from "node:events";
import { readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { createServer } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { shellLine } from "../../src/text/text.ts";
import { button, confirm, DESKTOP, linkOf, list, panel, shows, withBrowser } from "../support/browser.js";
import { startDatabase } from "../support/databases.js";
import { Fleet } from "../support/fleet.js";
import { realAgent } from "../support/real-agents.js";

const visit = withBrowser();

test("real claude is given a task, a permission and an answer from the page", async () => {
  const { box, requests, isolated } = await realAgent(
    "claude",
    (agent) => [
      agent.shell('touch "$OUT/allowed"'),
      { text: "Which colour?" },
      agent.shell("true"),
      { text: "Blue it is." },
    ],
    { files: { "unwedge.yaml": "agent: claude\nmodel: claude-sonnet-4-5\nask: 5m\n" } },
  );
  // The browser must reach the daemon, so only the agent goes into a network namespace.
  const launcher = join(box.base, "bin/claude");
  const real = readlinkSync(launcher);
  rmSync(launcher);
  writeFileSync(launcher, `#!/bin/sh\nexec ${shellLine(["unshare", ...isolated, real])} "$@"\n`, { mode: 0o755 });
  await box.serve();
  const page = await visit(await linkOf(box));

  await button(page, "Add task").click();
  await page.getByLabel("Prompt").fill("Paint the shed");
  await confirm(page, "Queue it");
  await shows(panel(page, "Prompt"), "Paint the shed");
  await page.keyboard.press("o");
  await shows(panel(page, "Needs you"), /request.*Paint the shed.*touch/);
  await button(page, "Allow").click();
  await confirm(page, "Allow it");

  await shows(panel(page, "Needs you"), /question.*Which colour\?/);
  await button(page, "Answer").click();
  await page.getByLabel("Message").fill("Blue, please");
  await confirm(page, "Send");
  await page.getByRole("main").getByRole("link", { name: "Paint the shed" }).first().click();
  await shows(panel(page, "Outcome"), "Blue it is.");
  await shows(panel(page, "Messages"), /Blue, pleaseread$/);
  expect(requests.at(-1).text).toMatch(/Paint the shed.*Which colour.*Blue, please/);
  expect(readFileSync(join(box.out, "allowed"), "utf8")).toBe("");
});

test("behind TLS, shows PostgreSQL hosts, a pause of this host alone, and a dead host's task moving", async () => {
  const database = await startDatabase("postgres");
  const fleet = new Fleet(database, ["--lease", "6s"]);
  onTestFinished(async () => {
    await fleet.dispose();
    await database.dispose();
  });
  const [far] = await fleet.start("far");
  const id = await far.add("echo afar; sleep 600");
  await far.worker(id);
  const [near] = await fleet.start("near");
  const page = await visit(await throughTls(near), { ...DESKTOP, ignoreHTTPSErrors: true });
  const host = list(page, "Hosts").locator("> li", { hasText: /^far/ });

  await shows(list(page, "Hosts"), /near.*up.*this host/);
  await shows(host, /up.*reported.*1 worker.*echo afar.*streaming/);
  await host.getByRole("link").click();
  await page.getByText("This run's chart and output are on far").waitFor();
  await button(page, "Kill").waitFor();

  await button(page, "Pause").click();
  await page.getByText("this host (near) starts no more tasks. Other hosts go on.").waitFor();
  await button(page, "Unpause").click();

  await far.daemon.crash();
  await shows(host, /unknown.*reported \S+ ago.*echo afar.*unknown.*its task moved to near/);
  await shows(page.getByRole("article"), "far has stopped reporting, and its task moved to near.");
  expect(await button(page, "Kill").count()).toBe(0);
});

/** Puts a TLS proxy on loopback before the daemon, and returns a sign-in link that goes through it. */
async function throughTls(box) {
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(box.base, name));
  const selfSigned = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost";
  await box.exec("openssl", [...selfSigned.split(" "), "-keyout", key, "-out", cert]);
  const link = new URL(await linkOf(box));
  const daemonPort = link.port;
  const proxy = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (client) =>
    pipeline(client, connect(daemonPort, "127.0.0.1"), client, () => {}),
  );
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  return Object.assign(link, { protocol: "https:", port: proxy.address().port }).href;
}
