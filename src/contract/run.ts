import * as z from "zod";
import { LIMITS } from "./limits.ts";

export const RunState = z.enum(["spawning", "first-token", "progressing", "wedged", "killed", "exited"]);
export const Activity = z.enum([
  "streaming",
  "thinking",
  "tool",
  "provider-wait",
  "blocked",
  "finishing",
  "rescuing",
  "stopping",
]);
export const Attention = z.enum(["quiet", "quiet-tool", "blocked", "repeating", "failing", "workflow"]);
export const Visibility = z.enum(["headless", "tmux-pane", "herdr-pane", "fallback"]);
export const Role = z.enum(["task", "verify", "baseline", "review", "setup", "afterSuccess", "afterFailure", "source"]);
export const Outcome = z.enum(["succeeded", "failed", "killed"]);

export const Reason = z.enum([
  ...(["first-token", "no-progress", "thinking", "tool", "provider", "blocked"] as const),
  ...(["looping", "wall", "cost", "output", "memory"] as const),
  ...(["exit", "spawn", "auth", "quota", "rate-limit", "incomplete", "verify"] as const),
  ...(["no-change", "protected", "secret", "review"] as const),
  ...(["cancelled", "lease-lost", "lost", "internal"] as const),
]);

/** Input includes cached tokens, and output includes reasoning. Unknown is null. */
export const Usage = z.object({
  inputTokens: z.number().nullable(),
  outputTokens: z.number().nullable(),
  cachedTokens: z.number().nullable(),
  costUsd: z.number().nullable(),
  estimated: z.literal(true).optional().describe("some of the cost is at the highest price of its model's family"),
});

export const time = z.iso.datetime();

/** A period in which a subscription allows so much use, as its agent last reported it. */
export const UsageWindow = z.object({
  name: z.string().describe("such as `five_hour` or `seven_day`"),
  usedPercent: z.number(),
  resetsAt: time,
});

/** What the operating system shows of the processes of a quiet tool call or command. */
export const Evidence = z.object({
  state: z.enum(["working", "idle", "unknown"]),
  cause: z.string().nullable().describe("what idle processes wait for, such as `listening on port 3000`"),
  since: time.describe("when they were first seen in this state"),
});

/** Something that a live agent has asked, and waits for. */
export const RunRequest = z.object({
  id: z.string(),
  kind: z.enum(["permission", "question"]),
  text: z.string().describe("the whole call or question, masked"),
});

export const AnswerRequest = z.strictObject({
  answer: z
    .string()
    .max(LIMITS.messageBytes, "expected 256 KiB at the most")
    .regex(/\S/, "expected allow, deny or some text")
    .describe(
      "`allow`, `deny` or any other text. To a request for permission, other text is a denial with that reason",
    ),
});

/** One try at freeing a wedged run without killing it. */
export const Rescue = z.object({
  at: time,
  budget: z.string(),
  how: z.enum(["end-tool", "interrupt"]).describe("the last step that was taken"),
  freed: z.boolean().describe("whether the model has made new progress since"),
  detail: z.string().describe("what was seen"),
  savedMs: z.number().describe("if it freed the run, how much longer the run would have waited to be killed"),
});

/** A stretch in which a run was stuck. */
export const Wedge = z.object({
  from: time.describe("its last progress, or its first repeat"),
  lostMs: z.number().describe("from then until it was killed or went on; while it is still stuck, until now"),
  budget: z.string(),
  detail: z.string(),
  outcome: z.enum(["killed", "rescued", "left running"]),
});

export const Run = z.object({
  id: z.string(),
  taskId: z.string(),
  attempt: z.int(),
  role: Role,
  agent: z.string().describe("`command` for a plain command"),
  model: z.string().nullish().describe("as the agent reported it, or else as it was asked for"),
  title: z.string(),
  host: z.string(),
  pid: z.int().nullable(),
  state: RunState,
  activity: Activity.nullable(),
  attention: Attention.nullable(),
  evidence: Evidence.nullish().describe(
    "for a tool call or command that is quiet, or was killed while quiet; missing from an older host's runs",
  ),
  tool: z.string().nullable().describe("the oldest open tool call"),
  requests: z.array(RunRequest).optional().describe("those that wait for a person; missing from an older host's runs"),
  rescues: z.array(Rescue).optional().describe("missing from an older host's runs"),
  startedAt: time,
  endedAt: time.nullable(),
  lastOutputAt: time.nullable(),
  lastProgressAt: time.nullable(),
  deadline: z.object({ budget: z.string(), at: time, limitMs: z.number() }).nullable(),
  visibility: Visibility,
  visibilityCause: z.string().nullable(),
  log: z.enum(["transcript", "raw"]).describe("whether the readable output is the transcript, or stdout and stderr"),
  sessionId: z.string().nullable(),
  usage: Usage,
  outcome: Outcome.nullable(),
  reason: Reason.nullable(),
  detail: z.string().nullable(),
  exitCode: z.int().nullable(),
  wedges: z.array(Wedge).optional().describe("oldest first; missing from an older host's runs"),
  lostMs: z.number().describe("the time lost to all its wedges"),
  warnings: z.array(z.string()),
});

export const ProcessSample = z.object({
  pid: z.int(),
  ppid: z.int(),
  state: z.string(),
  cpuMs: z.number(),
  rssBytes: z.number(),
  command: z.string(),
});

export const Explanation = z.object({
  run: Run,
  summary: z.string(),
  budget: z.object({ name: z.string(), limit: z.string(), at: time, afterMs: z.number() }).nullable(),
  tools: z.array(z.object({ call: z.string(), openMs: z.number() })),
  lastProgress: z.object({ what: z.string(), at: time }).nullable(),
  noise: z.object({ lines: z.int(), last: z.string().nullable() }),
  processes: z.array(ProcessSample).nullable(),
  savedRef: z.string().nullable(),
  advice: z.array(z.string()),
});

export const Stream = z.enum(["stdout", "stderr", "transcript"]);

export type RunState = z.infer<typeof RunState>;
export type Activity = z.infer<typeof Activity>;
export type Attention = z.infer<typeof Attention>;
export type Visibility = z.infer<typeof Visibility>;
export type Role = z.infer<typeof Role>;
export type Outcome = z.infer<typeof Outcome>;
export type Reason = z.infer<typeof Reason>;
export type Usage = z.infer<typeof Usage>;
export type UsageWindow = z.infer<typeof UsageWindow>;
export type Evidence = z.infer<typeof Evidence>;
export type RunRequest = z.infer<typeof RunRequest>;
export type Rescue = z.infer<typeof Rescue>;
export type Wedge = z.infer<typeof Wedge>;
export type Run = z.infer<typeof Run>;
export type ProcessSample = z.infer<typeof ProcessSample>;
export type Explanation = z.infer<typeof Explanation>;
export type Stream = z.infer<typeof Stream>;
