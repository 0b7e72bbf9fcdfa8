import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { type WebSocket, WebSocketServer } from "ws";
import { LIMITS } from "../contract/limits.ts";
import { Refusal } from "../contract/refusal.ts";
import type { Service } from "./service.ts";

const PAGE = 500;

/** Sends each subscriber a snapshot, then the journal's rows with no gap or repeat. */
export function socketServer(service: Service) {
  const { journal } = service;
  const server = new WebSocketServer({
    noServer: true,
    maxPayload: 1024,
    handleProtocols: (offered) => offered.has("unwedge") && "unwedge",
  });
  const live = new Map<WebSocket, Duplex>();

  journal.subscribe((_, json) => {
    if (live.size === 0) return;
    const message = Buffer.from(`{"type":"event","event":${json}}`);
    for (const [socket, wire] of live) {
      // The rows of one transaction go out in one write.
      if (!wire.writableCorked) {
        wire.cork();
        process.nextTick(() => wire.uncork());
      }
      socket.send(message, { binary: false });
      if (socket.bufferedAmount <= LIMITS.unsentSocketBytes) continue;
      live.delete(socket);
      socket.close(1013, "Too far behind. Reconnect with ?after=SEQ.");
    }
  });

  async function serve(socket: WebSocket, wire: Duplex, after: number | undefined): Promise<void> {
    const left = service.keepAlive();
    socket.on("error", () => socket.terminate());
    socket.on("close", () => {
      live.delete(socket);
      left();
    });
    const status = service.status();
    socket.send(JSON.stringify({ type: "snapshot", seq: journal.lastSeq(), status }));
    // The past is sent at the subscriber's pace. The turn that finds none left also joins it to the present.
    for (let seq = after ?? journal.lastSeq(); seq < journal.lastSeq(); ) {
      const rows = journal.read({ after: seq, limit: PAGE });
      await Promise.all(
        rows.map((event) => new Promise((sent) => socket.send(JSON.stringify({ type: "event", event }), sent))),
      );
      if (socket.readyState !== socket.OPEN) return;
      seq = rows.at(-1)?.seq ?? journal.lastSeq();
    }
    live.set(socket, wire);
  }

  return {
    upgrade(request: IncomingMessage, wire: Duplex, head: Buffer): void {
      const { pathname, searchParams } = new URL(request.url ?? "", "http://host");
      const after = searchParams.get("after") || undefined;
      if (pathname !== "/ws") throw new Refusal(404, "The WebSocket is at /ws.");
      if (after && !/^\d{1,15}$/.test(after)) throw new Refusal(400, "after: expected the `seq` of a row", "after");
      server.handleUpgrade(request, wire, head, (socket) => {
        serve(socket, wire, after ? Number(after) : undefined).catch(() => socket.terminate());
      });
    },
    close(): void {
      for (const socket of server.clients) socket.close(1001, "The daemon is stopping.");
    },
  };
}
