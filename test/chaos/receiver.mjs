import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";

/** A slow webhook, so that kills fall within sends. Until `recover` is called, it turns down one notice in five. */
export async function receiveNotices(random) {
  const taskIds = new Set();
  let refusedShare = 0.2;
  const server = createServer(async (request, response) => {
    const notice = await json(request).catch(() => undefined);
    await setTimeout(random() * 50);
    if (!notice || random() < refusedShare) return response.writeHead(503).end();
    taskIds.add(notice.taskId);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/`,
    taskIds,
    recover: () => {
      refusedShare = 0;
    },
    close: () => server.close().closeAllConnections(),
  };
}
