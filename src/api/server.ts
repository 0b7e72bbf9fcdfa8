import { once } from "node:events";
import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import * as z from "zod";
import { codeOf, messageOf, Refusal } from "../contract/refusal.ts";
import { type Access, TICKET_MS } from "./access.ts";
import { dashboardRoutes } from "./dashboard.ts";
import { openApi } from "./openapi.ts";
import { problemOf } from "./problem.ts";
import { Router } from "./router.ts";
import { controlRoutes } from "./routes/control.ts";
import { runRoutes } from "./routes/runs.ts";
import { statusRoutes } from "./routes/status.ts";
import { taskRoutes } from "./routes/tasks.ts";
import { send } from "./send.ts";
import type { Service } from "./service.ts";
import { socketServer } from "./socket.ts";

// From Node 22, an import of node:http would load fetch too.
const { createServer, STATUS_CODES } = process.getBuiltinModule("node:http");

export interface ApiOptions {
  address: string;
  /** Tried in turn. If all are taken, a free one is used. */
  ports: number[];
  access: Access;
  webDir: string;
  onFault(error: unknown): void;
}

export async function startApi(service: Service, options: ApiOptions) {
  const { access } = options;
  const sockets = socketServer(service);
  const server = createServer(answering(service, options));
  server.on("upgrade", (request, wire, head) => {
    try {
      access.checkSource(request.headers);
      access.checkToken(request.headers);
      sockets.upgrade(request, wire, head);
    } catch (error) {
      const { status, headers, body } = problemOf(error);
      const fields = Object.entries({ ...headers, "content-length": Buffer.byteLength(body), connection: "close" });
      const lines = [
        `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
        ...fields.map((field) => field.join(": ")),
        "",
        body,
      ];
      wire.on("error", () => {}).end(lines.join("\r\n"));
    }
  });
  for (const port of [...options.ports, 0]) {
    const error = await once(server.listen({ port, host: options.address, backlog: 4096 }), "listening").then(
      () => null,
      (error) => error,
    );
    if (!error) break;
    if (codeOf(error) !== "EADDRINUSE")
      throw new Refusal(400, `Cannot listen on ${options.address}:${port}: ${messageOf(error)}`);
  }
  server.on("error", options.onFault);
  return {
    port: (server.address() as AddressInfo).port,
    /** Resolves once the answers that are under way have gone out. */
    close(): Promise<unknown> {
      sockets.close();
      const idle = setInterval(() => server.closeIdleConnections(), 5);
      return new Promise((closed) => server.close(closed)).finally(() => clearInterval(idle));
    },
  };
}

/** Every request's source is checked, and all but a few need the token before they are so much as looked at. */
function answering(service: Service, { access, webDir, onFault }: ApiOptions): RequestListener {
  const [dashboard, open] = [dashboardRoutes(webDir), openRoutes(access)];
  const guarded = guardedRoutes(service, access, open);
  const answer = async (request: IncomingMessage, response: ServerResponse) => {
    access.checkSource(request.headers);
    const { method, url: target = "" } = request;
    const url = URL.parse(target, "http://host");
    if (!url) throw new Refusal(400, "The request's path cannot be read.");
    const free = dashboard.find(method, url) ?? open.find(method, url);
    if (free) return free(request, response);

    access.checkToken(request.headers);
    // A monitor that polls the status must not keep an idle daemon from leaving.
    if (url.pathname !== "/status") response.once("close", service.keepAlive());
    const route = guarded.find(method, url);
    if (!route) throw new Refusal(404, "No such route. /openapi.json lists them.");
    if (method === "GET") await service.caughtUp();
    return route(request, response);
  };
  return (request, response) =>
    answer(request, response).catch((error) => {
      if (!(error instanceof Refusal)) onFault(error);
      const { body, headers, status } = problemOf(error);
      // A client may not read the answer until it has sent all of its request.
      request.resume();
      if (response.headersSent) response.destroy();
      else send(response, body, headers, status);
    });
}

function openRoutes(access: Access): Router {
  const router = new Router();
  router.add(
    {
      method: "get",
      path: "/healthz",
      summary: "Liveness. `proof` is the HMAC-SHA256 of `challenge` under the token.",
      query: z.object({ challenge: z.string().max(128).optional() }),
      reply: z.object({ ok: z.boolean(), proof: z.string().optional() }),
    },
    ({ query: { challenge } }) => ({ ok: true, proof: challenge && access.prove(challenge) }),
  );
  router.add(
    {
      method: "post",
      path: "/tickets/redeem",
      summary: "Trade a ticket, sent as the bearer, for the token.",
      reply: z.object({ token: z.string() }),
    },
    ({ request }) => ({ token: access.redeemTicket(request.headers) }),
  );
  return router;
}

function guardedRoutes(service: Service, access: Access, open: Router): Router {
  const router = new Router();
  statusRoutes(router, service);
  taskRoutes(router, service);
  runRoutes(router, service);
  controlRoutes(router, service);
  router.add(
    {
      method: "post",
      path: "/tickets",
      summary: "A ticket that signs a browser in, once.",
      reply: z.object({ ticket: z.string() }),
    },
    () => {
      // A browser takes longer to start than an idle daemon stays.
      setTimeout(service.keepAlive(), TICKET_MS);
      return { ticket: access.issueTicket() };
    },
  );
  router.add({ method: "get", path: "/openapi.json", summary: "This description." }, () =>
    openApi([...open.specs, ...router.specs]),
  );
  return router;
}
