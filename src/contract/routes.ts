// Every route of the API. An entry's key names its handler, the client's method and the OpenAPI operation.
// To add a route, add an entry here; the compiler then asks for its handler.

import type * as z from "zod";
import type * as schemas from "./routes-schemas.ts";

export interface Route {
  method: "get" | "post" | "patch";
  path: string;
  /**
   * Who may call it. `anyone` needs no token. `readers` are the owner, whoever has the read token, and a task's agent or
   * reviewer. A route that changes anything is for the `owner` alone.
   */
  who: "anyone" | "readers" | "owner";
  summary: string;
  /** A function, so that a client can read the table without loading zod. Only the server calls it. */
  schemas?(s: typeof schemas): RouteSchemas;
  /** The media type of a reply that is not JSON. */
  produces?: string;
  /** 200 unless given. */
  status?: 202;
  /** Calling it does not keep an idle daemon from exiting. */
  passive?: true;
}

export interface RouteSchemas {
  query?: z.ZodObject;
  body?: z.ZodType;
  reply?: z.ZodType;
}

export const ROUTES = {
  // Status and history
  status: {
    method: "get",
    path: "/status",
    who: "readers",
    summary: "A snapshot of the live actors.",
    schemas: (s) => ({ reply: s.Status }),
    passive: true,
  },
  actors: {
    method: "get",
    path: "/actors",
    who: "readers",
    summary: "The supervision tree, with each actor's states and timers.",
    schemas: (s) => ({ reply: s.object({ actors: s.array(s.ActorView) }) }),
  },
  hosts: {
    method: "get",
    path: "/hosts",
    who: "readers",
    summary: "Every host on the queue, as it last reported. This one is first.",
    schemas: (s) => ({ reply: s.object({ hosts: s.array(s.Host) }) }),
  },
  journal: {
    method: "get",
    path: "/events",
    who: "readers",
    summary: "Journal rows, oldest first. With `last`, the newest `limit` of them.",
    schemas: (s) => ({
      query: s.object({
        after: s.count.optional(),
        runId: s.string().optional(),
        taskId: s.string().optional(),
        event: s.string().optional(),
        limit: s.count.min(1).default(1000),
        last: s.flag.optional(),
      }),
      reply: s.object({ events: s.array(s.Row) }),
    }),
  },
  events: {
    method: "get",
    path: "/ws",
    who: "readers",
    summary: "A WebSocket: a snapshot, then each journal row. With `status`, also each change of the status.",
    schemas: (s) => ({
      query: s.object({ after: s.count.optional(), status: s.flag.optional() }),
      reply: s.SocketMessage,
    }),
  },
  chart: {
    method: "get",
    path: "/machines/:name",
    who: "readers",
    summary: "A statechart as a graph.",
    schemas: (s) => ({ reply: s.Chart }),
  },
  metrics: { method: "get", path: "/metrics", who: "readers", summary: "Prometheus text.", produces: "text/plain" },

  // Tasks
  submit: {
    method: "post",
    path: "/tasks",
    who: "owner",
    summary: "Queue a task. It is on disk once this answers.",
    schemas: (s) => ({ body: s.TaskRequest, reply: s.Accepted }),
    status: 202,
  },
  tasks: {
    method: "get",
    path: "/tasks",
    who: "readers",
    summary: "Tasks, newest first. For the next page, pass `next` as `before`.",
    schemas: (s) => ({
      query: s.object({
        status: s.TaskStatus.optional(),
        q: s.string().max(500).optional().describe("words that must all be in the id, title, status or reason"),
        order: s.literal("turn").optional().describe("only queued tasks, in the order in which they will run"),
        before: s.count.optional(),
        limit: s.count.min(1).default(100),
      }),
      reply: s.object({ tasks: s.array(s.Task), next: s.int().nullable() }),
    }),
  },
  task: {
    method: "get",
    path: "/tasks/:id",
    who: "readers",
    summary: "One task. With `after`, it waits up to a second for news since that `seq`.",
    schemas: (s) => ({
      query: s.object({ after: s.count.optional() }),
      reply: s.Task.and(s.object({ seq: s.int().optional() })),
    }),
  },
  prompt: {
    method: "get",
    path: "/tasks/:id/prompt",
    who: "readers",
    summary: "A task's whole prompt, masked, and its command if it has one.",
    schemas: (s) => ({ reply: s.object({ prompt: s.string(), command: s.string().nullable() }) }),
  },
  cancel: {
    method: "post",
    path: "/tasks/:id/cancel",
    who: "owner",
    summary: "Cancel a task, and kill its worker.",
    schemas: (s) => ({ reply: s.Task }),
  },
  retry: {
    method: "post",
    path: "/tasks/:id/retry",
    who: "owner",
    summary:
      "Queue a task that has ended again, with another agent, model, permissions, target or budgets if they are given.",
    schemas: (s) => ({ body: s.RetryChanges, reply: s.Accepted }),
    status: 202,
  },
  tell: {
    method: "post",
    path: "/tasks/:id/messages",
    who: "owner",
    summary: "Say something to a task's agent. It is on disk once this answers. A task that has ended is reopened.",
    schemas: (s) => ({ body: s.MessageRequest, reply: s.Accepted }),
    status: 202,
  },
  approve: {
    method: "post",
    path: "/tasks/:id/approve",
    who: "owner",
    summary: "Land a task that waits for approval, or work that was kept; or accept that it changed nothing.",
    schemas: (s) => ({ body: s.ApproveRequest, reply: s.Accepted }),
    status: 202,
  },
  undo: {
    method: "post",
    path: "/tasks/:id/undo",
    who: "owner",
    summary: "Start a task that reverts this one's commits and unticks its item. It is checked and lands as any other.",
    schemas: (s) => ({ body: s.UndoRequest, reply: s.Accepted }),
    status: 202,
  },
  dismiss: {
    method: "post",
    path: "/tasks/:id/dismiss",
    who: "owner",
    summary: "Take a failure, or a task's warnings, out of what needs a person. Its work stays.",
    schemas: (s) => ({ reply: s.Task }),
  },
  diff: {
    method: "get",
    path: "/tasks/:id/diff",
    who: "readers",
    summary: "A task's change, committed or not. `commit` is null unless one commit holds all of it.",
    schemas: (s) => ({
      query: s.object({ stat: s.flag.optional() }),
      reply: s.object({ commit: s.string().nullable(), diff: s.string() }),
    }),
  },
  setTask: {
    method: "patch",
    path: "/tasks/:id",
    who: "owner",
    summary: "Change the budgets of a queued or running task, or the priority of a queued one.",
    schemas: (s) => ({ body: s.TaskChanges, reply: s.Task }),
  },
  takeOver: {
    method: "post",
    path: "/tasks/:id/takeover",
    who: "owner",
    summary: "Stop a task's worker, and hold the task for as long as the process `pid` lives.",
    schemas: (s) => ({ body: s.strictObject({ pid: s.int().min(1) }), reply: s.Takeover }),
  },
  lookUp: {
    method: "get",
    path: "/ids/:prefix",
    who: "readers",
    summary: "The task, and the run if one is named, that a unique prefix of either's id means.",
    schemas: (s) => ({ reply: s.object({ taskId: s.string(), runId: s.string().nullable() }) }),
  },

  // Runs
  runs: {
    method: "get",
    path: "/runs",
    who: "readers",
    summary: "The live runs, then those that ended last.",
    schemas: (s) => ({ query: s.recentRuns, reply: s.object({ runs: s.array(s.Run) }) }),
  },
  run: { method: "get", path: "/runs/:id", who: "readers", summary: "One run.", schemas: (s) => ({ reply: s.Run }) },
  output: {
    method: "get",
    path: "/runs/:id/output",
    who: "readers",
    summary:
      "A run's output, masked, from the byte `offset` or the last `tail` bytes. `X-Offset` says where it starts.",
    schemas: (s) => ({
      query: s.object({
        stream: s.Stream.default("stdout"),
        offset: s.count.optional(),
        tail: s.count.optional(),
        follow: s.flag.optional(),
      }),
    }),
    produces: "text/plain",
  },
  explain: {
    method: "get",
    path: "/runs/:id/explanation",
    who: "readers",
    summary: "Why a run ended.",
    schemas: (s) => ({ reply: s.Explanation }),
  },
  answer: {
    method: "post",
    path: "/runs/:id/requests/:requestId",
    who: "owner",
    summary: "Answer a live agent's request for permission, or its question. A late or second answer gets 409.",
    schemas: (s) => ({ body: s.AnswerRequest, reply: s.Run }),
  },
  spawn: {
    method: "post",
    path: "/runs/:id/spawn",
    who: "owner",
    summary: "For the `attached` caller of a task: what to start, in a session of its own, so that this run begins.",
    schemas: (s) => ({
      reply: s.object({ command: s.array(s.string()), cwd: s.string(), env: s.record(s.string(), s.string()) }),
    }),
  },
  recording: {
    method: "get",
    path: "/runs/:id/recording",
    who: "readers",
    summary: "An ended run, masked, as `replay` reads it.",
    produces: "application/x-ndjson",
  },
  timeline: {
    method: "get",
    path: "/timeline",
    who: "readers",
    summary: "Recent runs, with when each entered each state.",
    schemas: (s) => ({ query: s.recentRuns, reply: s.Timeline }),
  },
  tune: {
    method: "get",
    path: "/tune",
    who: "readers",
    summary: "Budgets proposed from the latest runs.",
    schemas: (s) => ({ reply: s.object({ proposals: s.array(s.Proposal) }) }),
  },

  // The loop and the daemon
  startLoop: {
    method: "post",
    path: "/loop",
    who: "owner",
    summary: "Start a loop.",
    schemas: (s) => ({ body: s.LoopRequest, reply: s.LoopSummary }),
    status: 202,
  },
  stopLoop: {
    method: "post",
    path: "/loop/stop",
    who: "owner",
    summary: "End the loop after its running iterations, or cancel those `now`.",
    schemas: (s) => ({ body: s.strictObject({ now: s.boolean().default(false) }), reply: s.Status }),
  },
  dismissLoop: {
    method: "post",
    path: "/loop/dismiss",
    who: "owner",
    summary: "Accept a loop's halt, so that it no longer needs a person or holds the queue. It cannot be resumed then.",
    schemas: (s) => ({ body: s.strictObject({}), reply: s.Status }),
  },
  setLoop: {
    method: "patch",
    path: "/loop",
    who: "owner",
    summary: "Change the loop's limits and concurrency; with no loop at work, the daemon's concurrency.",
    schemas: (s) => ({ body: s.LoopChanges, reply: s.Status }),
  },
  upcoming: {
    method: "get",
    path: "/loop/upcoming",
    who: "readers",
    summary: "The items of the loop's plan that have no task yet, in the order in which they will be taken.",
    schemas: (s) => ({
      query: s.object({ limit: s.count.min(1).max(1000).default(100) }),
      reply: s.object({ items: s.array(s.object({ title: s.string(), line: s.int() })) }),
    }),
  },
  report: {
    method: "get",
    path: "/report",
    who: "readers",
    summary: "The latest loop, its tasks and all since it began; with no loop, the last day's tasks.",
    schemas: (s) => ({
      query: s.object({
        night: s.count.default(0).describe("1 is the loop before the latest, and so on"),
        begun: s.flag.optional().describe("leave out the queued tasks that have yet to run"),
      }),
      reply: s.Report,
    }),
  },
  pause: {
    method: "post",
    path: "/pause",
    who: "owner",
    summary: "Claim no more tasks. Those that run go on.",
    schemas: (s) => ({ body: s.strictObject({}), reply: s.Status }),
  },
  wake: {
    method: "post",
    path: "/wake",
    who: "owner",
    summary: "Have a dormant daemon work its queue. A pause or a halt stays.",
    schemas: (s) => ({ body: s.strictObject({}), reply: s.Status }),
  },
  resume: {
    method: "post",
    path: "/resume",
    who: "owner",
    summary: "Claim tasks again, and go on with a halted loop.",
    schemas: (s) => ({ body: s.ResumeRequest, reply: s.Status }),
  },
  stop: {
    method: "post",
    path: "/stop",
    who: "owner",
    summary: "Exit after the running tasks (`drain`), cancel them (`now`), or leave them to the next daemon (`leave`).",
    schemas: (s) => ({
      body: s.strictObject({ mode: s.enum(["drain", "now", "leave"]).default("drain") }),
      reply: s.Status,
    }),
  },
  clean: {
    method: "post",
    path: "/clean",
    who: "owner",
    summary: "Remove worktrees whose work has landed or is saved.",
    schemas: (s) => ({ reply: s.object({ worktrees: s.array(s.Cleaned) }) }),
  },

  // The server itself
  health: {
    method: "get",
    path: "/healthz",
    who: "anyone",
    summary:
      "Liveness. `proof` is the HMAC-SHA256 of `challenge` under the token, and `readerProof` under the read token.",
    schemas: (s) => ({
      query: s.object({
        challenge: s.string().max(128).optional(),
        stay: s.string().optional().describe("a request follows, so an idle daemon is not to exit just now"),
      }),
      reply: s.object({ ok: s.boolean(), proof: s.string().optional(), readerProof: s.string().optional() }),
    }),
  },
  ticket: {
    method: "post",
    path: "/tickets",
    who: "owner",
    summary: "A ticket that signs a browser in, once.",
    schemas: (s) => ({
      body: s.strictObject({ readOnly: s.boolean().default(false) }),
      reply: s.object({ ticket: s.string() }),
    }),
  },
  redeemTicket: {
    method: "post",
    path: "/tickets/redeem",
    who: "anyone",
    summary: "Trade a ticket, sent as the bearer, for the token.",
    schemas: (s) => ({ reply: s.object({ token: s.string(), readOnly: s.boolean() }) }),
  },
  openApi: {
    method: "get",
    path: "/openapi.json",
    who: "readers",
    summary: "This description.",
    schemas: (s) => ({ reply: s.looseObject({}) }),
  },
} as const satisfies Record<string, Route>;
