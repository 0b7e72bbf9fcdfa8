import { TASK_HEADER } from "../contract/callers.ts";
import { send } from "./http.ts";
import { errorOf, type Transport, textOf, type Unreachable } from "./transport.ts";

export interface Endpoint {
  url: string;
  token: string;
}

/**
 * `locate` is asked for the daemon's address before each call. `onLost` returns the error for a failed connection.
 * `taskId` is given if the caller is that task's agent.
 */
export function nodeTransport(
  locate: (signal?: AbortSignal) => Promise<Endpoint>,
  onLost: () => Unreachable,
  taskId?: string,
): Transport {
  const asAgent = taskId === undefined ? {} : { [TASK_HEADER]: encodeURIComponent(taskId) };
  return {
    async request(method, path, body, signal) {
      const { url, token } = await locate(signal);
      const headers = { authorization: `Bearer ${token}`, "content-type": "application/json", ...asAgent };
      const fail = (): never => {
        signal?.throwIfAborted();
        throw onLost();
      };
      const response = await send(url + path, { method, headers, signal }, body).catch(fail);
      async function* chunks() {
        try {
          yield* response;
        } catch {
          fail();
        }
      }
      const header = (name: string) => response.headers[name.toLowerCase()]?.toString();
      return { status: response.statusCode ?? 500, header, body: chunks() };
    },

    async openSocket(path, { onMessage, onClose }, signal) {
      const [{ WebSocket }, { url, token }] = await Promise.all([import("ws"), locate(signal)]);
      signal.throwIfAborted();
      const socket = new WebSocket(url + path, { headers: { authorization: `Bearer ${token}` } });
      // A polite `close` would wait half a minute for a frozen daemon's reply, and keep the process alive meanwhile.
      signal.addEventListener("abort", () => socket.terminate());
      socket.on("message", (data) => onMessage(String(data)));
      socket.on("error", () => signal.aborted || onLost());
      socket.on("close", () => onClose());
      socket.on("unexpected-response", async (_, response) => {
        onClose(errorOf(response.statusCode ?? 500, await textOf(response, 4096).catch(() => "")));
      });
      return {
        send: (text) => socket.readyState === socket.OPEN && socket.send(text),
        pause: () => socket.pause(),
        resume: () => socket.resume(),
      };
    },
  };
}
