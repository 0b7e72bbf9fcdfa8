// The package's `unwedge/client`.

import { realpath } from "node:fs/promises";
import { findProject } from "../os/project.ts";
import { type Client, createClient } from "./client.ts";
import { Connection } from "./connection.ts";
import { type Endpoint, nodeTransport } from "./node-transport.ts";
import { Unreachable } from "./transport.ts";

export type { ActorView, Chart, MachineName } from "../contract/chart.ts";
export type { Cleaned, Proposal, Timeline } from "../contract/insight.ts";
export type { LoopRequest, LoopSummary, Report, Stopped } from "../contract/loop.ts";
export { Refusal } from "../contract/refusal.ts";
export type { Row, RowEvent, SocketMessage } from "../contract/row.ts";
export type {
  Activity,
  Attention,
  Explanation,
  Outcome,
  Reason,
  Role,
  Run,
  RunState,
  Stream,
  Usage,
} from "../contract/run.ts";
export type { Host, Phase, Status } from "../contract/status.ts";
export type { RetryRequest, Takeover, Task, TaskReason, TaskRequest, TaskStatus } from "../contract/task.ts";
export type { Watched } from "./client.ts";
export type { RawReply } from "./transport.ts";
export { type Client, Unreachable };

export type ConnectOptions =
  | {
      /** Any folder of the project. By default, the current one. */
      cwd?: string;
      /** Start a daemon whenever none is running, as `unwedge run` does. It exits once it is idle. */
      start?: boolean;
    }
  | Endpoint;

/** Resolves once the daemon has answered. Rejects with `Unreachable` if it does not, or `Refusal` for a wrong token. */
export async function connect(options: ConnectOptions = {}): Promise<Client> {
  if ("url" in options) return connectTo(options);
  const project = findProject(await realpath(options.cwd ?? "."));
  const connection = new Connection(project, options.start ? "always" : "never");
  await connection.address();
  return connection.client;
}

const CONNECT_TIMEOUT_MS = 10_000;

async function connectTo({ url, token }: Endpoint): Promise<Client> {
  if (!/^https?:\/\//.test(url) || !URL.canParse(url) || !token)
    throw new TypeError('connect needs both `url`, such as "http://127.0.0.1:7788", and `token`. See daemon.json.');
  const endpoint = { url: url.replace(/\/+$/, ""), token };
  const noAnswer = () => new Unreachable(`The daemon at ${new URL(url).origin} does not answer.`, true);
  const client = createClient(nodeTransport(async () => endpoint, noAnswer));
  const signal = AbortSignal.timeout(CONNECT_TIMEOUT_MS);
  await client.status({ signal }).catch((error) => Promise.reject(signal.aborted ? noAnswer() : error));
  return client;
}
