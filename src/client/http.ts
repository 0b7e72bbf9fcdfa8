// Uses node:http, because the first use of fetch takes longer than all the rest of `unwedge status`.

import type { IncomingMessage, RequestOptions } from "node:http";

export function send(url: string, options: RequestOptions, body?: string): Promise<IncomingMessage> {
  // From Node 22, an `import` of node:http would load fetch too.
  const { request } = process.getBuiltinModule(url.startsWith("https:") ? "node:https" : "node:http");
  return new Promise((resolve, reject) => request(url, options, resolve).on("error", reject).end(body));
}
