import { isIPv6 } from "node:net";
import { Refusal } from "../contract/refusal.ts";
import type { resolveDaemon } from "../settings/resolve.ts";

/** Where the daemon listens, and under which names. */
export function listening({ listen: address, allowHosts = [], port }: ReturnType<typeof resolveDaemon>) {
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
    /** Any free port will do for 0, and the last daemon's is the one that open pages and scripts still have. */
    ports: (last: number | undefined) => [port, last].filter((candidate): candidate is number => Boolean(candidate)),
    url: (bound: number) => `http://${own}:${bound}`,
  };
}
