import type { OutgoingHttpHeaders, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";

/** What a route returns when it has answered by itself. */
export const SENT = Symbol("sent");
export type Sent = typeof SENT;

export const JSON_TYPE = { "content-type": "application/json" };

export function send(
  response: ServerResponse,
  body: string | Buffer,
  headers: OutgoingHttpHeaders,
  status = 200,
): Sent {
  response.writeHead(status, { ...headers, "content-length": Buffer.byteLength(body) }).end(body);
  return SENT;
}

/** Streams at the client's pace. An error cuts the connection, so that a part never passes for the whole. */
export async function sendStream(
  response: ServerResponse,
  source: AsyncIterable<Uint8Array | string>,
  headers: OutgoingHttpHeaders,
): Promise<Sent> {
  response
    .writeHead(200, { ...headers, "x-content-type-options": "nosniff", "cache-control": "no-store" })
    .flushHeaders();
  await pipeline(source, response).catch(() => {});
  return SENT;
}
