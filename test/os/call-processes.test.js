import { expect, test } from "vitest";
import { processesOfCall } from "../../src/os/call-processes.ts";

const AGENT = { pid: 10, group: 9 };
const OPENED_AT = 60_000;

/** Each row is a pid, its parent, its group and its start time. */
function ofCall(...rows) {
  const members = [[10, 9, 9, 0], ...rows].map(([pid, ppid, group, at]) => ({ pid, ppid, group, at }));
  return processesOfCall(members, AGENT, OPENED_AT, { startedAt: ({ at }) => at }).map(({ pid }) => pid);
}

test("a call's processes are its new group, with its orphans and all below", () => {
  const [mcp, earlierServer, itsNewChild] = [
    [11, 10, 9, 59_900],
    [12, 10, 12, 30_000],
    [13, 12, 13, 61_000],
  ];
  const call = [
    [20, 10, 20, 59_500],
    [21, 20, 21, 60_100],
    [22, 1, 20, 60_200],
  ];
  expect(ofCall(mcp, earlierServer, itsNewChild, ...call)).toEqual([20, 21, 22]);
});

test("without a new group, they are the agent's new children, and never an MCP server's", () => {
  const mcp = [
    [11, 10, 9, 59_000],
    [12, 11, 9, 61_000],
  ];
  expect(ofCall(...mcp)).toEqual([]);
  expect(ofCall(...mcp, [20, 10, 9, 60_010], [21, 20, 9, 60_020])).toEqual([20, 21]);
});
