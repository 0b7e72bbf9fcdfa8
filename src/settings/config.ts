import * as z from "zod";
import { BUILT_IN_AGENTS } from "../agents/registry.ts";
import { concurrency, LoopSettings } from "../contract/loop.ts";
import { orOff, parsePeriod, parseSize } from "../text/units.ts";
import {
  agentName,
  BudgetSettings,
  commandLine,
  Permissions,
  pattern,
  quantity,
  Settings,
  shellCommand,
  word,
} from "./schema.ts";

const AgentSettings = z
  .strictObject({
    like: z.enum(BUILT_IN_AGENTS).describe("the agent whose arguments it takes and whose output it prints"),
    command: commandLine.describe("run as given, with the prompt on stdin"),
    executable: word.min(1),
    args: z.array(word),
    model: word.min(1),
    permissions: Permissions,
    progress: pattern,
    ignore: pattern,
    blocked: pattern.describe("a line that matches means that it waits for a person"),
    budgets: BudgetSettings,
  })
  .partial();

const dollars = z.number().min(0);

export const NotifyTarget = z
  .strictObject({
    webhook: z.url({ protocol: /^https?$/, error: "expected an http or https URL" }),
    command: shellCommand,
    on: z.array(z.enum(["wedged", "blocked", "parked", "failed", "finished"])),
  })
  .partial()
  .refine(({ webhook, command }) => !webhook !== !command, "expected either `webhook` or `command`");

/** What decides how a daemon listens and where it finds work. These are flags of `serve` too. */
const daemonKeys = z
  .strictObject({
    port: z.int().min(0).max(65_535),
    concurrency,
    listen: z.string().min(1).describe("the address to listen on; 127.0.0.1 by default"),
    allowHosts: z.array(z.string().min(1)).describe("the names under which it may be reached beyond loopback"),
    queue: z
      .string()
      .regex(/^(postgres(ql)?|rediss?):\/\//, "expected a postgres:// or redis:// URL")
      .refine(URL.canParse, "expected a URL"),
    queueName: agentName,
    hostName: agentName,
    lease: quantity(parsePeriod),
  })
  .partial().shape;

export const ServeSettings = Settings.extend(daemonKeys);

/** `unwedge.yaml`. */
export const Config = ServeSettings.extend(
  z
    .strictObject({
      heartbeatFile: word.min(1),
      agents: z.record(agentName, AgentSettings),
      prices: z.record(z.string(), z.strictObject({ input: dollars, output: dollars, cached: dollars.optional() })),
      loop: LoopSettings,
      notify: z.array(NotifyTarget),
      retention: z
        .strictObject({ maxAge: quantity(orOff(parsePeriod)), maxSize: quantity(orOff(parseSize)) })
        .partial(),
    })
    .partial().shape,
).superRefine(({ agents = {} }, context) => {
  for (const [name, { like, command }] of Object.entries(agents)) {
    if (like || command || BUILT_IN_AGENTS.some((known) => known === name)) continue;
    context.addIssue({
      code: "custom",
      path: ["agents", name],
      message: "expected `command`, or `like` with a built-in agent",
    });
  }
});

export type NotifyTarget = z.infer<typeof NotifyTarget>;
export type ServeSettings = z.infer<typeof ServeSettings>;
export type Config = z.infer<typeof Config>;
