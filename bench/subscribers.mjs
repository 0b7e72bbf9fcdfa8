// Subscribers of the live status, in a process of their own, so that their reading is not timed as the daemon's.

import { once } from "node:events";
import { WebSocket } from "ws";

const [url, token, count] = process.argv.slice(2);
let pushes = 0;
for (let n = 0; n < Number(count); n++) {
  const socket = new WebSocket(`${url}/ws?status=1`, { headers: { authorization: `Bearer ${token}` } });
  await once(socket, "message");
  socket.on("message", (data) => {
    if (data.toString("utf8", 0, 16) === '{"type":"status"') pushes++;
  });
}
process.send("ready");
await once(process, "message");
process.send(pushes, () => process.exit());
