import type { Row, SocketMessage } from "../contract/row.ts";
import { pause, RECONNECT_MS } from "./follow.ts";

/** What the browser's WebSocket and that of `ws` have in common. */
export interface Socket {
  addEventListener(type: "message", listener: (event: { data: unknown }) => void): void;
  addEventListener(type: "close" | "error", listener: () => void): void;
  close(): void;
}

/** Opens the given path on the daemon, with the token. */
export type SocketOpener = (path: string) => Promise<Socket>;

/** Calls `onRow` for each journal row after `after`, or from now, with no gap or repeat across reconnections. */
export async function subscribe(
  open: SocketOpener,
  onRow: (row: Row) => void,
  signal: AbortSignal,
  after?: number,
): Promise<void> {
  let seq = after;
  while (!signal.aborted) {
    const socket = await open(seq === undefined ? "/ws" : `/ws?after=${seq}`).catch(() => null);
    if (socket) {
      const close = () => socket.close();
      socket.addEventListener("error", () => {});
      socket.addEventListener("message", ({ data }) => {
        const message: SocketMessage = JSON.parse(String(data));
        seq = message.type === "snapshot" ? (seq ?? message.seq) : message.event.seq;
        if (message.type === "event") onRow(message.event);
      });
      if (signal.aborted) close();
      signal.addEventListener("abort", close);
      await new Promise<void>((closed) => socket.addEventListener("close", () => closed()));
      signal.removeEventListener("abort", close);
    }
    if (!signal.aborted) await pause(RECONNECT_MS);
  }
}
