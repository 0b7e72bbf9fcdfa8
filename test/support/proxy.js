import { once } from "node:events";
import { connect, createServer } from "node:net";

/** A host's path to a server on loopback. While it is cut, bytes wait and nothing is refused, as on a dead network. */
export async function startProxy(serverPort) {
  const sockets = new Set();
  let waiting = null;
  const pass = (move) => (waiting ? waiting.push(move) : move());
  const join = (from, to) => {
    sockets.add(from);
    from.setNoDelay().on("error", () => {});
    from.on("data", (bytes) => pass(() => to.write(bytes)));
    from.on("close", () => {
      sockets.delete(from);
      pass(() => to.end());
    });
  };
  const server = createServer((client) => {
    const upstream = connect(serverPort, "127.0.0.1");
    join(client, upstream);
    join(upstream, client);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    port: server.address().port,
    connections: () => Math.ceil(sockets.size / 2),
    cut() {
      waiting ??= [];
    },
    mend() {
      const moves = waiting ?? [];
      waiting = null;
      for (const move of moves) move();
    },
    close() {
      for (const socket of sockets) socket.destroy();
      server.close();
    },
  };
}
