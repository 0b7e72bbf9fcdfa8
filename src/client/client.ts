import type { ActorView, Chart, MachineName } from "../contract/chart.ts";
import type { Cleaned, Proposal, Timeline } from "../contract/insight.ts";
import type { RowQuery } from "../contract/journal.ts";
import type { LoopRequest, LoopSummary, Report } from "../contract/loop.ts";
import { Refusal } from "../contract/refusal.ts";
import type { Row } from "../contract/row.ts";
import type { Explanation, Run, Stream } from "../contract/run.ts";
import type { Host, Status } from "../contract/status.ts";
import type { RetryRequest, Takeover, Task, TaskRequest, TaskStatus } from "../contract/task.ts";

export interface Answer {
  status: number;
  header(name: string): string | null | undefined;
  body: AsyncIterable<Uint8Array>;
}

/** Carries one request to the daemon, with the token. It, and the answer's body, fail if the daemon is not there. */
export type Transport = (
  method: string,
  path: string,
  body: string | undefined,
  signal?: AbortSignal,
) => Promise<Answer>;

/** The daemon did not answer. Unlike a `Refusal`, it is worth trying again. */
export class Unreachable extends Error {
  /** Whether it went away in the middle of a call, rather than never being found. */
  readonly lost: boolean;

  constructor(message: string, lost = false) {
    super(message);
    this.lost = lost;
  }
}

/** The daemon's API, typed. It runs in Node and in the browser. */
export class Client {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  status = (signal?: AbortSignal) => this.#json<Status>("GET", "/status", undefined, signal);
  hosts = async (signal?: AbortSignal) =>
    (await this.#json<{ hosts: Host[] }>("GET", "/hosts", undefined, signal)).hosts;
  actors = async () => (await this.#get<{ actors: ActorView[] }>("/actors")).actors;
  chart = (name: MachineName) => this.#get<Chart>(`/machines/${name}`);
  events = async (query: RowQuery) => (await this.#get<{ events: Row[] }>("/events", query)).events;
  lookUp = (prefix: string) => this.#get<{ taskId: string; runId: string | null }>(path("ids", prefix));

  submit = (request: TaskRequest) => this.#post<{ id: string }>("/tasks", request);
  tasks = (query: { status?: TaskStatus; limit?: number; before?: number } = {}) =>
    this.#get<{ tasks: Task[]; next: number | null }>("/tasks", query);
  /** With `after`, it waits up to a second for news since that `seq`. */
  task = (id: string, after?: number) => this.#get<Task & { seq?: number }>(path("tasks", id), { after });
  cancel = (id: string) => this.#post<Task>(path("tasks", id, "cancel"));
  retry = (id: string, request: RetryRequest = {}) => this.#post<{ id: string }>(path("tasks", id, "retry"), request);
  takeOver = (id: string, pid: number) => this.#post<Takeover>(path("tasks", id, "takeover"), { pid });

  run = (id: string) => this.#get<Run>(path("runs", id));
  explain = (id: string) => this.#get<Explanation>(path("runs", id, "explanation"));
  recording = (id: string) => this.#call("GET", path("runs", id, "recording"));
  output = (
    id: string,
    query: { stream: Stream; offset?: number; tail?: number; follow?: boolean },
    signal?: AbortSignal,
  ) => this.#call("GET", path("runs", id, "output") + search(query), undefined, signal);
  timeline = (query: { since?: string; limit?: number }) => this.#get<Timeline>("/timeline", query);
  tune = async () => (await this.#get<{ proposals: Proposal[] }>("/tune")).proposals;

  startLoop = (request: LoopRequest) => this.#post<LoopSummary>("/loop", request);
  stopLoop = (now: boolean) => this.#post<Status>("/loop/stop", { now });
  report = () => this.#get<Report>("/report");
  wake = () => this.#post<Status>("/wake");
  pause = () => this.#post<Status>("/pause");
  resume = (request: RetryRequest = {}) => this.#post<Status>("/resume", request);
  stop = (mode: "drain" | "now" | "leave") => this.#post<Status>("/stop", { mode });
  clean = async () => (await this.#post<{ worktrees: Cleaned[] }>("/clean")).worktrees;
  ticket = async () => (await this.#post<{ ticket: string }>("/tickets")).ticket;

  #get<T>(route: string, query: object = {}): Promise<T> {
    return this.#json("GET", route + search(query));
  }

  #post<T>(route: string, body: object = {}): Promise<T> {
    return this.#json("POST", route, body);
  }

  async #json<T>(method: string, route: string, body?: object, signal?: AbortSignal): Promise<T> {
    return JSON.parse(await textOf((await this.#call(method, route, body, signal)).body));
  }

  async #call(method: string, route: string, body?: object, signal?: AbortSignal): Promise<Answer> {
    const answer = await this.#transport(method, route, body && JSON.stringify(body), signal);
    if (answer.status < 400) return answer;
    const { status, detail, field } = JSON.parse(await textOf(answer.body));
    throw new Refusal(status, detail, field);
  }
}

export async function textOf(body: AsyncIterable<Uint8Array>, limit = Infinity): Promise<string> {
  const decoder = new TextDecoder();
  let text = "";
  for await (const chunk of body) {
    text += decoder.decode(chunk, { stream: true });
    if (text.length > limit) throw new RangeError("the answer is too long");
  }
  return text + decoder.decode();
}

function path(...parts: string[]): string {
  return `/${parts.map(encodeURIComponent).join("/")}`;
}

function search(query: object): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}
