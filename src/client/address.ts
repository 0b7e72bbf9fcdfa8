import { createHmac, randomBytes } from "node:crypto";
import { join } from "node:path";
import { readIfThere } from "../os/files.ts";
import { probe } from "../os/processes.ts";
import { send } from "./http.ts";
import { textOf } from "./transport.ts";

/** The content of `daemon.json`. */
export interface Address {
  url: string;
  token: string;
  pid: number;
  /** When the process started, which tells it from a later one with the same pid. */
  start: string;
  /** True if `serve` started it. Otherwise it exits once it is idle. */
  lasting: boolean;
  /** The first release has none. */
  api?: number;
}

/** Goes up with each release whose commands need more of a daemon than the last one gave. */
export const API_VERSION = 3;

type Presence = { daemon: "running" | "unresponsive"; address: Address } | { daemon: "stopped" };

/**
 * Finds a project's daemon. `daemon.json` may be stale, and its port a stranger's, so whoever answers must prove that
 * it holds the token before it is sent one. With `stay`, an idle daemon does not exit before the next request.
 */
export async function findDaemon(
  stateDir: string,
  timeoutMs = 2000,
  { signal, stay = false }: { signal?: AbortSignal; stay?: boolean } = {},
): Promise<Presence> {
  const address = readAddress(stateDir);
  if (!address) return { daemon: "stopped" };
  const challenge = randomBytes(16).toString("hex");
  const giveUp = new AbortController();
  const abort = () => giveUp.abort();
  const timer = setTimeout(abort, timeoutMs);
  signal?.addEventListener("abort", abort);
  try {
    const url = `${address.url}/healthz?challenge=${challenge}${stay ? "&stay=1" : ""}`;
    const response = await send(url, { signal: giveUp.signal });
    const { proof } = JSON.parse(await textOf(response, 4096));
    if (proof === createHmac("sha256", address.token).update(challenge).digest("hex"))
      return { daemon: "running", address };
  } catch {
    // No answer, or not a daemon's. The process table tells a frozen daemon from a dead one.
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
  return (await probe(address)) === "gone" ? { daemon: "stopped" } : { daemon: "unresponsive", address };
}

function readAddress(stateDir: string): Address | null {
  try {
    const address = JSON.parse(readIfThere(join(stateDir, "daemon.json")) ?? "");
    return URL.canParse(address.url) && typeof address.token === "string" && address.pid > 0 ? address : null;
  } catch {
    return null;
  }
}
