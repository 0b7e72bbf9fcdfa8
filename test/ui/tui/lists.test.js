import { expect, test } from "vitest";
import { NO_USAGE } from "../../../src/contract/usage.ts";
import { layOut } from "../../../src/ui/tui/layout.ts";
import { listsOf } from "../../../src/ui/tui/lists.ts";

const NOW = Date.parse("2030-01-01T00:00:00Z");

test("every host is listed with the age of its report, and a silent host's workers read as unknown", () => {
  const [hosts, workers] = listsOf(
    stateOf(
      { name: "here", state: "up", ageMs: 0, workers: [worker("a", "here")] },
      { name: "near", state: "up", ageMs: 1500, workers: [worker("b", "near")] },
      { name: "gone", state: "unknown", ageMs: 90_000, workers: [worker("b", "gone")] },
    ),
    NOW,
    false,
  );
  expect(textOf(hosts)).toEqual([
    "here | up | 0ms ago | 1/4 | command",
    "near | up | 1.5s ago | 1/4 | command",
    "gone | unknown | 1m30s ago | ?/4 | command",
  ]);
  expect(textOf(workers)).toEqual([
    "a | progressing | here | tool | ████░ tool 1m | -",
    "b | progressing | near | tool | ████░ tool 1m | -",
    "b | unknown | gone | - | task moved to near | -",
  ]);
  expect(workers.items.map((item) => item.actions().map(({ label }) => label))).toEqual([["Kill"], ["Kill"], []]);
  expect(new Set(workers.items.map(({ key }) => key)).size).toBe(3);
});

test("with 200 workers, the lists fit any height, and the selected row is among those shown", () => {
  const workers = Array.from({ length: 200 }, (_, n) => worker(`t${n}`, "here"));
  const lists = listsOf(stateOf({ name: "here", workers }), NOW, false);
  for (const height of [5, 8, 22, 60, 400]) {
    for (const selected of lists[0].items) {
      const { windows, outputHeight } = layOut(lists, selected, height);
      const [{ list, from, count }] = windows;
      expect(list.items.slice(from, from + count).includes(selected)).toBe(true);
      expect(windows.reduce((used, { count }) => used + 1 + (count && count + 1), outputHeight)).toBe(height);
    }
  }
});

function worker(taskId, host) {
  const deadline = { budget: "tool", at: new Date(NOW + 60_000).toISOString(), limitMs: 300_000 };
  const doing = { role: "task", state: "progressing", activity: "tool", title: "work" };
  return { id: `${taskId}-${host}`, taskId, host, ...doing, deadline, usage: NO_USAGE };
}

function stateOf(...hosts) {
  const status = { host: hosts[0].name, workers: hosts[0].workers, queue: { pending: 0, done: 0 }, lastLoop: null };
  return {
    status,
    tasks: [],
    queued: [],
    upcoming: [],
    hosts: hosts.map((host) => ({ concurrency: 4, agents: ["command"], ...host })),
  };
}

function textOf({ items }) {
  return items.map(({ cells }) =>
    cells()
      .map(({ text }) => text)
      .join(" | "),
  );
}
