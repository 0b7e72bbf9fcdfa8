import { readFile } from "node:fs/promises";
import { extname, join } from "node:path";
import type { Hono } from "hono";
import { Refusal } from "../protocol/refusal.ts";
import type { Env } from "./router.ts";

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

/** The page and its assets. They hold no data, so they need no token. */
export function serveDashboard(app: Hono<Env>, dir: string): void {
  app.on("GET", ["/", "/assets/:file{[\\w-]+\\.\\w+}"], async (context) => {
    const file = context.req.param("file") ?? "index.html";
    const content = await readFile(join(dir, file), "utf8").catch(() => null);
    if (content === null) throw new Refusal(404, "No such file.");
    return context.body(content, 200, { ...HEADERS, "content-type": TYPES[extname(file)] ?? "text/plain" });
  });
}
