// The real merge queue, over a simulated repository in which a commit is the list of the changes that it holds.

import fc from "fast-check";
import { expect, test } from "vitest";
import { createActor, fromPromise } from "xstate";
import { mergeQueueMachine } from "../../src/machines/merge-queue/machine.ts";
import { slotsMachine } from "../../src/machines/slots.ts";

const RUNS = { seed: 20_270_102, numRuns: Number(process.env.QUEUES ?? 300) };

const changesIn = (commit) => commit.split("+");
const settle = () => new Promise((resolve) => setImmediate(resolve));

/** An actor's address that only collects what it is sent. */
const inbox = (receive) => ({ send: receive, _send: receive, getSnapshot: () => ({ status: "active" }) });

/** `works` says, by id, whether each is red, red together with another, in conflict with another, or refused. */
class Repository {
  target = "start";
  exits = new Map();
  checks = 0;
  mostChecks = 0;
  /** What may happen next, in any order: a git step answers, or a check ends. */
  pending = [];
  #entries = new Map();

  constructor(works, slots) {
    Object.assign(this, { works, slots, passed: new Set() });
    this.restart();
  }

  isGreen(commit) {
    const changes = changesIn(commit);
    return changes.every((id) => !this.works[id]?.red && !changes.includes(this.works[id]?.redWith));
  }

  join(id) {
    this.#entries.set(id, { id, joinedAt: this.#entries.size, results: {}, checking: null });
    this.#send(id);
  }

