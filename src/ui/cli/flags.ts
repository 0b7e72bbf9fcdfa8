// Makes a command's flags from the settings table. Only commands that take settings load this file, and zod with it.

import { type Command, InvalidArgumentError, Option } from "commander";
import * as z from "zod";
import { Refusal } from "../../contract/refusal.ts";
import type { Rows, Setting } from "../../settings/setting.ts";
import { type Scope, SETTINGS } from "../../settings/table/index.ts";

/** All the settings of a scope, such as "loop", or one of them, such as "loop.plan". */
export type Selector = Scope | { [S in Scope]: `${S}.${keyof (typeof SETTINGS)[S] & string}` }[Scope];

const HEADINGS: Record<Scope, string> = {
  request: "Agent",
  agent: "Agent",
  queueEntry: "Queue",
  task: "Watching",
  queued: "Checks, retries and workspace",
  loop: "Loop",
  daemon: "Daemon",
  file: "Project",
};

interface Flag {
  /** The keys that lead to the setting in a request, such as ["budgets", "wall"]. */
  path: string[];
  options: [Option, ...Option[]];
}

/** Adds the selected settings' flags to `command`. Returns a function that reads those given, shaped as a request. */
export function declareFlags(command: Command, selectors: Selector[]): () => object {
  const flags = selectors.flatMap((selector) => {
    const [scope, only] = selector.split(".") as [Scope, string?];
    return flagsOf(SETTINGS[scope], [], HEADINGS[scope]).filter(({ path }) => !only || path[0] === only);
  });
  for (const option of flags.flatMap(({ options }) => options)) command.addOption(option);
  return () => {
    const settings = {};
    for (const { path, options } of flags) {
      const value = command.getOptionValue(options[0].attributeName());
      if (value !== undefined) setAt(settings, path, value);
    }
    return settings;
  };
}

function flagsOf(rows: Rows, parents: string[], outerHeading: string): Flag[] {
  return Object.entries(rows).flatMap(([key, row]): Flag[] => {
    const path = [...parents, key];
    const heading = row.heading ?? outerHeading;
    if ("rows" in row) return flagsOf(row.rows, path, heading);
    if (!row.flag) return [];
    const option = optionOf(row.flag, row).helpGroup(`${heading}:`);
    if (!row.negatedAbout) return [{ path, options: [option] }];
    return [
      { path, options: [option, new Option(`--no-${option.name()}`, row.negatedAbout).helpGroup(`${heading}:`)] },
    ];
  });
}

function optionOf(flag: string, setting: Setting): Option {
  const { schema, env } = setting;
  const option = new Option(flag, helpOf(setting));
  // `--no-progress` is a budget's name. Commander would take it for the negation of `--progress`.
  option.negate = false;
  if (env) option.env(env);
  if (!option.required) return option;
  if (schema instanceof z.ZodEnum) return option.choices(schema.options.map(String));
  return option.argParser((text, earlier: unknown = []): unknown => {
    // An empty value switches off what an environment variable or unwedge.yaml has set.
    if (env && text === "") return text;
    const isNumber = schema instanceof z.ZodNumber && /^-?\d+(\.\d+)?$/.test(text);
    const { data, error } = schema.safeParse(isList(setting) ? [earlier, text].flat() : isNumber ? Number(text) : text);
    if (!error) return data;
    const problem = error.issues[0]?.message ?? error.message;
    // Commander's own message repeats the value.
    if (setting.secret) throw new Refusal(400, `${option.long}${env ? ` (or ${env})` : ""}: ${problem}.`);
    throw new InvalidArgumentError(`${problem.replace(/^e/, "E")}.`);
  });
}

function helpOf(setting: Setting): string {
  const note =
    setting.defaultNote ?? (["string", "number"].includes(typeof setting.default) ? setting.default : undefined);
  return `${setting.about}${isList(setting) ? "; repeat for more" : ""}${note === undefined ? "" : ` (${note})`}`;
}

function isList({ schema, addsUp }: Setting): boolean {
  return addsUp ?? schema instanceof z.ZodArray;
}

function setAt(target: Record<string, unknown>, [key = "", ...rest]: string[], value: unknown): void {
  target[key] = rest.length === 0 ? value : (target[key] ?? {});
  if (rest.length > 0) setAt(target[key] as Record<string, unknown>, rest, value);
}
