// `node relay.js PORT SOCKET COMMAND...` runs a command inside a network namespace, and meanwhile carries that
// namespace's PORT to a Unix socket outside it.

import { spawn } from "node:child_process";
import { connect, createServer } from "node:net";
import { networkInterfaces } from "node:os";
import { pipeline } from "node:stream";

const [port, socket, program, ...args] = process.argv.slice(2);
const interfaces = Object.keys(networkInterfaces()).join();
if (interfaces !== "lo") throw new Error(`Expected loopback alone, and found: ${interfaces}`);

createServer((client) => pipeline(client, connect(socket), client, () => {})).listen(Number(port), "127.0.0.1", () =>
  spawn(program, args, { stdio: "inherit" }).on("exit", (code) => process.exit(code ?? 1)),
);
