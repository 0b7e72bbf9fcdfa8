// Finds ten free ports for a workspace.

import { randomInt } from "node:crypto";
import { createServer } from "node:net";
import { codeOf } from "../contract/refusal.ts";

const PORTS_EACH = 10;
/** Above the ports that development servers use, and below those that the system gives to connections. */
const [FIRST_PORT, BLOCKS] = [20_000, 1000];

/** Blocks are tried in turn, so that two searches never meet. The start is random, since other projects search too. */
let nextBlock = randomInt(BLOCKS);

/** The first of ten ports that are free now. `taken` are the first ports of other workspaces, and `current` is this one's. */
export async function freePorts(taken: number[], current?: number): Promise<number> {
  const isUsable = async (first: number) => !taken.includes(first) && (await areFree(first));
  if (current && (await isUsable(current))) return current;
  for (let tries = 0; tries < BLOCKS; tries++) {
    const first = FIRST_PORT + (nextBlock++ % BLOCKS) * PORTS_EACH;
    if (await isUsable(first)) return first;
  }
  throw new Error(`No ten ports in a row are free from ${FIRST_PORT} to ${FIRST_PORT + BLOCKS * PORTS_EACH - 1}`);
}

async function areFree(first: number): Promise<boolean> {
  const ports = Array.from({ length: PORTS_EACH }, (_, at) => first + at);
  return !(await Promise.all(ports.flatMap((port) => [isInUse(port, "127.0.0.1"), isInUse(port, "::1")]))).includes(
    true,
  );
}

/** Any other failure, such as a machine without IPv6, says nothing against the port. */
function isInUse(port: number, host: string): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy());
    server.once("error", (error) => resolve(codeOf(error) === "EADDRINUSE"));
    server.listen(port, host, () => server.close(() => resolve(false)));
  });
}
