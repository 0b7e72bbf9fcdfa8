import type { OutgoingHttpHeaders, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";

export function send(
  response: ServerResponse,
  body: string | Buffer,
  headers: OutgoingHttpHeaders,
  status = 200,
): void {
  response.writeHead(status, { ...headers, "content-length": Buffer.byteLength(body) }).end(body);
}

/** Streams at the client's pace. An error cuts the connection, so that the client can tell that the reply is partial. */
export async function sendStream(
  response: ServerResponse,
  source: AsyncIterable<Uint8Array | string>,
  headers: OutgoingHttpHeaders,
): Promise<void> {
  response
    .writeHead(200, { ...headers, "x-content-type-options": "nosniff", "cache-control": "no-store" })
    .flushHeaders();
  await pipeline(source, response).catch(() => {});
}
