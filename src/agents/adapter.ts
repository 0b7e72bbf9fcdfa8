import type { AgentEvent, ToolCall, UsageEvent } from "./events.ts";
import type { Profile } from "./profile.ts";

export type Json = Record<string, unknown>;

/** Where a CLI keeps its own state, as paths. */
export interface AgentState {
  /** Its sessions, logins and caches, which it may write in a sandbox. */
  folders: string[];
  /** What in those folders names commands for its next session to run, and so stays read-only there. */
  settings: string[];
}

/** All that unwedge knows of one CLI. Its parsers are pure, and ignore what they do not know. */
export interface Adapter {
  /** Whether it prints a message in pieces. One that does not is silent for longer while healthy. */
  printsDeltas: boolean;
  /** Matches a command line that asks it for the JSON stream which `parse` reads. */
  streamingFlag: RegExp;
  /** Variables that make it pay per token, even where the user is signed in to a subscription. */
  billingKeys: string[];
  state(env: Record<string, string | undefined>, home: string): AgentState;
  /** How to ask it, at no cost, whether it is signed in: it then exits 0. `signedOut` is proof that it is not. `command` is what signs a user in. */
  login?: { args: string[]; signedOut?: RegExp; command: string };
  /** How to learn what its sub-agents spent, if its stream leaves that out. */
  subAgentUsage?: {
    /** The arguments that print a session as JSON. */
    args(session: string): string[];
    /** The usage of the session's replies since a time. */
    parse(session: Json, since: number): UsageEvent[];
  };
  /** The arguments of a headless run that reads its prompt from stdin. */
  args(profile: Profile, resume: string | undefined): string[];
  /** The arguments that open its own interface on a session. */
  interactiveArgs(session: string): string[];
  /** Reads a JSON object from stdout. */
  parse(line: Json): AgentEvent[];
  /** Reads a line of stderr. */
  parseLog?(line: string): AgentEvent[];
}

// CLIs change their events between releases, so a field of the wrong type reads as missing, and never throws.

export function obj(value: unknown): Json {
  return typeof value === "object" && value !== null ? (value as Json) : EMPTY;
}

export function list(value: unknown): Json[] {
  return Array.isArray(value) ? value.map(obj) : [];
}

export function str(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

export function num(value: unknown): number | null {
  return typeof value === "number" && Number.isFinite(value) && value >= 0 ? value : null;
}

export function sum(...values: unknown[]): number | null {
  const known = values.map(num).filter((value) => value !== null);
  return known.length > 0 ? known.reduce((a, b) => a + b) : null;
}

/** The text of a string, or of a list of content blocks. Blocks of other kinds are kept as JSON. */
export function contentText(content: unknown): string {
  return (
    str(content) ??
    list(content)
      .map((block) => str(block.text) ?? asJson(block))
      .join("\n")
  );
}

/** A shell command that sleeps for a second or more, or that blocks until something else is ready. */
const SLEEPS = /(^|[;&|('"\n]|\b(do|then) ) ?(sleep (0*[1-9]|"?\$)|Start-Sleep |gh run watch\b|kubectl wait\b)/;

export function toolCall(name: unknown, input: unknown): ToolCall {
  const command = str(obj(input).command);
  const call = { name: str(name) ?? "tool", input: command ?? asJson(input) };
  return command && SLEEPS.test(command.slice(0, 4000)) ? { ...call, waits: "sleep" } : call;
}

export const COMPACTION: ToolCall = { name: "compaction", input: "summarising the session" };

export function asJson(value: unknown): string {
  return JSON.stringify(value) ?? "";
}

export function option(flag: string, value: string | undefined): string[] {
  return value === undefined ? [] : [flag, value];
}

export function stateIn(folder: string, settings: string[]): AgentState {
  return { folders: [folder], settings: settings.map((name) => `${folder}/${name}`) };
}

const EMPTY: Json = Object.freeze({});
