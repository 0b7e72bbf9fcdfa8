// All of the merge queue's decisions, as one function of what it holds.
//
// A green candidate lands its whole prefix. A red one blames its last entry only if all ahead of that is green, and until
// then shorter prefixes are checked. So speculation, batching and bisection are one rule, with more or fewer free slots.

import type { Build, Entry, Exit, Order, Queue } from "./model.ts";

/** An entry with a candidate that is on top of all the entries ahead of it. */
export type Built<AnyEntry extends Entry = Entry> = AnyEntry & { build: Extract<Build, { result: "built" }> };

export interface Steps<AnyEntry extends Entry> {
  orders: { entry: AnyEntry; order: Order }[];
  /** The entries that can land now, together. */
  toLand: Built<AnyEntry>[];
  toBuild: { entry: AnyEntry; parent: string } | null;
}

export function reconcile<AnyEntry extends Entry>(queue: Queue<AnyEntry>): Steps<AnyEntry> {
  const { head, entries, landing } = queue;
  if (head === null) return { orders: [], toLand: [], toBuild: null };
  const { line, toBuild } = lineOf(queue);
  const passed = greenLength(line[0]?.landsAlone ? line.slice(0, 1) : line);
  const green = line.slice(0, Math.max(passed, line.findLastIndex(({ id }) => landing.includes(id)) + 1));
  const rest = line.slice(green.length);

  const exitOf = ({ id, build, isWithdrawn }: Entry): Exit | null => {
    // Only a build shows whether a crash came just after the entry had landed.
    if (!build || landing.includes(id)) return null;
    if (isWithdrawn) return { why: "withdrawn" };
    // A conflict with an entry that is still ahead may go away with that entry.
    if (build.result === "conflict") return build.parent === head ? { why: "conflict", detail: build.detail } : null;
    return line[0]?.id === id && resultOf(line[0]) === false ? { why: "red", tree: build.tree } : null;
  };
  for (const entry of entries) {
    const exit = exitOf(entry);
    if (exit) return { orders: [{ entry, order: { type: "queue.exit", exit } }], toLand: [], toBuild: null };
  }

  // Nothing lands past a red entry, so all that is behind it will be built again.
  const red = rest.findIndex((entry) => resultOf(entry) === false);
  const open = red < 0 ? rest : rest.slice(0, red + 1);
  const unbuilt = toBuild && red < 0 ? entries.slice(entries.indexOf(toBuild.entry)) : [];
  const isWanted = (entry: AnyEntry) =>
    unbuilt.includes(entry) ||
    [...green, ...open].some(({ id, build }) => id === entry.id && build.tree === entry.checking?.tree);
  // A check that has to run alone holds something, such as a lock, which it might not give up if it were stopped.
  const mayStop = ({ checking, slots }: Entry) => checking?.isStopping === false && slots > 1 && !queue.oneCheckAtATime;
  const stale = entries.filter((entry) => mayStop(entry) && !isWanted(entry));
  const next = unbuilt.length === 0 ? nextToCheck(open) : undefined;
  const running = entries.filter(({ checking }) => checking).length;
  const orders: Steps<AnyEntry>["orders"] = stale.map((entry) => ({ entry, order: { type: "queue.stopCheck" } }));
  if (next && running < (queue.oneCheckAtATime ? 1 : next.slots)) {
    const { parent, commit, tree } = next.build;
    orders.push({ entry: next, order: { type: "queue.check", candidate: { parent, commit, tree } } });
  }
  const leaving = entries.find(({ isWithdrawn, build }) => isWithdrawn && !build);
  const toLeave = leaving ? { entry: leaving, parent: head } : null;
  return { orders, toLand: green, toBuild: red < 0 ? toBuild : toLeave };
}

/** The queue once an order has been given. */
export function afterOrder<AnyEntry extends Entry>(entries: AnyEntry[], id: string, order: Order): AnyEntry[] {
  if (order.type === "queue.exit") return entries.filter((entry) => entry.id !== id);
  return withEntry(entries, id, ({ checking }) => ({
    checking:
      order.type === "queue.check"
        ? { tree: order.candidate.tree, isStopping: false }
        : checking && { ...checking, isStopping: true },
  }));
}

export function withEntry<AnyEntry extends Entry>(
  entries: AnyEntry[],
  id: string,
  change: (entry: Entry) => Partial<Entry>,
): AnyEntry[] {
  return entries.map((entry) => (entry.id === id ? { ...entry, ...change(entry) } : entry));
}

/** The entries whose candidates are up to date, and the first whose is not. One that conflicts is passed over. */
export function lineOf<AnyEntry extends Entry>({ head, entries }: Queue<AnyEntry>) {
  const line: Built<AnyEntry>[] = [];
  for (const entry of entries) {
    const parent = line.at(-1)?.build.commit ?? head;
    if (parent === null) break;
    if (entry.build?.parent !== parent) return { line, toBuild: { entry, parent } };
    if (entry.build.result === "built") line.push(entry as Built<AnyEntry>);
  }
  return { line, toBuild: null };
}

/** Whether its candidate has passed its check. Undefined if that is not known. */
export function resultOf({ check, build, results }: Built): boolean | undefined {
  return check === null || (results[build.tree] ?? (build.wasChecked || undefined));
}

/** The longest prefix in which each entry's check has passed with that entry in the tree. */
function greenLength(line: Built[]): number {
  const owed = new Set<string | null>();
  let length = 0;
  for (const [at, entry] of line.entries()) {
    const passed = resultOf(entry);
    if (passed === false) break;
    if (passed) owed.delete(entry.check);
    else owed.add(entry.check);
    if (owed.size === 0) length = at + 1;
  }
  return length;
}

/** The longest prefix that no check covers yet. If all are covered, the middle of the longest stretch that is not known. */
function nextToCheck<AnyEntry extends Built>(open: AnyEntry[]): AnyEntry | undefined {
  const isUntried = (entry: Built) => resultOf(entry) === undefined && entry.checking === null;
  const isLastOfItsCheck = (entry: Built) => open.findLast(({ check }) => check === entry.check) === entry;
  const uncovered = open.find((entry) => isUntried(entry) && isLastOfItsCheck(entry));
  if (uncovered) return uncovered;
  let [longest, stretch]: [AnyEntry[], AnyEntry[]] = [[], []];
  for (const entry of open) {
    stretch = isUntried(entry) ? [...stretch, entry] : [];
    if (stretch.length > longest.length) longest = stretch;
  }
  return longest[Math.floor((longest.length - 1) / 2)];
}
