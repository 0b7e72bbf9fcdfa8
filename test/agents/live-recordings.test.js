import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lineParser } from "../../src/agents/parser.ts";
import { Transcript } from "../../src/agents/transcript.ts";
import { NO_USAGE } from "../../src/contract/usage.ts";
import { isLiveRecording, parseRecording, recogniseAgent } from "../../src/inspect/recording.ts";
import { replay } from "../../src/inspect/replay.ts";
import { presentRun } from "../../src/machines/worker/present.ts";
import { resolveProfile } from "../../src/settings/resolve.ts";
import { RECORDINGS } from "../support/index.js";

const read = (name) => readFileSync(join(RECORDINGS, name), "utf8");
const load = (name) => parseRecording(read(`two-way/${name}`), name);
const agentOf = (name) => name.split(/[-/]/)[0];

async function replayed(name, budgets = {}, recording = load(name)) {
  const profile = resolveProfile({ agent: agentOf(name), budgets }, { config: {}, serve: {} });
  const dialect = { like: profile.name, live: true };
  const spec = { ...profile, dialect, id: name, agent: profile.name, model: null, prices: {}, sessionUsage: NO_USAGE };
  return replay(recording, spec, 0);
}

// The verdicts are model-labelled. In most of those that fail, stdin was closed during a turn.
test.each(Object.entries(JSON.parse(read("two-way/expected.json"))))("%s gets its verdict", async (name, expected) => {
  const run = presentRun(await replayed(name), { now: 0, epoch: 0 });
  expect(run).toMatchObject({ ...expected, outcome: expected.reason ? "failed" : "succeeded" });
  expect(recogniseAgent(load(name))).toBe(/^(gemini|opencode)/.test(name) ? "acp" : agentOf(name));
  expect(isLiveRecording(load(name), agentOf(name))).toBe(true);
});

test("no one-shot recording is taken for a live one", () => {
  const { recordings } = JSON.parse(read("expected.json"));
  expect(
    Object.keys(recordings).filter((name) => isLiveRecording(parseRecording(read(name), name), agentOf(name))),
  ).toEqual([]);
});

test.each(["claude", "codex", "pi", "gemini", "opencode"])("an unanswered request of %s is blocked", async (agent) => {
  const { end } = await replayed(`${agent}/permission-unanswered.jsonl`, { blocked: "1m" });
  expect(end).toMatchObject({ outcome: "killed", reason: "blocked" });
});

test("a request that the output shows no answer to is not blocked once the agent has gone on", async () => {
  const { lines, end } = load("gemini/permission-allow.jsonl");
  const { end: ending } = await replayed("gemini", { blocked: "100ms" }, { lines, end });
  expect(ending.outcome).toBe("succeeded");
});

test("the transcript leaves out a resumed session's history, and shows a call once it is known", () => {
  const shown = (name) => {
    const parse = lineParser({ like: "acp" });
    return new Transcript().write(load(name).lines.flatMap(({ line, stream }) => parse(line, stream)));
  };
  expect(shown("opencode/resume.jsonl")).toBe("Done.\n");
  expect(shown("opencode/permission-allow.jsonl").match(/^▸.*/gm)).toEqual([
    "▸ execute: touch f.txt && echo hi >> f.txt",
  ]);
});
