import * as z from "zod";
import { messageOf } from "../contract/refusal.ts";
import { type Parser, parseDuration, parsePeriod } from "../text/units.ts";
import { BUDGET_NAMES, BUDGETS, type BudgetName } from "./budgets.ts";

/** A value that `parse` accepts. It is kept as typed, so that it can be stored and shown again. */
export function quantity(parse: Parser<unknown>) {
  return z.union([z.string(), z.number()], "expected a string or a number").superRefine(acceptedBy(parse));
}

/** Text that can go into an argument or a variable: the kernel ends both at a NUL. */
export const word = z.string().refine((text) => !text.includes("\0"), "expected text without a NUL character");
export const pattern = z.string().superRefine(acceptedBy((source: string) => new RegExp(source)));
export const shellCommand = word.min(1);
export const commandLine = z
  .array(word, 'expected a list of words, such as ["npm", "test"]')
  .refine((argv) => Boolean(argv[0]), "expected a program as the first word");
export const agentName = z.string().regex(/^[\w.-]{1,64}$/, "expected a name of letters, digits, '.', '_' and '-'");

export const BudgetSettings = z.strictObject(
  Object.fromEntries(
    BUDGET_NAMES.map((name) => [name, quantity(BUDGETS[name].parse).optional().describe(BUDGETS[name].about)]),
  ) as Record<BudgetName, z.ZodOptional<ReturnType<typeof quantity>>>,
);

export const Permissions = z.enum(["edit", "shell", "full"]);

/** How work is run. A task, a loop, the flags of `serve` and `unwedge.yaml` are each one layer of these. */
export const Settings = z
  .strictObject({
    agent: agentName.describe("claude, codex, pi, opencode, gemini, or a name under `agents`"),
    model: word.min(1),
    permissions: Permissions,
    budgets: BudgetSettings,
    watchdog: z.strictObject({ tick: quantity(parsePeriod), action: z.enum(["kill", "warn"]) }).partial(),
    progress: pattern.describe("only lines that match are progress"),
    ignore: pattern.describe("lines that match are never progress"),
    spawn: z
      .strictObject({
        visibility: z.enum(["visible", "headless"]),
        pane: z.enum(["auto", "tmux", "herdr"]),
        keepFailed: z.boolean(),
      })
      .partial(),
    verify: shellCommand.describe("a shell command that must pass before the work counts"),
    retries: z.int().min(0).max(1000),
    backoff: quantity(parseDuration).describe("the wait before the first retry; it doubles from there"),
    fallback: agentName.describe("the agent to use while the first one is at a usage limit"),
    workspace: z.enum(["inplace", "worktree"]),
    land: z.enum(["keep", "merge"]),
    hooks: z.strictObject({ setup: shellCommand, afterSuccess: shellCommand, afterFailure: shellCommand }).partial(),
  })
  .partial();

export type Settings = z.infer<typeof Settings>;
export type Permissions = z.infer<typeof Permissions>;

function acceptedBy<T>(check: (value: T) => unknown) {
  return (value: T, context: z.RefinementCtx) => {
    try {
      check(value);
    } catch (error) {
      context.addIssue({ code: "custom", message: messageOf(error) });
    }
  };
}
