// The kinds of value that settings take.

import * as z from "zod";
import { messageOf } from "../contract/refusal.ts";
import { parseMoment } from "../text/time-of-day.ts";

/** Text that can be passed in an argument or an environment variable, neither of which can hold a NUL. */
export const word = z.string().refine((text) => !text.includes("\0"), "expected text without a NUL character");
export const filledWord = word.regex(/\S/, "expected text that is not empty, or only spaces");
export const pattern = z.string().superRefine(acceptedBy((source: string) => new RegExp(source)));
export const moment = z.string("expected a time, such as 23:00 or 7am").superRefine(acceptedBy(parseMoment));
export const commandLine = z
  .array(word, 'expected a list of words, such as ["npm", "test"]')
  .refine((argv) => Boolean(argv[0]?.trim()), "expected a program as the first word")
  .refine((argv) => !/^(\S*\/)?(ba)?sh -c\s+$/.test(argv.join(" ")), "expected a command, and not only spaces");
export const simpleName = z.string().regex(/^[\w.-]{1,64}$/, "expected a name of letters, digits, '.', '_' and '-'");
export const globs = z.union([filledWord, z.array(filledWord)], "expected a glob, or a list of globs");
export const Permissions = z.enum(["edit", "shell", "full"]);
export type Permissions = z.infer<typeof Permissions>;

export const TaskId = z
  .string()
  .regex(/^(?!\.\.?$)\P{Cc}{1,200}$/u, "expected 1 to 200 characters, none of them a control character");

/** What `git check-ref-format --branch` refuses. Git would read many of these as an option or as a revision. */
const NOT_A_BRANCH = /^$|^-|^(@|HEAD)$|[\p{Cc} ~^:?*[\\]|\.\.|@\{|(^|\/)[./]|[./]$|\.lock(\/|$)/u;
export const branchName = z
  .string()
  .refine((name) => !NOT_A_BRANCH.test(name), 'expected the name of a git branch, such as "main"');

export const queueUrl = z
  .string()
  .regex(/^(postgres(ql)?|rediss?):\/\//, "expected a postgres:// or redis:// URL")
  .refine(URL.canParse, "expected a URL");

const origin = z
  .string()
  .regex(/^https?:\/\/[^/\s*]+\/?$/, 'expected an origin, such as "http://localhost:5173"')
  .refine(URL.canParse);
export const origins = z.union(
  [origin, z.array(origin)],
  'expected an origin such as "http://localhost:5173", or a list',
);

const dollars = z.number().min(0);
export const price = z.strictObject({ input: dollars, output: dollars, cached: dollars.optional() });

export const NotifyTarget = z
  .strictObject({
    webhook: z.url({ protocol: /^https?$/, error: "expected an http or https URL" }),
    format: z
      .enum(["json", "slack", "discord", "ntfy"])
      .describe("what the webhook takes; by default, told from its URL"),
    command: filledWord,
    on: z.array(z.enum(["wedged", "blocked", "parked", "failed", "finished"])),
  })
  .partial()
  .refine(({ webhook, command }) => !webhook !== !command, "expected either `webhook` or `command`");
export type NotifyTarget = z.infer<typeof NotifyTarget>;

export function wholeNumber(min: number, max: number) {
  const expected = `expected a whole number from ${min} to ${max}`;
  return z.int(expected).min(min, expected).max(max, expected);
}

/** Turns a function that throws on bad input into a zod refinement that reports its message. */
function acceptedBy<T>(check: (value: T) => unknown) {
  return (value: T, context: z.RefinementCtx) => {
    try {
      check(value);
    } catch (error) {
      context.addIssue({ code: "custom", message: messageOf(error) });
    }
  };
}
