import * as z from "zod";
import { LIKES } from "../../agents/names.ts";
import { parseMoment } from "../../text/time-of-day.ts";
import { count, dollars, orOff, percent, period, size } from "../quantities.ts";
import { type Rows, schemaOf } from "../setting.ts";
import {
  moment,
  NotifyTarget,
  origins,
  pattern,
  price,
  queueUrl,
  simpleName,
  filledWord as text,
  wholeNumber,
} from "../values.ts";
import { agent, request } from "./task.ts";

const concurrency = { schema: wholeNumber(1, 10_000), flag: "--concurrency <n>" };

/** For a loop as a whole. Each comes from the loop's request, else the `loop` section of unwedge.yaml. */
export const loop = {
  promptFile: {
    schema: text,
    flag: "--prompt-file <file>",
    heading: "Agent",
    about: "a file that holds the prompt, or - for stdin; a loop reads the file afresh each time",
  },
  plan: {
    schema: text,
    flag: "--plan <file>",
    example: "PLAN.md",
    about: "work through a Markdown checklist or a prd.json; `unwedge plan` shows how",
  },
  unit: {
    schema: z.enum(["item", "section"]),
    flag: "--unit <unit>",
    defaultNote: "guessed from the headings",
    about: "what makes one task of a Markdown plan",
  },
  source: { schema: text, flag: "--source <command>", about: "a command that prints tasks as JSON lines" },
  poll: {
    ...period,
    flag: "--poll <time>",
    example: "5m",
    about: "ask --source again this often, where the loop would be done",
  },
  until: {
    schema: z.string().trim().min(1),
    flag: "--until <text>",
    about: "done when this stands alone on a line of the final message",
  },
  concurrency: { ...concurrency, defaultNote: "the daemon's", about: "tasks at a time" },
  startAt: {
    schema: moment,
    parse: parseMoment,
    flag: "--start-at <time>",
    example: "23:00",
    about: "wait until then: 23:00, 11pm, or an ISO 8601 date",
  },
  stopAt: {
    schema: moment,
    parse: parseMoment,
    flag: "--stop-at <time>",
    example: "7am",
    about: "be done by then, and keep what is unfinished",
  },
  reserve: {
    ...orOff(percent),
    flag: "--reserve <n%>",
    example: "20%",
    about: "leave this much of each of the agent's usage windows",
  },
  maxIterations: {
    ...orOff(count),
    flag: "--max-iterations <n>",
    default: 50,
    defaultNote: "50 for a repeated prompt, else off",
    about: "stop after this many",
  },
  maxTime: {
    ...orOff(period),
    flag: "--max-time <time>",
    default: "8h",
    defaultNote: "8h; off with --stop-at",
    about: "stop, and cancel what runs, after this long",
  },
  maxCost: {
    ...orOff(dollars),
    flag: "--max-cost <usd>",
    default: "off",
    example: 20,
    about: "stop at this spend",
  },
  maxFailures: {
    ...orOff(count),
    flag: "--max-failures <n>",
    default: 3,
    defaultNote: "3; in a plan, only those with a common cause",
    about: "stop after this many failures in a row",
  },
  maxIdle: {
    ...orOff(count),
    flag: "--max-idle <n>",
    default: 3,
    about: "stop after this many passes in a row that change nothing",
  },
} satisfies Rows;

/** Read once, when the daemon starts. Each comes from the flags of `serve`, else unwedge.yaml. */
export const daemon = {
  port: {
    schema: wholeNumber(0, 65_535),
    flag: "--port <n>",
    defaultNote: "7788, or a free one if that is taken",
    example: 7788,
    about: "the port to listen on; 0 for any",
  },
  concurrency: { ...concurrency, default: 1, about: "queued tasks at a time" },
  listen: {
    schema: text,
    flag: "--listen <address>",
    default: "127.0.0.1",
    about: "the address to listen on; beyond loopback, also allow a host name",
  },
  allowHosts: { schema: z.array(text), flag: "--allow-host <name>", about: "host names that clients will use" },
  allowOrigin: {
    schema: origins,
    addsUp: true,
    flag: "--allow-origin <origin>",
    example: ["http://localhost:5173"],
    about: "origins whose pages may call the API and the socket, with a token",
  },
  queue: {
    schema: queueUrl,
    flag: "--queue <url>",
    env: "UNWEDGE_QUEUE",
    secret: true,
    about: "a postgres:// or redis:// URL, to share a queue with other hosts",
  },
  queueName: {
    schema: simpleName,
    flag: "--queue-name <name>",
    default: "unwedge",
    about: "which shared queue in that database",
  },
  hostName: {
    schema: simpleName,
    flag: "--host-name <name>",
    defaultNote: "the machine's",
    about: "this host's name in a shared queue",
  },
  lease: {
    ...period,
    flag: "--lease <time>",
    default: "90s",
    about: "how long a silent host keeps its tasks from a shared queue",
  },
} satisfies Rows;

const agentEntry = schemaOf({
  like: {
    schema: z.enum(LIKES),
    about: "the agent whose arguments it takes and whose output it prints, or acp for the Agent Client Protocol",
  },
  command: request.command,
  executable: request.executable,
  args: request.args,
  blocked: { schema: pattern, about: "a line that matches means that it waits for a person" },
  ...agent,
});

/** Only unwedge.yaml can say these. */
export const file = {
  agents: {
    schema: z.record(simpleName, agentEntry),
    initial: { codex: { live: true } },
    about: "settings for one agent, or a further agent",
  },
  prices: {
    schema: z.record(z.string(), price),
    example: { "my-model": { input: 1.25, output: 10, cached: 0.125 } },
    about: "US dollars for a million tokens, for agents that report no cost",
  },
  notify: {
    schema: z.array(NotifyTarget),
    example: [{ webhook: "https://example.com/hook", on: ["wedged", "failed", "finished"] }],
    about: "webhooks or commands to tell of events",
  },
  heartbeatFile: { schema: text, default: ".selfbuild/heartbeat.json", about: "where the heartbeat is written" },
  retention: {
    rows: {
      maxAge: { ...orOff(period), default: "30d", about: "history older than this is removed" },
      maxSize: { ...orOff(size), default: "5GB", about: "the oldest history past this size is removed" },
    },
  },
} satisfies Rows;
