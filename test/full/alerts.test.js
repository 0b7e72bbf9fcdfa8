// The shipped scrape config and alert rules, on the real Prometheus. Only the port and the times are changed.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { claude, emit, ROOT, sandbox, until, waitFor } from "../support/index.js";

test("a healthy night fires nothing; a first wedge, a question, a halt, a stall and a dead daemon each fire", async () => {
  const box = sandbox({ git: true, files: { "PLAN.md": "- [ ] One\n- [ ] Two\n" } });
  const daemon = await box.serve();
  const shipped = (name) => readFileSync(join(ROOT, "examples/prometheus", name), "utf8");
  const config = shipped("prometheus.yml")
    .replaceAll("15s", "500ms")
    .replace(':7788"', `:${new URL(box.address.url).port}"`);
  box.write("../prometheus/prometheus.yml", config);
  box.write(
    "../prometheus/alerts.yml",
    shipped("alerts.yml").replaceAll("for: 1m", "for: 1s").replace("45 * 60", "10"),
  );
  box.write("../prometheus/read-token", readFileSync(join(box.state, "read-token")));
  const server = box.exec(join(ROOT, ".tools/prometheus/bin/prometheus"), ["--web.listen-address=127.0.0.1:0"], {
    cwd: join(box.base, "prometheus"),
  });
  const address = await until(async () => {
    const { stdout } = await box.exec("ss", ["-Hltnp"]);
    return new RegExp(`(127.0.0.1:\\d+).*pid=${server.pid},`).exec(stdout)?.[1];
  });
  const query = async (text) =>
    (await (await fetch(`http://${address}/api/v1/query?query=${encodeURIComponent(text)}`)).json()).data.result;
  const everFired = async () => (await query("max_over_time(ALERTS[1h])")).map(({ metric }) => metric.alertname);
  const fires = (name, labels = "") =>
    until(async () => (await query(`ALERTS{alertname="${name}",alertstate="firing",${labels}}`)).length, name);
  const scrapedAgain = async () => {
    const now = Date.now() / 1000;
    await until(async () => (await query(`timestamp(up == 1) > ${now + 1}`)).length);
  };
  await scrapedAgain();

  box.program("claude", `echo x >$UNWEDGE_TASK_ID; ${emit(claude.init(), claude.result())}`);
  expect((await box.cli(["loop", "-a", "claude", "--plan", "PLAN.md", "--verify", "true"])).exitCode).toBe(0);
  await scrapedAgain();
  expect(await everFired()).toEqual([]);

  await box.cli(["run", "--no-progress", "200ms", "--", "sh", "-c", "echo hi; sleep 600"]);
  await fires("UnwedgeWedge", 'budget="noProgress"');
  box.program("claude", emit(claude.init(), claude.result("STATUS: blocked Which one?")));
  await box.add({ agent: "claude", prompt: "Choose." });
  await fires("UnwedgeNeedsYou", 'kind="question"');
  await box.cli(["loop", "--max-failures", "1", "--", "false"]);
  await fires("UnwedgeHalted");
  await box.cli(["loop", "--detach", "--", "sh", "-c", waitFor("never")]);
  await fires("UnwedgeStalled");
  await daemon.crash();
  await fires("UnwedgeDown");
});

test("a port that was named and is taken is an error", async () => {
  const [first, second] = [sandbox(), sandbox()];
  await first.serve();
  const { exitCode, stderr } = await second.cli(["serve", "--port", new URL(first.address.url).port]);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining("that port is taken")]);
});
