import { once } from "node:events";
import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { REFUSED_TO_AGENT } from "../contract/callers.ts";
import { codeOf, messageOf, Refusal } from "../contract/refusal.ts";
import { type Access, TICKET_MS } from "./access.ts";
import { dashboardFile, sendDashboardFile } from "./dashboard.ts";
import type { Backend, Handlers, ServerRoute } from "./handler.ts";
import { openApi } from "./openapi.ts";
import { problemOf } from "./problem.ts";
import { dispatch, findRoute } from "./router.ts";
import { send } from "./send.ts";
import { socketServer } from "./socket.ts";

// From Node 22, an import of node:http would load fetch too.
const { createServer, STATUS_CODES } = process.getBuiltinModule("node:http");

/** How long a daemon that is otherwise idle stays for a sign-in link that nobody has opened. */
const UNOPENED_LINK_MS = 12 * 3_600_000;

const REFUSED_TO_READER = "This token may only read. To change anything, send the one in daemon.json.";

interface ApiOptions {
  address: string;
  /** Tried in turn. */
  ports: number[];
  access: Access;
  webDir: string;
  onFault(error: unknown): void;
}

export async function serveApi(backend: Backend, options: ApiOptions) {
  const { access } = options;
  const sockets = socketServer(backend);
  const server = createServer(requestListener(backend, options));
  server.on("upgrade", (request, wire, head) => {
    try {
      access.checkSource(request.headers);
      access.identify(request.headers);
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
  for (const port of options.ports) {
    const error = await once(server.listen({ port, host: options.address, backlog: 4096 }), "listening").then(
      () => null,
      (error) => error,
    );
    if (!error) break;
    const isTaken = codeOf(error) === "EADDRINUSE";
    if (isTaken && port !== options.ports.at(-1)) continue;
    const why = isTaken ? "that port is taken. Free it, or give another `port`." : messageOf(error);
    throw new Refusal(400, `Cannot listen on ${options.address}:${port}: ${why}`);
  }
  server.on("error", options.onFault);
  return {
    port: (server.address() as AddressInfo).port,
    /** Resolves once the answers that are under way have gone out. */
    close(): Promise<unknown> {
      sockets.close();
      // A connection that was accepted a moment ago must not be told that this daemon will stay.
      server.removeAllListeners("request").on("request", (request: IncomingMessage) => request.socket.destroy());
      const idle = setInterval(() => server.closeIdleConnections(), 5);
      return new Promise((closed) => server.close(closed)).finally(() => clearInterval(idle));
    },
  };
}

function requestListener(backend: Backend, { access, webDir, onFault }: ApiOptions): RequestListener {
  const handlers = { ...backend.handlers, ...serverHandlers(backend, access) };
  const answer = async (request: IncomingMessage, response: ServerResponse) => {
    access.checkSource(request.headers);
    const { method, url: target = "" } = request;
    if (access.isAllowedOrigin(request.headers.origin)) {
      response.setHeaders(corsHeaders(request.headers.origin));
      if (method === "OPTIONS") return void response.writeHead(204).end();
    }
    const url = URL.parse(target, "http://host");
    if (!url) throw new Refusal(400, "The request's path cannot be read.");
    // The dashboard's files hold no data, so they need no token.
    const file = dashboardFile(method, url);
    if (file) return sendDashboardFile(response, webDir, file);
    const found = findRoute(method, url);
    if (found?.route.who === "anyone") return dispatch(handlers, found, request, response);

    const caller = access.identify(request.headers);
    if (!found) throw new Refusal(404, "No such route. /openapi.json lists them.");
    if (found.route.who === "owner" && caller.kind !== "owner") {
      if (caller.kind === "agent") backend.noteRefused(caller.taskId, found.route.name);
      throw new Refusal(403, caller.kind === "agent" ? REFUSED_TO_AGENT : REFUSED_TO_READER, "Authorization");
    }
    if (!found.route.passive) response.once("close", backend.keepAlive());
    if (method === "GET") await backend.caughtUp();
    return dispatch(handlers, found, request, response);
  };
  return (request, response) =>
    answer(request, response).catch((error) => {
      if (!(error instanceof Refusal)) onFault(error);
      const { body, headers, status } = problemOf(error);
      // Discard the rest of the request, since some clients read no answer until they have sent it all.
      request.resume();
      if (response.headersSent) response.destroy();
      else send(response, body, headers, status);
    });
}

function corsHeaders(origin: string): Headers {
  return new Headers({
    "access-control-allow-origin": origin,
    "access-control-allow-methods": "GET, POST, PATCH",
    "access-control-allow-headers": "authorization, content-type",
    "access-control-expose-headers": "x-offset",
    vary: "origin",
  });
}

function serverHandlers(backend: Backend, access: Access): Handlers<ServerRoute> {
  const unopened = new Set<() => void>();
  return {
    health({ query: { challenge, stay } }) {
      // A client that comes and goes starts the idle time afresh.
      if (stay) backend.keepAlive()();
      return { ok: true, ...(challenge && access.prove(challenge)) };
    },
    ticket({ body }) {
      // An idle daemon stays until the link is opened, and if that is late, to serve a page that says what to do.
      const release = backend.keepAlive();
      unopened.add(release);
      setTimeout(() => unopened.delete(release) && release(), UNOPENED_LINK_MS);
      return { ticket: access.issueTicket(body.readOnly) };
    },
    redeemTicket({ headers }) {
      const granted = access.redeemTicket(headers);
      // From here on the page's own socket keeps the daemon.
      const [release] = unopened;
      if (release && unopened.delete(release)) setTimeout(release, TICKET_MS);
      return granted;
    },
    openApi,
    // Only a request without an `Upgrade` header comes here.
    events() {
      throw new Refusal(400, "This route is a WebSocket.", "Upgrade");
    },
  };
}