  /** The queue is lost with its git step. Checks go on, and each task joins again with what it has stored. */
  restart() {
    this.queue?.stop();
    this.pending = this.pending.filter(({ isCheck }) => isCheck);
    const step = (work) =>
      fromPromise(({ input }) => {
        const news = work(input);
        return new Promise((resolve, reject) =>
          this.pending.push({ happen: () => (news instanceof Error ? reject : resolve)(news) }),
        );
      });
    const actors = {
      look: step(() => ({ head: this.target })),
      build: step(({ entry, parent }) => this.#build(entry.id, parent)),
      land: step((entries) => this.#land(entries)),
    };
    this.queue = createActor(mergeQueueMachine.provide({ actors }), { input: { oneCheckAtATime: false } }).start();
    for (const id of this.#entries.keys()) if (!this.exits.has(id)) this.#send(id);
  }

  #send(id) {
    const stored = this.#entries.get(id);
    const actor = inbox((order) => this.#obey(stored, order));
    const entry = { ...stored, actor, check: "check", slots: this.slots, build: null, isWithdrawn: false };
    this.queue.send({ type: "queue.join", taskId: id, entry });
  }

  #obey(stored, { type, candidate, exit }) {
    if (type === "queue.exit") {
      expect(this.exits.has(stored.id), "it left twice").toBe(false);
      this.exits.set(stored.id, { ...exit, target: this.target });
    }
    if (type !== "queue.check") {
      stored.checking &&= { ...stored.checking, isStopping: true };
      return;
    }
    stored.checking = { tree: candidate.tree, isStopping: false };
    this.checks++;
    const running = [...this.#entries.values()].filter(({ id, checking }) => checking && !this.exits.has(id));
    this.mostChecks = Math.max(this.mostChecks, running.length);
    const happen = () => {
      const passed = this.isGreen(candidate.tree);
      if (!stored.checking.isStopping) stored.results = { ...stored.results, [candidate.tree]: passed };
      if (!stored.checking.isStopping && passed) this.passed.add(candidate.tree);
      stored.checking = null;
      this.queue.send({ type: "queue.checked", taskId: stored.id, results: stored.results });
    };
    this.pending.push({ isCheck: true, happen });
  }

  #build(id, parent) {
    if (changesIn(this.target).includes(id)) return { exits: { [id]: { why: "landed", commit: id } } };
    if (changesIn(parent).includes(this.works[id].conflictsWith))
      return { builds: { [id]: { result: "conflict", parent, detail: "" } } };
    const commit = `${parent}+${id}`;
    return { builds: { [id]: { result: "built", parent, commit, tree: commit, own: id, wasChecked: false } } };
  }

  #land(entries) {
    if (entries[0].build.parent !== this.target) return { head: null };
    if (entries.some(({ id }) => this.works[id].refused)) return new Error("the remote refuses it");
    this.target = entries.at(-1).build.commit;
    if (!this.passed.has(this.target)) this.unchecked = this.target;
    return {
      head: this.target,
      exits: Object.fromEntries(entries.map(({ id }) => [id, { why: "landed", commit: id }])),
    };
  }

  /** Lets all that is pending happen, oldest first, and checks only once git is idle. */
  async finish() {
    for (await settle(); this.pending.length > 0; await settle()) {
      const at = Math.max(
        0,
        this.pending.findIndex(({ isCheck }) => !isCheck),
      );
      this.pending.splice(at, 1)[0].happen();
    }
  }
}

const IDS = [..."abcdefgh"];
const other = fc.constantFrom(...IDS);
const work = fc.oneof(
  { weight: 5, arbitrary: fc.constant({}) },
  fc.constantFrom({ red: true }, { refused: true }),
  fc.record({ redWith: other }),
  fc.record({ conflictsWith: other }),
);
const happening = fc.oneof(
  { weight: 12, arbitrary: fc.nat(9) },
  { weight: 4, arbitrary: fc.constant("join") },
  fc.constantFrom("user commits", "crash"),
);

test("through any failures, conflicts, commits and crashes, the target stays green and every entry ends", async () => {
  const seen = new Set();
  const night = async (list, slots, happenings) => {
    const works = Object.fromEntries(list.map((one, at) => [IDS[at], one]));
    const repo = new Repository(works, slots);
    const waiting = Object.keys(works);
    for (const [at, what] of happenings.entries()) {
      if (what === "join" && waiting.length > 0) repo.join(waiting.shift());
      else if (what === "user commits") repo.target += `+user${at}`;
      else if (what === "crash") repo.restart();
      else if (typeof what === "number") repo.pending.splice(what % repo.pending.length, 1)[0]?.happen();
      await settle();
    }
    for (const id of waiting) repo.join(id);
    await repo.finish();

    const landed = changesIn(repo.target).filter((id) => works[id]);
    expect([repo.unchecked, repo.isGreen(repo.target), repo.queue.getSnapshot().value]).toEqual([
      undefined,
      true,
      "empty",
    ]);
    expect(repo.mostChecks).toBeLessThanOrEqual(slots);
    expect([...repo.exits.keys()].sort()).toEqual(Object.keys(works));
    expect(landed.toSorted()).toEqual(Object.keys(works).filter((id) => repo.exits.get(id).why === "landed"));
    for (const [id, { why, target }] of repo.exits) {
      seen.add(why);
      if (why === "red") expect(repo.isGreen(`${target}+${id}`), `${id} is blamed for another`).toBe(false);
      if (why === "failed") expect(works[id].refused, `${id} is refused for another`).toBe(true);
      if (why === "conflict") expect(changesIn(target)).toContain(works[id].conflictsWith);
    }
  };
  const works = fc.array(work, { minLength: 1, maxLength: IDS.length, size: "max" });
  const happenings = fc.array(happening, { maxLength: 60, size: "max" });
  await fc.assert(fc.asyncProperty(works, fc.integer({ min: 1, max: 4 }), happenings, night), RUNS);
  expect([...seen].sort()).toEqual(["conflict", "failed", "landed", "red"]);
});

test.each([
  ["all green", {}, 1],
  ["one red", { c: { red: true } }, 5],
])("with one slot, eight entries are checked as a batch: %s", async (_, faults, checks) => {
  const repo = new Repository({ ...Object.fromEntries(IDS.map((id) => [id, {}])), ...faults }, 1);
  for (const id of IDS) repo.join(id);
  await repo.finish();
  expect(changesIn(repo.target).slice(1)).toEqual(IDS.filter((id) => !faults[id]));
  expect(repo.checks).toBeLessThanOrEqual(checks);
});

test("checks start in turn, up to their limit, and one that runs alone keeps the others out", () => {
  const granted = [];
  const slots = createActor(slotsMachine, { input: { oneAtATime: false } }).start();
  const [a, b, c, d] = [..."abcd"].map((name) => inbox(() => granted.push(name)));
  const after = (event) => {
    slots.send(event);
    return granted.join("");
  };
  expect([2, 2, 1, 2].map((most, at) => after({ type: "acquire", by: [a, b, c, d][at], slots: most }))).toEqual([
    "a",
    "ab",
    "ab",
    "ab",
  ]);
  expect([a, b, c].map((by) => after({ type: "release", by }))).toEqual(["ab", "abc", "abcd"]);
});
