import { readFile } from "node:fs/promises";
import type { ServerResponse } from "node:http";
import { extname, join } from "node:path";
import { Refusal } from "../contract/refusal.ts";
import { send } from "./send.ts";

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
  ".json": "application/json",
};

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "cache-control": "no-cache",
};

/** The name of the dashboard's file that a request asks for, if it asks for one. */
export function dashboardFile(method: string | undefined, { pathname }: URL): string | undefined {
  if (method !== "GET" && method !== "HEAD") return undefined;
  return pathname === "/" ? "index.html" : /^\/assets\/([^/]+)$/.exec(pathname)?.[1];
}

export async function sendDashboardFile(response: ServerResponse, dir: string, file: string): Promise<void> {
  const content = /^[\w-]+\.\w+$/.test(file) && (await readFile(join(dir, file)).catch(() => null));
  if (!content) throw new Refusal(404, "No such file.");
  send(response, content, { ...HEADERS, "content-type": TYPES[extname(file)] ?? "text/plain" });
}
