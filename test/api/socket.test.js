// The real server and client, around a journal and a status that the test controls.

import { once } from "node:events";
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { Access } from "../../src/api/access.ts";
import { serveApi } from "../../src/api/server.ts";
import { StatusPush } from "../../src/api/status-push.ts";
import { connect, Refusal, Unreachable } from "../../src/client/index.ts";
import { watch } from "../../src/client/live.ts";
import { nodeTransport } from "../../src/client/node-transport.ts";
import { until } from "../support/index.js";

const token = "secret";
const STATUS = { now: "2030-01-01T00:00:00Z", uptimeMs: 0, lastLoop: null, workers: [], degraded: [], queue: {} };

function backendOf(handlers) {
  const rows = [];
  const listeners = new Set();
  const backend = {
    current: STATUS,
    callers: 0,
    handlers: { status: () => backend.current, ...handlers },
    status: () => backend.current,
    caughtUp: async () => {},
    keepAlive() {
      backend.callers++;
      return () => backend.callers--;
    },
    journal: {
      append(entry) {
        const row = { seq: rows.length + 1, ...entry };
        rows.push(row);
        for (const listener of listeners) listener(row, JSON.stringify(row));
      },
      read: ({ after, limit }) => rows.slice(after, after + limit),
      lastSeq: () => rows.length,
      subscribe: (listener) => listeners.add(listener),
    },
  };
  return backend;
}

async function serve(backend, ports = [0]) {
  const api = await serveApi(backend, {
    address: "127.0.0.1",
    ports,
    access: new Access({ owner: token, reader: "reader" }, []),
    onFault() {},
  });
  onTestFinished(() => void api.close());
  return { ...api, url: `http://127.0.0.1:${api.port}` };
}

test("the status is pushed when it changes, ten times a second at the most, and is not read for nobody", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const at = (ms, activity) => ({
    ...STATUS,
    now: ms,
    uptimeMs: ms,
    lastLoop: { elapsedMs: ms },
    workers: [{ activity, deadline: { budget: "tool", at: ms % 2 } }],
  });
  let current;
  const status = vi.fn(() => current);
  const push = new StatusPush({ status, journal: { lastSeq: () => 7 } });
  const [quick, slow] = [0, 1].map((bufferedAmount) => ({ bufferedAmount, send: vi.fn() }));
  const passSecond = async (activityAt) => {
    for (let ms = 0; ms < 1000; ms += 7) {
      current = at(ms, activityAt(ms));
      await vi.advanceTimersByTimeAsync(7);
    }
  };
  for (const socket of [quick, slow]) push.add(socket, at(0, "tool"));
  await passSecond(() => "tool");
  expect(quick.send).not.toHaveBeenCalled();
  await passSecond((ms) => ms);
  expect([quick.send.mock.calls.length, slow.send.mock.calls.length]).toEqual([10, 0]);

  slow.bufferedAmount = 0;
  await vi.advanceTimersByTimeAsync(1000);
  expect(slow.send.mock.calls.map(([text]) => JSON.parse(text))).toEqual([{ type: "status", seq: 7, status: current }]);
  for (const socket of [quick, slow]) push.remove(socket);
  await vi.advanceTimersByTimeAsync(100);
  status.mockClear();
  await vi.advanceTimersByTimeAsync(1000);
  expect(status).not.toHaveBeenCalled();
});

test("only a socket that asks for the status is sent it", async () => {
  const backend = backendOf();
  const { url } = await serve(backend);
  const [plain, asking] = await Promise.all(
    ["", "?status=1"].map(async (query) => {
      const socket = new WebSocket(`${url}/ws${query}`, { headers: { authorization: `Bearer ${token}` } });
      const types = [];
      await once(
        socket.on("message", (data) => types.push(JSON.parse(data).type)),
        "message",
      );
      return types;
    }),
  );
  backend.current = { ...STATUS, intake: "paused" };
  await until(() => asking.length > 1);
  backend.journal.append({ event: "warning" });
  await until(() => plain.includes("event") && asking.includes("event"));
  expect([plain.join(), asking.join()]).toEqual(["snapshot,event", "snapshot,status,event"]);
});

test("events come once each and in order, across a restart and past a reader that is too slow", async () => {
  const backend = backendOf();
  const first = await serve(backend);
  const client = await connect({ url: first.url, token });
  const append = (detail) => backend.journal.append({ event: "warning", detail });
  append("before");
  append("wanted");
  const seqs = [];
  for await (const { seq, detail } of client.events({ after: 1 })) {
    seqs.push(seq);
    if (detail === "last") break;
    if (seq === 2) {
      await first.close();
      append("while down");
      await serve(backend, [first.port]);
    }
    if (seq !== 3) continue;
    // A client that kept on reading would never be dropped, and would hold all of this in memory.
    let dropped = false;
    const close = vi.spyOn(WebSocket.prototype, "close");
    onTestFinished(() => close.mockRestore());
    for (let count = 0; count < 20_000 && !dropped; count++) {
      append("x".repeat(4000));
      await new Promise(setImmediate);
      dropped = close.mock.calls.some(([code]) => code === 1013);
    }
    expect(dropped).toBe(true);
    append("last");
  }
  expect(seqs).toEqual(Array.from({ length: backend.journal.lastSeq() - 1 }, (_, index) => index + 2));
  await until(() => backend.callers === 0, "the socket to close");
});

test("a method sends its parameters, query and body, and a failure says which kind it is", async () => {
  const echo = ({ params, query, body }) => ({ params, query, body });
  const api = await serve(backendOf({ task: echo, retry: echo }));
  const client = await connect({ url: `${api.url}/`, token });
  const { signal } = new AbortController();
  expect(await client.task("a/b %?", { after: 3, signal })).toEqual({ params: { id: "a/b %?" }, query: { after: 3 } });
  expect(await client.retry("t", { env: { A: "1" }, signal })).toEqual({
    params: { id: "t" },
    body: { env: { A: "1" } },
  });
  await expect(client.retry("t", { enw: {} })).rejects.toMatchObject({ status: 400, field: "enw" });
  await expect(client.events({ after: -1 }).next()).rejects.toMatchObject({ status: 400, field: "after" });
  await expect(client.status({ signal: AbortSignal.abort() })).rejects.toMatchObject({ name: "AbortError" });
  await expect(connect({ url: api.url, token: "wrong" })).rejects.toBeInstanceOf(Refusal);
  await api.close();
  await expect(client.status()).rejects.toBeInstanceOf(Unreachable);
});

test("a view fetches tasks only after a row that changes one", async () => {
  const tasks = vi.fn(() => ({ tasks: [], next: null }));
  const backend = backendOf({ tasks, hosts: () => ({ hosts: [{}] }) });
  const { url } = await serve(backend);
  const leaving = new AbortController();
  onTestFinished(() => leaving.abort());
  let state;
  const transport = nodeTransport(
    async () => ({ url, token }),
    () => new Unreachable("gone"),
  );
  void watch(transport, (next) => (state = next), leaving.signal);
  await until(() => state?.connected);
  backend.journal.append({ event: "watchdog-health" });
  backend.current = { ...STATUS, intake: "paused" };
  await until(() => state.status.intake === "paused" && state.lastSeq["watchdog-health"]);
  expect(tasks).toHaveBeenCalledTimes(1);
  tasks.mockReturnValue({ tasks: [{ id: "new" }], next: null });
  backend.journal.append({ event: "task" });
  await until(() => state.tasks.length > 0);
});
