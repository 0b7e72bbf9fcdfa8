import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { NO_USAGE } from "../../src/contract/usage.ts";
import { parseRecording, recogniseAgent } from "../../src/inspect/recording.ts";
import { replay } from "../../src/inspect/replay.ts";
import { presentRun } from "../../src/machines/worker/present.ts";
import { resolveProfile } from "../../src/settings/resolve.ts";
import { RECORDINGS } from "../support/index.js";

const { budgets, recordings } = JSON.parse(readFileSync(join(RECORDINGS, "expected.json"), "utf8"));

const load = (name) => parseRecording(readFileSync(join(RECORDINGS, name), "utf8"), name);
const agentOf = (name) => name.split(/[-/]/)[0];

async function verdict(name, more = {}) {
  const profile = resolveProfile({ agent: agentOf(name), budgets }, { config: {}, serve: {} });
  const spec = { ...profile, id: name, agent: profile.name, model: null, prices: {}, sessionUsage: NO_USAGE, ...more };
  return presentRun(await replay(load(name), spec, 0), { now: 0, epoch: 0 });
}

test.each(Object.entries(recordings))("%s gets its verdict", async (name, { succeeded, reasons, usage = {} }) => {
  const run = await verdict(name);
  expect(run.outcome === "succeeded").toBe(succeeded === true);
  expect(reasons ?? [null]).toContain(run.reason);
  expect(run.usage).toMatchObject(usage);
});

const HARD = JSON.parse(readFileSync(join(RECORDINGS, "hard/expected.json"), "utf8"));

// These have sub-agents, servers, compaction and sleeps, and carry their own budgets.
test.each(Object.entries(HARD))("%s gets its verdict", async (name, expected) => {
  const { aliveAtCutOff, succeeded, reasons = [null], usage = {}, warns = false } = expected;
  const recording = load(`hard/${name}`);
  const spec = { ...recording.end.settings, id: name, agent: recording.end.agent, model: null, prices: {} };
  const facts = await replay(recording, spec, 0);
  if (aliveAtCutOff) return expect(facts.kill.ms).toBeGreaterThan(recording.end.t);
  const run = presentRun(facts, { now: 0, epoch: 0 });
  expect(run.outcome === "succeeded").toBe(succeeded);
  expect(reasons).toContain(run.reason);
  expect(run.usage).toMatchObject(usage);
  expect(run.warnings.length > 0).toBe(warns);
  if (succeeded) expect(facts.progress.text).toMatch(/^(All d|D)one\.$/);
});

test("an agent is recognised from its output", () => {
  const opened = Object.keys(recordings).filter((name) => !name.includes("unknown-id"));
  expect(opened.filter((name) => recogniseAgent(load(name)) !== agentOf(name))).toEqual([]);
});

test.each(["claude", "gemini"])("%s succeeds with a warning when its call is denied", async (agent) => {
  const run = await verdict(`${agent}/default-permissions.jsonl`);
  expect(run).toMatchObject({ outcome: "succeeded", warnings: [expect.stringMatching(/^Denied.*(Bash|shell)/)] });
});

test("a resumed run counts only its own share of the session's totals", async () => {
  expect((await verdict("claude/resume.jsonl")).usage).toMatchObject({
    inputTokens: 150,
    costUsd: expect.closeTo(0.000429, 9),
  });
  const { usage: sessionUsage } = await verdict("codex/resume-first.jsonl");
  expect((await verdict("codex/resume.jsonl", { sessionUsage })).usage).toEqual(sessionUsage);
});

test("two results of one run are counted once each", async () => {
  const { usage } = await verdict("claude/tool-background.jsonl");
  expect(usage).toEqual({ inputTokens: 450, outputTokens: 60, cachedTokens: 120, costUsd: 0.001287 });
});

test("a cost that is not reported comes from configured prices, or else list prices, or is null", async () => {
  expect((await verdict("codex/ok.jsonl")).usage.costUsd).toBeNull();
  expect((await verdict("codex/ok.jsonl", { model: "unheard-of" })).usage.costUsd).toBeNull();
  expect((await verdict("gemini/ok.jsonl")).usage.costUsd).toBeCloseTo((125 + 5 + 200) / 1e6, 9);
  const prices = { "gemini-2.5-pro": { input: 1, output: 10, cached: 0.5 } };
  expect((await verdict("gemini/ok.jsonl", { prices })).usage.costUsd).toBeCloseTo((100 + 20 + 200) / 1e6, 9);
});

test("heartbeats of a stuck tool are no progress, and the kill names its command", async () => {
  const budgets = { ...resolveProfile({ agent: "claude" }, { config: {}, serve: {} }).budgets, tool: 100_000 };
  const run = await verdict("claude/long-tool-silent.jsonl", { budgets });
  expect(run).toMatchObject({ reason: "tool", detail: expect.stringContaining("tail -f") });
});
