// Each fixture was written by a release, whose daemon was killed with one run live and one task queued. It must never be
// made anew.

import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, sandbox } from "../support/index.js";

test.each([1, 2])("a state folder of format %i opens whole, and its work goes on", async (format) => {
  const fixture = join(ROOT, `test/fixtures/state-${format}`);
  const box = sandbox({ files: { "unwedge.yaml": "retention: { maxAge: off }" } });
  cpSync(join(fixture, "state"), box.state, { recursive: true });
  const expected = JSON.parse(readFileSync(join(fixture, "expected.json"), "utf8"));
  await box.serve();

  for (const task of expected.tasks) expect(await box.api(`/tasks/${task.id}`)).toMatchObject(task);
  expect((await box.events()).slice(0, expected.events.length)).toEqual(expected.events);
  expect((await box.api("/report")).loop).toMatchObject(expected.loop);
  expect((await box.cli(["logs", "agent"])).stdout).toBe("▸ Bash: ls\n  ✓ a.txt\nDone.");
  expect((await box.cli(["explain", "wedged"])).stdout).toMatch(/noProgress of 300ms.*sleep 600/s);
  expect(await box.json(["replay", "agent"])).toMatchObject({ outcome: "succeeded", usage: { costUsd: 0.25 } });

  expect((await box.ended("live")).reason).toBe("lost");
  expect((await box.ended("queued")).status).toBe("succeeded");
  expect((await box.cli(["logs", "queued"])).stdout).toBe("a prompt, and its variable");
});
