// On a shared queue, sends each command to the host that can carry it out. No other command needs to know of hosts.

import { setTimeout } from "node:timers/promises";
import type { Content, Handlers } from "../api/handler.ts";
import { ROUTES } from "../contract/routes.ts";
import type { Run } from "../contract/run.ts";
import type { OpenProject } from "../project/project.ts";
import type { Fleet } from "../scheduler/fleet.ts";
import { tasksElsewhere } from "../scheduler/fleet-tasks.ts";
import type { RemoteCall } from "../scheduler/shared/calls.ts";
import { statusOf } from "../status/status.ts";

type Name = keyof Handlers;
type Request = {
  params: { id?: string };
  query?: Record<string, unknown>;
  body?: Record<string, unknown>;
  isClosed?(): boolean;
};
type AnyHandlers = Record<string, (request: Request) => unknown>;

/** How much of a run's output another host is given at a time. With no offset, that is its end. */
const OUTPUT_BYTES = 256 * 1024;
const FOLLOW_MS = 500;
const ABOUT_LOOP: Name[] = ["report", "upcoming", "stopLoop", "dismissLoop", "setLoop", "resume"];
/** These need the caller's own process, or more than the queue should carry. */
const NEVER_FORWARDED: Name[] = ["takeOver", "spawn", "recording"];
/** For a task of the shared queue, any host can do these through the queue. */
const THROUGH_QUEUE: Name[] = ["task", "cancel"];

export function forwarding(project: OpenProject, fleet: Fleet, handlers: Handlers): Handlers {
  const forwarded = Object.entries(handlers as unknown as AnyHandlers).map(([key, handle]) => [
    key,
    async (request: Request) => {
      const name = key as Name;
      const host = await hostFor(project, fleet, name, request).catch(() => undefined);
      if (!host || host === project.host) return handle(request);
      const { params, query } = request;
      // The caller's environment stays on its own host.
      const call = { name, request: { params, query, body: request.body && { ...request.body, caller: undefined } } };
      if (name === "output") return outputFrom(fleet, host, request);
      const reply = await fleet.call(host, call);
      return ROUTES[name].method !== "get" && ABOUT_LOOP.includes(name) ? statusOf(project) : reply;
    },
  ]);
  return Object.fromEntries(forwarded);
}

/** Answers a call from another host. */
export async function answerCall(handlers: Handlers, { name, request }: RemoteCall): Promise<unknown> {
  const reply = await (handlers as unknown as AnyHandlers)[name]?.({ ...(request as Request), isClosed: () => false });
  if (name !== "output") return reply;
  const { body, headers } = reply as Content;
  const chunks: Uint8Array[] = [];
  for await (const chunk of body as AsyncIterable<Uint8Array>) if (chunks.push(chunk) > 1) break;
  return { bytes: Buffer.concat(chunks).toString("base64"), offset: Number(headers?.["x-offset"]) };
}

async function hostFor(project: OpenProject, fleet: Fleet, name: Name, { params: { id = "" }, body = {} }: Request) {
  const { store } = project;
  const { path, method } = ROUTES[name];
  if (ABOUT_LOOP.includes(name)) {
    const { loopOwner, intake, lastLoop } = statusOf(project);
    const isOwnBusiness =
      (name === "resume" && intake === "paused" && !body.loop) || (name === "setLoop" && lastLoop?.stopped === "done");
    return isOwnBusiness ? undefined : loopOwner;
  }
  if (NEVER_FORWARDED.includes(name) || fleet.outage) return undefined;
  if (path.startsWith("/runs/:id"))
    return store.runs.get(id) && name !== "output"
      ? undefined
      : (store.runs.get(id) ?? (await runElsewhere(fleet, id)))?.host;
  if (!path.startsWith("/tasks/:id")) return undefined;
  const record = store.tasks.get(id);
  // A host that has just woken may not know yet that it has lost its loop.
  if (record?.loopId && method !== "get") await fleet.readLoop();
  if (project.queues.isHome(record)) return undefined;
  const queued = await fleet.queue.get(id);
  if (!queued) {
    const home = await homeOf(fleet, id);
    const isAway =
      name === "task" &&
      (await fleet.others()).some((host) => host.name === home && ["unknown", "stopped"].includes(host.state));
    return isAway ? undefined : home;
  }
  const { caller, env, force, ...changes } = body;
  const isPlainRetry = name === "retry" && Object.keys(changes).length === 0;
  return THROUGH_QUEUE.includes(name) || isPlainRetry || queued.status === "queued"
    ? undefined
    : queued.runs.at(-1)?.host;
}

/** A shared loop's tasks are its owner's, whoever listed them last: an owner that was frozen may finish a write as it wakes. */
async function homeOf(fleet: Fleet, id: string): Promise<string | undefined> {
  const listed = await fleet.listed.get(id);
  const shared = listed?.loopId ? await fleet.readLoop() : null;
  return shared && shared.loop.id === listed?.loopId ? shared.host : listed?.host;
}

async function runElsewhere(fleet: Fleet, id: string): Promise<Run | undefined> {
  const live = (await fleet.others()).flatMap(({ workers }) => workers).find((run) => run.id === id);
  const runOf = ({ runs, steps }: { runs: Run[]; steps: Run[] }) => [...runs, ...steps].find((run) => run.id === id);
  return live ?? (await tasksElsewhere(fleet, (task) => runOf(task) !== undefined, 0)).map(runOf)[0];
}

async function outputFrom(fleet: Fleet, host: string, { params, query = {}, isClosed }: Request): Promise<Content> {
  const read = async (offset: unknown) => {
    const tail = Math.min(Number(query.tail ?? OUTPUT_BYTES), OUTPUT_BYTES);
    const request = { params, query: { stream: query.stream, offset, tail } };
    const reply = (await fleet.call(host, { name: "output", request })) as { bytes: string; offset: number };
    return { bytes: Buffer.from(reply.bytes, "base64"), offset: reply.offset };
  };
  const first = await read(query.offset);
  async function* chunks() {
    for (let { bytes, offset } = first, hasEnded = false; ; { bytes, offset } = await read(offset + bytes.length)) {
      if (bytes.length > 0) yield bytes;
      if (!query.follow || isClosed?.() || (hasEnded && bytes.length === 0)) return;
      if (bytes.length > 0) continue;
      hasEnded = Boolean(((await fleet.call(host, { name: "run", request: { params } })) as Run).endedAt);
      if (!hasEnded) await setTimeout(FOLLOW_MS);
    }
  }
  return { body: chunks(), headers: { "content-type": "text/plain; charset=utf-8", "x-offset": first.offset } };
}
