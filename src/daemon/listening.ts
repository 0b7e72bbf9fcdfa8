import { isIPv6 } from "node:net";
import { Refusal } from "../contract/refusal.ts";
import type { resolveDaemon } from "../settings/resolve.ts";

const DEFAULT_PORT = 7788;

/** Where the daemon listens, and under which names. */
export function listening({
  listen: address,
  allowHosts = [],
  allowOrigin = [],
  port,
}: ReturnType<typeof resolveDaemon>) {
  const loopback = /^(127\.[\d.]+|::1|localhost)$/.test(address);
  if (!loopback && allowHosts.length === 0) {
    throw new Refusal(
      400,
      `To listen on ${address}, beyond loopback, name the hosts that clients will use: --allow-host NAME.`,
    );
  }
  const own = { "0.0.0.0": "127.0.0.1", "::": "[::1]" }[address] ?? (isIPv6(address) ? `[${address}]` : address);
  return {
    address,
    names: [own, ...allowHosts],
    origins: allowOrigin.map((origin) => new URL(origin).origin),
    /** To try in turn. A port that the user named must be had. The last daemon's is what open pages and scripts still have. */
    ports: (last: number | undefined) => (port ? [port] : [...(port === 0 ? [] : [DEFAULT_PORT]), last ?? 0, 0]),
    url: (bound: number) => `http://${own}:${bound}`,
  };
}
