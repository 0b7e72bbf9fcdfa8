// node:http rather than fetch, whose first use costs more than all the rest of `unwedge status`.

import { type IncomingMessage, type RequestOptions, request } from "node:http";

export function send(url: string, options: RequestOptions, body?: string): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => request(url, options, resolve).on("error", reject).end(body));
}
