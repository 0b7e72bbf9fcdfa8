import type { ProcessInfo, ProcessTable } from "./process-table.ts";

/** An agent may start a call's process before it prints the call. */
const OWN_GROUP_LEAD_MS = 1000;
/** In the agent's own group only the start time tells a tool from an MCP server, so less is allowed. */
const SHARED_GROUP_LEAD_MS = 250;

/**
 * The processes that an agent started for a tool call that opened at `openedAt`, in epoch milliseconds. `members` are
 * all of the run's. The agent, its MCP servers and what earlier calls left running are not among the result.
 *
 * Agents start each shell call in a new process group, so the call's processes are the new groups with all below
 * them. For an agent that does not, they are its new children with all below them.
 */
export function processesOfCall<Info extends ProcessInfo>(
  members: Info[],
  agent: { pid: number; group: number },
  openedAt: number,
  table: Pick<ProcessTable, "startedAt">,
): Info[] {
  const byPid = new Map(members.map((info) => [info.pid, info]));
  /** Those of `candidates` whose topmost ancestor among them passes `counts`. */
  const subtrees = (candidates: Info[], counts: (root: Info) => boolean) => {
    const unvisited = new Set(candidates);
    // An orphan belongs with the leader of its group.
    const above = (info: Info) => byPid.get(info.ppid) ?? (info.group === info.pid ? undefined : byPid.get(info.group));
    const below = new Map<Info | undefined, Info[]>();
    for (const info of candidates) below.get(above(info))?.push(info) ?? below.set(above(info), [info]);
    const found = new Set(candidates.filter((info) => !unvisited.has(above(info) as Info) && counts(info)));
    for (const info of found) for (const child of below.get(info) ?? []) found.add(child);
    return [...found];
  };
  const others = members.filter(({ pid }) => pid !== agent.pid);
  const inOwnGroups = subtrees(
    others.filter(({ group }) => group !== agent.group),
    (root) => table.startedAt(root) >= openedAt - OWN_GROUP_LEAD_MS,
  );
  if (inOwnGroups.length > 0) return inOwnGroups;
  return subtrees(
    others,
    (root) => root.ppid === agent.pid && table.startedAt(root) >= openedAt - SHARED_GROUP_LEAD_MS,
  );
}
