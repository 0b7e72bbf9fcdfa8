// node:http rather than fetch, whose first use costs more than all the rest of `unwedge status`.

import type { IncomingMessage, RequestOptions } from "node:http";

// From Node 22, an import of node:http reads all its exports, and one of those loads fetch.
const { request } = process.getBuiltinModule("node:http");

export function send(url: string, options: RequestOptions, body?: string): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => request(url, options, resolve).on("error", reject).end(body));
}
