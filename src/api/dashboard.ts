import { readFile } from "node:fs/promises";
import { extname, join } from "node:path";
import { Refusal } from "../contract/refusal.ts";
import { Router } from "./router.ts";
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

/** The page and its assets. They hold no data, so they need no token. */
export function dashboardRoutes(dir: string): Router {
  const router = new Router();
  for (const path of ["/", "/assets/:file"]) {
    router.add({ method: "get", path, summary: "The dashboard." }, async ({ param, response }) => {
      const file = param || "index.html";
      const content = /^[\w-]+\.\w+$/.test(file) && (await readFile(join(dir, file)).catch(() => null));
      if (!content) throw new Refusal(404, "No such file.");
      return send(response, content, { ...HEADERS, "content-type": TYPES[extname(file)] ?? "text/plain" });
    });
  }
  return router;
}
