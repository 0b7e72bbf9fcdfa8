// Reads the daemon's WebSocket as an async iterator, across lost connections.

import pTimeout from "p-timeout";
import type { SocketMessage } from "../contract/row.ts";
import { pause, RECONNECT_MS } from "./retry.ts";
import { type Transport, Unreachable } from "./transport.ts";

/** A frozen daemon closes nothing, so a quiet socket is pinged. These count the waits in a row that brought nothing. */
const WAIT_MS = 1000;
const WAITS_UNTIL_DISCONNECTED = 3;
const WAITS_UNTIL_RECONNECT = 15;

/** With this many messages unread, reading pauses. If the daemon then drops us, we resume from the last row read. */
const MAX_UNREAD = 256;

/** `disconnected` says that the daemon is gone or silent. Any other message says that it is there. */
export type Update = SocketMessage | { type: "disconnected" };

interface SubscribeOptions {
  /** The `seq` of the last row that the caller has. Without it, rows start from now. */
  after?: number;
  /** Whether to be sent each change of the status too. */
  status?: boolean;
  signal?: AbortSignal;
}

/** Yields the socket's messages until `signal` aborts. No row is missed or repeated. Only a `Refusal` is thrown. */
export async function* subscribe(
  transport: Transport,
  { after, status, signal }: SubscribeOptions,
): AsyncGenerator<Update, void> {
  while (!signal?.aborted) {
    const query = new URLSearchParams();
    if (after !== undefined) query.set("after", String(after));
    if (status) query.set("status", "1");
    try {
      for await (const update of readSocket(transport, `/ws?${query}`, signal)) {
        if (update.type === "snapshot") after ??= update.seq;
        if (update.type === "event") after = update.event.seq;
        yield update;
      }
    } catch (error) {
      if (!signal?.aborted && !(error instanceof Unreachable)) throw error;
    }
    if (!signal?.aborted) yield { type: "disconnected" };
    await pause(RECONNECT_MS, signal);
  }
}

/** The messages of one connection, until it closes or has long been silent. */
async function* readSocket(transport: Transport, path: string, signal?: AbortSignal): AsyncGenerator<Update, void> {
  const unread: string[] = [];
  let closed: { error?: Error } | undefined;
  let wake = () => {};
  const done = new AbortController();
  const stop = () => {
    done.abort();
    wake();
  };
  signal?.addEventListener("abort", stop);
  try {
    const opening = transport.openSocket(
      path,
      {
        onMessage(text) {
          if (unread.push(text) >= MAX_UNREAD) void opening.then((socket) => socket.pause?.());
          wake();
        },
        onClose(error) {
          closed ??= { error };
          wake();
        },
      },
      done.signal,
    );
    const socket = await opening;
    for (let waits = 0; !done.signal.aborted && waits < WAITS_UNTIL_RECONNECT; ) {
      const text = unread.shift();
      if (text !== undefined) {
        waits = 0;
        yield JSON.parse(text);
        continue;
      }
      if (closed?.error) throw closed.error;
      if (closed) return;
      socket.resume?.();
      const woken = new Promise<true>((resolve) => {
        wake = () => resolve(true);
      });
      if (await pTimeout(woken, { milliseconds: WAIT_MS, message: false })) continue;
      socket.send("ping");
      if (++waits === WAITS_UNTIL_DISCONNECTED) yield { type: "disconnected" };
    }
  } finally {
    signal?.removeEventListener("abort", stop);
    stop();
  }
}
