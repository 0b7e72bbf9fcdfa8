import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { type WebSocket, WebSocketServer } from "ws";
import { LIMITS } from "../contract/limits.ts";
import { Refusal } from "../contract/refusal.ts";
import { ROUTES } from "../contract/routes.ts";
import * as schemas from "../contract/routes-schemas.ts";
import type { QueryOf } from "../contract/routes-types.ts";
import type { Backend } from "./handler.ts";
import { readQuery } from "./request.ts";
import { statusJson } from "./status-json.ts";
import { StatusPush } from "./status-push.ts";

const PAGE = 500;
const Query = ROUTES.events.schemas(schemas).query;

/** Sends each subscriber a snapshot, then the journal's rows with no gap or repeat, and the status if it asks. */
export function socketServer(backend: Backend) {
  const { journal } = backend;
  const server = new WebSocketServer({
    noServer: true,
    maxPayload: 1024,
    handleProtocols: (offered) => offered.has("unwedge") && "unwedge",
  });
  /** The subscribers that have caught up with the journal, each with its TCP connection. */
  const live = new Map<WebSocket, Duplex>();
  const statusPush = new StatusPush(backend);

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

  async function serve(socket: WebSocket, wire: Duplex, query: QueryOf<"events">): Promise<void> {
    const release = backend.keepAlive();
    socket.on("error", () => socket.terminate());
    socket.on("close", () => {
      live.delete(socket);
      statusPush.remove(socket);
      release();
    });
    // A browser cannot send the protocol's own pings, and needs some way to tell a quiet daemon from a frozen one.
    socket.on("message", (data) => {
      if (String(data) === "ping" && socket.bufferedAmount === 0) socket.send('{"type":"pong"}');
    });
    const status = backend.status();
    socket.send(statusJson(status, `{"type":"snapshot","seq":${journal.lastSeq()},"status":`, "}"), { binary: false });
    // Send old rows at the subscriber's pace. Go live in the same tick as the last check, so that no row falls between.
    for (let seq = query.after ?? journal.lastSeq(); seq < journal.lastSeq(); ) {
      const rows = journal.read({ after: seq, limit: PAGE });
      await Promise.all(
        rows.map((event) => new Promise((sent) => socket.send(JSON.stringify({ type: "event", event }), sent))),
      );
      if (socket.readyState !== socket.OPEN) return;
      seq = rows.at(-1)?.seq ?? journal.lastSeq();
    }
    live.set(socket, wire);
    if (query.status) statusPush.add(socket, status);
  }

  return {
    upgrade(request: IncomingMessage, wire: Duplex, head: Buffer): void {
      const url = URL.parse(request.url ?? "", "http://host");
      if (url?.pathname !== ROUTES.events.path) throw new Refusal(404, "The WebSocket is at /ws.");
      const query = readQuery(Query, url);
      server.handleUpgrade(request, wire, head, (socket) => {
        serve(socket, wire, query).catch(() => socket.terminate());
      });
    },
    close(): void {
      for (const socket of server.clients) {
        statusPush.remove(socket);
        socket.close(1001, "The daemon is stopping.");
      }
    },
  };
}
