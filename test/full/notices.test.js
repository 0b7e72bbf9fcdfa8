import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { alive, sandbox, until } from "../support/index.js";

/** `answer` gives the status for a notice, or null to leave it unanswered. */
async function receiver(answer) {
  const heard = [];
  const server = createServer(async (request, response) => {
    heard.push(await json(request));
    const status = await answer();
    if (status) response.writeHead(status).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { heard, webhook: `http://127.0.0.1:${server.address().port}/secret` };
}

const configOf = (...targets) => JSON.stringify({ port: 0, notify: targets.map(({ webhook }) => ({ webhook })) });

test("a receiver that is down delays no other, shows in status and report, and keeps an idle daemon", async () => {
  let status = 503;
  const [down, up] = [await receiver(() => status), await receiver(() => 200)];
  const box = sandbox({ files: { "unwedge.yaml": configOf(down, up) } });
  for (const _ of [1, 2]) await box.cli(["run", "--", "false"]);
  const { pid } = box.address;
  await until(() => up.heard.length === 2);
  const check = await box.cli(["status", "--check"]);
  expect([check.exitCode, check.stdout]).toEqual([
    1,
    expect.stringMatching(/^notifications to the webhook at [\d.:]+ do not arrive$/),
  ]);
  expect((await box.cli(["report"])).stdout.replace(/\s+/g, " ")).toMatch(
    /Undelivered since .*2 notifications .*answered 503/,
  );

  // By the fifth try, an idle daemon would long have left.
  await until(() => down.heard.length >= 5);
  expect(alive(pid)).toBe(true);
  status = 200;
  await until(() => !alive(pid));
  expect([...new Set(down.heard.map(({ id }) => id))]).toEqual(up.heard.map(({ id }) => id));
});

test("a crash during a send repeats that notice with its id, and no earlier one", async () => {
  let answer = () => 200;
  const target = await receiver(() => answer());
  const box = sandbox({ files: { "unwedge.yaml": configOf(target) } });
  const daemon = await box.serve();
  await box.ended(await box.add("false", { id: "first" }));
  await until(() => target.heard.length === 1);
  answer = () => null;
  await box.add("false", { id: "second" });
  await until(() => target.heard.length === 2);
  // Any later commit has the first notice's delivery in it.
  await box.ended(await box.add("true"));
  await daemon.crash();
  answer = () => 200;
  await box.serve();
  await until(() => target.heard.length === 3);
  expect(target.heard.map(({ taskId }) => taskId)).toEqual(["first", "second", "second"]);
  expect(target.heard[2].id).toBe(target.heard[1].id);
});
